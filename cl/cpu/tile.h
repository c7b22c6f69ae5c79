// The register tile of every product on a CPU: TILE_ROWS rows by one panel of two vectors.
#ifndef SB_CL_CPU_TILE_H
#define SB_CL_CPU_TILE_H

#include "../lib/memory.h"

#define PANEL (2 * SB_LANES)

typedef struct {
    vreal part[TILE_ROWS][2];
} tile;

// Rows past `rows` repeat the last one, so that edges need no other code.
INLINE void add_block_of_width(tile *total, bool first, global const real *a, long a_row,
                               long a_step, int rows, global const real *panel, int depth,
                               int vectors) {
    global const real *row[TILE_ROWS];
    vreal sum[TILE_ROWS][2];
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        row[r] = a + (r < rows ? r : rows - 1) * a_row;
        sum[r][0] = sum[r][1] = V(0.0f);
    }
    long at = 0;
#if SB_KIND != KIND_SOFT
#pragma unroll 4
#endif
    for (int k = 0; k < depth; k++, at += a_step, panel += PANEL) {
        vreal left = v_load(panel), right = v_load(panel + SB_LANES);
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            vreal factor = (vreal)(row[r][at]);
            sum[r][0] = v_fma(factor, left, sum[r][0]);
            if (vectors == 2)
                sum[r][1] = v_fma(factor, right, sum[r][1]);
        }
    }
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        total->part[r][0] = v_add(first ? V(0.0f) : total->part[r][0], sum[r][0]);
        if (vectors == 2)
            total->part[r][1] = v_add(first ? V(0.0f) : total->part[r][1], sum[r][1]);
    }
}

// Adds one block of matmul's order, depth <= K_BLOCK, to `total`, or to +0 if it is the first.
// The panel is [depth, PANEL], and `columns` of it are wanted.
INLINE void add_block(tile *total, bool first, global const real *a, long a_row, long a_step,
                      int rows, global const real *panel, int depth, long columns) {
    if (columns > SB_LANES)
        add_block_of_width(total, first, a, a_row, a_step, rows, panel, depth, 2);
    else
        add_block_of_width(total, first, a, a_row, a_step, rows, panel, depth, 1);
}

// A whole product of dense rows a[rows, depth] with a panel, for depth above zero.
INLINE void tile_product(tile *total, global const real *a, int rows, global const real *panel,
                         long depth, long columns) {
    for (long k = 0; k < depth; k += K_BLOCK)
        add_block(total, k == 0, a + k, depth, 1, rows, panel + k * PANEL,
                  (int)smaller(K_BLOCK, depth - k), columns);
}

#endif
