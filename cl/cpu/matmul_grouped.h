// The CPU schedule of matmul_grouped.cl. A work-item takes GROUPED_TILES register tiles by
// GROUPED_PANELS panels. For each block of k it copies its rows of A, and then one panel of B at a
// time, into private memory. So the weights of a group without rows are never read.
#include "tile.h"
#include "transpose.h"

#define BLOCK_ROWS (GROUPED_TILES * TILE_ROWS)

// Copies from[lines, count] to dense lines that lie `pitch` apart. It writes whole squares of
// vectors, so there must be room for those. A and B have one type.
RARE_PATH void stage(real *to, int pitch, global const a_element *from, long line_stride, long step,
                     int lines, int count) {
    if (line_stride != 1 || step == 1) {
        for (int i = 0; i < lines; i++) {
            PREFETCH(from + i * line_stride + count);
            for (int j = 0; j < count; j += SB_LANES)
                v_store_private(
                    to + i * pitch + j,
                    load_strided_span(from + i * line_stride + j * step, step, count - j));
        }
        return;
    }
    for (int j = 0; j < count; j += SB_LANES) {
        for (int i = 0; i < lines; i += SB_LANES) {
            vreal square[SB_LANES];
            UNROLL
            for (int q = 0; q < SB_LANES; q++) {
                global const a_element *column = from + smaller(j + q, count - 1) * step + i;
                PREFETCH(column + SB_LANES * step);
                square[q] = load_span(column, lines - i);
            }
            transpose_vectors(square);
            UNROLL
            for (int q = 0; q < SB_LANES; q++)
                v_store_private(to + (i + q) * pitch + j, square[q]);
        }
    }
}

// Adds one block of matmul's order. Rows past `height` repeat the last, and a panel of one vector
// repeats that.
INLINE void add_staged_tile(tile *total, bool first, const real *rows, int height,
                            const real *panel, int columns, int depth) {
    const real *row[TILE_ROWS], *right_half = panel + (columns > SB_LANES ? SB_LANES : 0);
    tile sum;
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        row[r] = rows + smaller(r, height - 1) * K_BLOCK;
        sum.part[r][0] = sum.part[r][1] = V(0.0f);
    }
    IN_ORDER
    for (long k = 0; k < depth; k++) {
        const vreal left = load_staged(panel + k * PANEL),
                    right = load_staged(right_half + k * PANEL);
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            sum.part[r][0] = v_fma((vreal)(row[r][k]), left, sum.part[r][0]);
            sum.part[r][1] = v_fma((vreal)(row[r][k]), right, sum.part[r][1]);
        }
    }
    add_tile(total, first, &sum, 2);
}

KERNEL grouped_matmul_blocks(grouped_matmul_args args, TENSOR(c_element, c),
                             TENSOR(const a_element, a), TENSOR(const b_element, b),
                             TENSOR(const int, ends)) {
    tile totals[GROUPED_PANELS][GROUPED_TILES];
    real rows[BLOCK_ROWS * K_BLOCK] __attribute__((aligned(64)));
    real panel[K_BLOCK * PANEL] __attribute__((aligned(64)));
    const grouped_block mine =
        my_grouped_block(args, DATA(ends), BLOCK_ROWS, GROUPED_PANELS * PANEL);
    const matrix_strides a = args.a_strides, b = args.b_strides, c = args.c_strides;
    for (long k = 0; k < mine.depth; k += K_BLOCK) {
        const int depth = (int)smaller(K_BLOCK, mine.depth - k);
        stage(rows, K_BLOCK, DATA(a) + mine.a + k * a.column, a.row, a.column, mine.rows, depth);
        for (int p = 0; p * PANEL < mine.columns; p++) {
            const int columns = smaller(PANEL, mine.columns - p * PANEL);
            stage(panel, PANEL, DATA(b) + mine.b + k * b.row + p * PANEL * b.column, b.row,
                  b.column, depth, columns);
            for (int t = 0; t * TILE_ROWS < mine.rows; t++)
                add_staged_tile(&totals[p][t], k == 0, rows + t * TILE_ROWS * K_BLOCK,
                                mine.rows - t * TILE_ROWS, panel, columns, depth);
        }
    }
    for (int i = 0; i < mine.rows; i++) {
        const index_pair row = split_index(i, TILE_ROWS);
        for (int v = 0; v * SB_LANES < mine.columns; v++) {
            const vreal total =
                mine.depth > 0 ? totals[v >> 1][row.outer].part[row.inner][v & 1] : V(0.0f);
            store_strided_span(DATA(c) + mine.c + i * c.row + v * SB_LANES * c.column, c.column,
                               mine.columns - v * SB_LANES, v_canonical(total));
        }
    }
}
