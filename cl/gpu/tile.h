// The tile of every product on a GPU: a group computes TILE_EDGE x TILE_EDGE outputs through local
// memory, and each work-item holds 4 x 4 of them in registers.
#ifndef SB_CL_GPU_TILE_H
#define SB_CL_GPU_TILE_H

#include "quad.h"

#define TILE_EDGE (THREAD_TILE * SB_SIDE)
// Quads in one k of a staged operand. The extra one spreads transposing stores over the banks.
#define STAGE_PITCH (SB_SIDE + 1)
#define STAGE_QUADS (TILE_DEPTH * STAGE_PITCH)

typedef struct {
    real part[THREAD_TILE][THREAD_TILE];
} tile;

// Rows of A, or columns of B: `count` lines from `first`, `line` apart, with k `step` apart.
typedef struct {
    global const real *first;
    long line, step, count;
} strip;

INLINE int my_tile_row(void) {
    return index_in_group() / SB_SIDE * THREAD_TILE;
}
INLINE int my_tile_column(void) {
    return index_in_group() % SB_SIDE * THREAD_TILE;
}

// Copies TILE_DEPTH values of k from `k` on into stage[k][line], with zeros past either edge.
// Neighbouring items read along whichever dimension is dense.
INLINE void stage_strip(local real4 *stage, strip x, long k, long depth) {
    for (int quad = index_in_group(); quad < SB_SIDE * TILE_DEPTH; quad += GROUP_SIZE) {
        if (x.step == 1) {
            int line = quad / (TILE_DEPTH / 4), at = quad % (TILE_DEPTH / 4) * 4;
            real4 values = load_quad(x.first + line * x.line + k + at, 1,
                                     line < x.count ? (int)smaller(depth - k - at, 4) : 0, V(0.0f));
            local real *column = (local real *)(stage + at * STAGE_PITCH) + line;
            column[0] = values.s0;
            column[4 * STAGE_PITCH] = values.s1;
            column[8 * STAGE_PITCH] = values.s2;
            column[12 * STAGE_PITCH] = values.s3;
        } else {
            int at = quad / SB_SIDE, line = quad % SB_SIDE * 4;
            stage[at * STAGE_PITCH + line / 4] =
                load_quad(x.first + line * x.line + (k + at) * x.step, x.line,
                          k + at < depth ? (int)smaller(x.count - line, 4) : 0, V(0.0f));
        }
    }
}

INLINE void accumulate_row(real *sum, real a, real4 b) {
    sum[0] = v_fma(a, b.s0, sum[0]);
    sum[1] = v_fma(a, b.s1, sum[1]);
    sum[2] = v_fma(a, b.s2, sum[2]);
    sum[3] = v_fma(a, b.s3, sum[3]);
}

// The product in matmul's order. Every item of the group calls it; stage is [2 * STAGE_QUADS].
INLINE tile tile_product(local real4 *stage, strip a, strip b, long depth) {
    tile total = {{{0}}}, sum = {{{0}}};
    for (long k = 0; k < depth; k += TILE_DEPTH) {
        stage_strip(stage, a, k, depth);
        stage_strip(stage + STAGE_QUADS, b, k, depth);
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL
        for (int at = 0; at < TILE_DEPTH; at++) {
            real4 rows = stage[at * STAGE_PITCH + my_tile_row() / 4];
            real4 columns = stage[STAGE_QUADS + at * STAGE_PITCH + my_tile_column() / 4];
            accumulate_row(sum.part[0], rows.s0, columns);
            accumulate_row(sum.part[1], rows.s1, columns);
            accumulate_row(sum.part[2], rows.s2, columns);
            accumulate_row(sum.part[3], rows.s3, columns);
        }
        if ((k + TILE_DEPTH) % K_BLOCK == 0 || k + TILE_DEPTH >= depth) {
            UNROLL
            for (int i = 0; i < THREAD_TILE * THREAD_TILE; i++) {
                total.part[i / 4][i % 4] = v_add(total.part[i / 4][i % 4], sum.part[i / 4][i % 4]);
                sum.part[i / 4][i % 4] = V(0.0f);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return total;
}

#endif
