// The tile of every product on a GPU. A square group of work-items computes TILE_EDGE x TILE_EDGE
// outputs, and each item holds ITEM_EDGE x ITEM_EDGE of them in registers. The variant gives
// ITEM_EDGE (4 or 8), TILE_DEPTH, A_ACCESS and B_ACCESS.
//
// The operands pass through local memory in stages of TILE_DEPTH values of k. A line is a row of A
// or a column of B:
//
//     stage[buffer][operand][k][line]     with four elements of padding after each k
//
// There are two buffers. While the items multiply from one, their loads for the next stage are in
// flight, and they then store those into the other, so a stage needs one barrier.
//
// An item's lines are one or two quartets, half a tile apart. Eight neighbouring items then read
// 128 consecutive bytes of B and one quartet of A, which no two banks share. With the padding, the
// same holds for the stores that transpose an operand which is dense along k.
#ifndef SB_CL_GPU_TILE_H
#define SB_CL_GPU_TILE_H

#include "quartet.h"

#define GROUP_SIDE                                                                                 \
    (GROUP_SIZE >= 256 ? 16 : GROUP_SIZE >= 64 ? 8 : GROUP_SIZE >= 16 ? 4 : GROUP_SIZE >= 4 ? 2 : 1)
#define TILE_EDGE (ITEM_EDGE * GROUP_SIDE)
#define PITCH (TILE_EDGE + 4)
#define OPERAND_QUARTETS (TILE_DEPTH * PITCH / 4)
#define STAGE_QUARTETS (2 * 2 * OPERAND_QUARTETS)
#define ITEM_SHARE (TILE_EDGE * TILE_DEPTH / GROUP_SIZE) // of an operand's elements in a stage

typedef struct {
    real part[ITEM_EDGE][ITEM_EDGE];
} tile;

// The item's place in the square. In a group of 256, each 32 neighbours form 4 rows of 8.
INLINE int my_square_row(void) {
    uint me = index_in_group();
    return GROUP_SIDE == 16 ? me / 64 * 4 + me / 8 % 4 : me / GROUP_SIDE;
}
INLINE int my_square_column(void) {
    uint me = index_in_group();
    return GROUP_SIDE == 16 ? me / 32 % 2 * 8 + me % 8 : me % GROUP_SIDE;
}
// The line of the tile that is number i of those of the item at that place.
INLINE int line_of(int place, int i) {
    return 4 * (place + i / 4 * GROUP_SIDE) + i % 4;
}

// An operand's `count` lines from `first` on, `line` apart, with k `step` apart. Within a stage, an
// offset must fit 32 bits.
typedef struct {
    elements first;
    int line, step, count;
    int along_k;                     // ACCESS_SCALARS and ACCESS_TABLES: which way neighbours read
    global const int *lines, *steps; // ACCESS_TABLES: offsets, in place of the two strides
} strip;

// An item's share of each stage. For quartets, only every fourth k, offset and slot is in use.
typedef struct {
    int k[ITEM_SHARE], offset[ITEM_SHARE], slot[ITEM_SHARE];
    real value[ITEM_SHARE];
} share;

INLINE int load_width(int access) {
    return access == ACCESS_ALONG_K || access == ACCESS_ALONG_LINES ? 4 : 1;
}

// Lines past the edge repeat the last one, so the loop over k never meets that edge. Along k, 32
// bytes of a line go to neighbouring items.
INLINE void plan_share(share *mine, strip x, int access) {
    const int width = load_width(access);
    const bool along_k = width == 1 ? x.along_k : access == ACCESS_ALONG_K;
    UNROLL
    for (int i = 0; i < ITEM_SHARE; i += width) {
        uint first = (index_in_group() + i / width * GROUP_SIZE) * width;
        int line = along_k ? first / 8 % TILE_EDGE : first % TILE_EDGE;
        int k = along_k ? first % 8 + first / (8 * TILE_EDGE) * 8 : first / TILE_EDGE;
        int source = v_smaller(line, x.count - (access == ACCESS_ALONG_LINES ? 4 : 1));
        mine->k[i] = k;
        mine->slot[i] = k * PITCH + line;
        mine->offset[i] = access == ACCESS_TABLES ? x.lines[source] : source * x.line + k * x.step;
    }
}

// Loads the stage at which x stands. Values of k from `depth` on are +0.
INLINE void fetch(share *mine, strip x, int access, int depth) {
    const int width = load_width(access);
    UNROLL
    for (int i = 0; i < ITEM_SHARE; i += width) {
        quartet q = {{V(0.0f), V(0.0f), V(0.0f), V(0.0f)}};
        if (depth == TILE_DEPTH || mine->k[i] < depth) {
            int step = access == ACCESS_TABLES ? x.steps[mine->k[i]] : 0;
            elements from = moved_by(x.first, mine->offset[i] + step);
            if (width == 4)
                q = load_aligned(from);
            else
                q.part[0] = load_element(from);
        }
        UNROLL
        for (int part = 0; part < width; part++)
            mine->value[i + part] = q.part[part];
    }
}

INLINE strip next_stage(strip x, int access) {
    if (access == ACCESS_TABLES)
        x.steps += TILE_DEPTH;
    else
        x.first = moved_by(x.first, TILE_DEPTH * x.step);
    return x;
}

INLINE void store_share(local real4 *operand, const share *mine, int access) {
    const int width = load_width(access);
    UNROLL
    for (int i = 0; i < ITEM_SHARE; i += width) {
        local real *to = (local real *)operand + mine->slot[i];
        if (access == ACCESS_ALONG_LINES) {
            STORE_VECTOR(local, real, 4, to,
                         (real4)(mine->value[i], mine->value[i + 1], mine->value[i + 2],
                                 mine->value[i + 3]));
            continue;
        }
        UNROLL
        for (int part = 0; part < width; part++)
            to[part * PITCH] = mine->value[i + part];
    }
}

INLINE void multiply_stage(tile *sum, local const real4 *buffer) {
    local const real4 *a = buffer + my_square_row(),
                      *b = buffer + OPERAND_QUARTETS + my_square_column();
    UNROLL
    for (int k = 0; k < TILE_DEPTH; k++) {
        quartet rows[ITEM_EDGE / 4], columns[ITEM_EDGE / 4];
        UNROLL
        for (int q = 0; q < ITEM_EDGE / 4; q++) {
            rows[q] = quartet_of(a[k * PITCH / 4 + q * GROUP_SIDE]);
            columns[q] = quartet_of(b[k * PITCH / 4 + q * GROUP_SIDE]);
        }
        UNROLL
        for (int at = 0; at < ITEM_EDGE * ITEM_EDGE; at++) {
            int i = at / ITEM_EDGE, j = at % ITEM_EDGE;
            sum->part[i][j] =
                v_fma(rows[i / 4].part[i % 4], columns[j / 4].part[j % 4], sum->part[i][j]);
        }
    }
}

#define FOR_EACH_IN_TILE(i, j)                                                                     \
    UNROLL                                                                                         \
    for (int i = 0; i < ITEM_EDGE; i++)                                                            \
        UNROLL                                                                                     \
    for (int j = 0; j < ITEM_EDGE; j++)

// Rusticl crashes on a hint before a `do`. Its arithmetic is soft, which needs none.
#if SB_KIND == KIND_SOFT
#define BEFORE_DO(hint)
#else
#define BEFORE_DO(hint) hint
#endif

// The product in matmul's order. Every item of the group calls it, and may use the stage
// afterwards.
//
// The inner loop takes whole stages, up to the end of a block of the order. The outer one starts it
// with the first stage and with a last one that is partial. Each turns at least once.
INLINE tile tile_product(local real4 *stage, strip a, strip b, int depth) {
    tile total, sum;
    FOR_EACH_IN_TILE (i, j)
        total.part[i][j] = sum.part[i][j] = V(0.0f);
    share from_a, from_b;
    plan_share(&from_a, a, A_ACCESS);
    plan_share(&from_b, b, B_ACCESS);
    int k = 0, buffer = 0;
    BEFORE_DO(IN_ORDER)
    do {
        if (k == 0 || depth - k < TILE_DEPTH) {
            fetch(&from_a, a, A_ACCESS, v_smaller(depth - k, TILE_DEPTH));
            fetch(&from_b, b, B_ACCESS, v_smaller(depth - k, TILE_DEPTH));
            store_share(stage + buffer, &from_a, A_ACCESS);
            store_share(stage + buffer + OPERAND_QUARTETS, &from_b, B_ACCESS);
        }
        group_barrier(CLK_LOCAL_MEM_FENCE);
        bool has_whole_stage;
        BEFORE_DO(NO_UNROLL)
        do {
            k += TILE_DEPTH;
            a = next_stage(a, A_ACCESS);
            b = next_stage(b, B_ACCESS);
            has_whole_stage = k + TILE_DEPTH <= depth;
            if (has_whole_stage) {
                fetch(&from_a, a, A_ACCESS, TILE_DEPTH);
                fetch(&from_b, b, B_ACCESS, TILE_DEPTH);
            }
            multiply_stage(&sum, stage + buffer);
            buffer ^= 2 * OPERAND_QUARTETS;
            store_share(stage + buffer, &from_a, A_ACCESS);
            store_share(stage + buffer + OPERAND_QUARTETS, &from_b, B_ACCESS);
            group_barrier(CLK_LOCAL_MEM_FENCE);
        } while (has_whole_stage & ((k & (K_BLOCK - 1)) != 0));
        if ((k & (K_BLOCK - 1)) == 0 || k >= depth) {
            FOR_EACH_IN_TILE (i, j) {
                total.part[i][j] = v_add(total.part[i][j], sum.part[i][j]);
                sum.part[i][j] = V(0.0f);
            }
        }
    } while (k < depth);
    return total;
}

#endif
