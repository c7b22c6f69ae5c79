// The register tile of every product on a CPU: TILE_ROWS rows by one panel of two vectors.
#ifndef SB_CL_CPU_TILE_H
#define SB_CL_CPU_TILE_H

#include "../lib/memory.h"

#define PANEL (2 * SB_LANES)

typedef struct {
    vreal part[TILE_ROWS][2];
} tile;

// Only a hint, so the address need not exist. OpenCL's own prefetch does nothing on PoCL.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p)
#endif

// Rows of A, `row` apart, with k `step` apart. Rows past `count` repeat the last one, so that edges
// need no other code.
typedef struct {
    global const real *first;
    long row, step;
    int count;
#ifdef INDIRECT
    global const int *rows, *columns; // offsets, in place of the two strides
#endif
} tile_rows;

#ifdef INDIRECT
#define ROW_OFFSET(a, r) (a).rows[r]
#define COLUMN_OFFSET(a, k, step) (a).columns[k]
#else
#define ROW_OFFSET(a, r) ((r) * (a).row)
#define COLUMN_OFFSET(a, k, step) ((k) * (step))
#endif

INLINE void multiply_step(tile *sum, global const real *const *row, long at,
                          global const real *panel, int vectors) {
    vreal left = v_load(panel), right = v_load(panel + SB_LANES);
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        vreal factor = (vreal)(row[r][at]);
        sum->part[r][0] = v_fma(factor, left, sum->part[r][0]);
        if (vectors == 2)
            sum->part[r][1] = v_fma(factor, right, sum->part[r][1]);
    }
}

// `fixed_step` is a.step where that is a constant, and else 0. Only a constant step is unrolled: a
// variable one would need more address registers than x86 has.
INLINE void add_block_as(tile *total, bool first, tile_rows a, int fixed_step,
                         global const real *panel, int depth, int vectors) {
    global const real *row[TILE_ROWS];
    tile sum;
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        row[r] =
            a.first + (fixed_step == TILE_ROWS ? r : ROW_OFFSET(a, r < a.count ? r : a.count - 1));
        sum.part[r][0] = sum.part[r][1] = V(0.0f);
    }
    long k = 0;
    NO_UNROLL
    for (; fixed_step && k + 4 <= depth; k += 4) {
        UNROLL
        for (int u = 0; u < 4; u++)
            multiply_step(&sum, row, COLUMN_OFFSET(a, k + u, fixed_step), panel + (k + u) * PANEL,
                          vectors);
    }
    NO_UNROLL
    for (; k < depth; k++) {
        // Where k is strided, the next tiles' elements lie just beyond this one's.
        if (!fixed_step)
            PREFETCH(row[0] + k * a.step + 32);
        multiply_step(&sum, row, COLUMN_OFFSET(a, k, a.step), panel + k * PANEL, vectors);
    }
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        total->part[r][0] = v_add(first ? V(0.0f) : total->part[r][0], sum.part[r][0]);
        if (vectors == 2)
            total->part[r][1] = v_add(first ? V(0.0f) : total->part[r][1], sum.part[r][1]);
    }
}

// Adds one block of matmul's order, depth <= K_BLOCK, to `total`, or to +0 if it is the first.
// The panel is [depth, PANEL], and `columns` of it are wanted.
INLINE void add_block(tile *total, bool first, tile_rows a, global const real *panel, int depth,
                      long columns) {
    if (columns <= SB_LANES)
        add_block_as(total, first, a, 0, panel, depth, 1);
#ifdef INDIRECT
    else
        add_block_as(total, first, a, SB_KIND != KIND_SOFT, panel, depth, 2);
#else
    else if (SB_KIND != KIND_SOFT && a.step == 1)
        add_block_as(total, first, a, 1, panel, depth, 2);
    else if (SB_KIND != KIND_SOFT && a.step == TILE_ROWS && a.row == 1 && a.count == TILE_ROWS)
        add_block_as(total, first, a, TILE_ROWS, panel, depth, 2);
    else
        add_block_as(total, first, a, 0, panel, depth, 2);
#endif
}

// A whole product of dense rows a[rows, depth] with a panel, for depth above zero.
INLINE void tile_product(tile *total, global const real *a, int rows, global const real *panel,
                         long depth, long columns) {
    for (long k = 0; k < depth; k += K_BLOCK) {
        tile_rows part = {a + k, depth, 1, rows};
        add_block(total, k == 0, part, panel + k * PANEL, (int)smaller(K_BLOCK, depth - k),
                  columns);
    }
}

#endif
