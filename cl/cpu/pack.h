// Copies an operand of a product into the order in which tiles read it.
#include "../lib/grid.h"
#include "tile.h"
#include "transpose.h"

INLINE void pack_whole(global real *to, global const real *from, long4 strides, patch mine,
                       int width) {
    NO_UNROLL
    for (long k = mine.column; k < mine.column_end; k++) {
        UNROLL
        for (int j = 0; j < width; j++)
            to[k * width + j] = from[k * strides.s1 + j * strides.s2];
    }
}

// Copies x[batch, k, n] into panels[batch, panel, k, width], with zeros past n. The width is
// PANEL or TILE_ROWS, and the grid is [batch * panels, k].
KERNEL pack_panels(long4 grid, long n, long width, TENSOR(real, panels), TENSOR(const real, x),
                   long4 strides) {
    patch mine = my_patch(grid);
    long per_matrix = blocks_of(n, width);
    FOR_EACH_ROW (panel, mine) {
        index_pair at = split_index(panel, per_matrix);
        long first = at.inner * width, count = smaller(width, n - first);
        global const real *from = DATA(x) + at.outer * strides.s0 + first * strides.s2;
        global real *to = DATA(panels) + panel * grid.s1 * width;
        if (width == PANEL && count == PANEL && strides.s2 == 1) {
            for (long k = mine.column; k < mine.column_end; k++) {
                v_store(to + k * PANEL, v_load(from + k * strides.s1));
                v_store(to + k * PANEL + SB_LANES, v_load(from + k * strides.s1 + SB_LANES));
            }
            continue;
        }
        patch rest = mine;
        for (; width == PANEL && count == PANEL && strides.s1 == 1 &&
               rest.column + SB_LANES <= rest.column_end;
             rest.column += SB_LANES) {
            NO_UNROLL
            for (int j = 0; j < PANEL; j += SB_LANES)
                transpose_square(to + rest.column * PANEL + j, PANEL,
                                 from + j * strides.s2 + rest.column, strides.s2);
        }
        if (count == width) {
            if (width == PANEL)
                pack_whole(to, from, strides, rest, PANEL);
            else
                pack_whole(to, from, strides, rest, TILE_ROWS);
            continue;
        }
        NO_UNROLL
        for (long j = 0; j < width; j++) {
            for (long k = mine.column; k < mine.column_end; k++)
                to[k * width + j] = j < count ? from[k * strides.s1 + j * strides.s2] : REAL(0.0f);
        }
    }
}
