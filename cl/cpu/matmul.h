// The CPU schedule of matmul.cl. A work-item takes a block of C of args.blocks.tiles register tiles
// by args.blocks.panels panels. It keeps a tile of A in the L1 cache while the panels of B stream
// past from the L2 cache.
//
// A is read in place, or is packed by tiles. The variant has B_IN_PLACE or B_IS_STAGED. It also
// gives TILE_ROWS and INDIRECT, and ADDS_C if beta is not 0. With INDIRECT, A has tables of
// offsets, and B and the rows of C may have them.
#include "stage.h"

// Does what finish_span does for vector v of `height` dense rows, but makes its choices only once.
INLINE void finish_vectors(const epilogue *e, long i, long j, const tile *total, int v, int height,
                           long count) {
    global c_element *c = e->c + i * e->row_stride + j;
    vreal bias = e->add_bias ? load_span(e->bias + j, count) : V_MINUS_ZERO;
    const vreal alpha = (vreal)(e->alpha);
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++, c += e->row_stride) {
        if (r >= height)
            continue;
#ifdef ADDS_C
        const vreal t =
            v_fma(alpha, total->part[r][v], v_mul((vreal)(e->beta), load_span(c, count)));
#else
        const vreal t = v_mul(alpha, total->part[r][v]);
#endif
        store_result(c, count, v_add(t, bias));
    }
}

// Returns the epilogue of the transposed C, from row i and column j of C on. That row starts a run,
// which lies `offset` elements into C.
INLINE epilogue transposed_from(const epilogue *e, long i, long j, long offset, long step) {
    epilogue across = *e;
    across.c += offset + j * e->column_stride;
    across.bias += i * e->bias_row_stride + j * e->bias_column_stride;
    across.row_stride = e->column_stride;
    across.column_stride = step;
    across.bias_row_stride = e->bias_column_stride;
    across.bias_column_stride = e->bias_row_stride;
    return across;
}

// Finishes a run of rows from row i of the block on, column by column, with the epilogue of
// transposed_from. A panel has `tiles` totals.
INLINE void finish_columns(const epilogue *e, const tile *totals, int tiles, int i, int count,
                           int columns) {
    for (int j = 0; j < columns; j += SB_LANES) {
        const tile *panel = totals + (uint)j / PANEL * tiles;
        vreal square[SB_LANES];
        UNROLL
        for (int q = 0; q < SB_LANES; q++) {
            const index_pair row = split_index(i + smaller(q, count - 1), TILE_ROWS);
            square[q] = panel[row.outer].part[row.inner][j & SB_LANES ? 1 : 0];
        }
        transpose_vectors(square);
        NO_UNROLL
        for (int q = 0; q < smaller(SB_LANES, columns - j); q++) {
            PREFETCH(e->c + (j + q) * e->row_stride + 2 * LINE);
            finish_span(e, j + q, 0, count, square[q]);
        }
    }
}

KERNEL matmul_blocks(gemm_args args, TENSOR(c_element, c), TENSOR(const real, a),
                     TENSOR(const b_element, b), TENSOR(const bias_element, bias),
                     TENSOR(const int, a_rows), TENSOR(const int, a_columns),
                     TENSOR(const int, b_rows), TENSOR(const int, b_columns),
                     TENSOR(const int, c_lines), TENSOR(const real, bound)) {
    tile totals[BLOCK_TILES(SB_LANES)]; // [panels, tiles]
    const long tile_stride = args.blocks.a_tile_stride;
    block mine = my_block(args, args.blocks.tiles * TILE_ROWS, args.blocks.panels * PANEL, SKIPS);
    const long rows = mine.rows, columns = mine.columns;
    global const real *a = DATA(a) + mine.batch * args.a_strides.batch +
                           mine.row / TILE_ROWS * tile_stride + mine.k * args.a_strides.column;
    global const b_element *b = DATA(b) + mine.batch * args.b_strides.batch +
                                mine.column * args.b_strides.column + mine.k * args.b_strides.row;
    const epilogue e = EPILOGUE(mine.batch, mine.slice);
    const bool stores_columns = INDIRECT && args.blocks.stores_columns;
    if (is_skipped(mine))
        return;

    real staged[K_BLOCK * TILE_ROWS];
#ifdef B_IS_STAGED
    real staged_b[BLOCK_PANELS * STAGED_PANEL] __attribute__((aligned(64)));
#endif
    int stored_rows = 0;
    for (long k = 0; k < mine.depth; k += K_BLOCK) {
        int depth = (int)smaller(K_BLOCK, mine.depth - k);
        bool last = k + K_BLOCK >= mine.depth;
#ifdef B_IS_STAGED
        const block_of_b source = {.first = b + k * args.b_strides.row,
                                   .row_stride = args.b_strides.row,
                                   .column_stride = args.b_strides.column,
                                   .has_tables = INDIRECT && PRESENT(b_rows),
                                   .rows = DATA(b_rows) + mine.k + k,
                                   .columns = DATA(b_columns) + mine.column};
        stage_panels(staged_b, &source, depth, (int)columns);
#endif
        for (int t = 0; t * TILE_ROWS < rows; t++) {
            int height = (int)smaller(TILE_ROWS, rows - t * TILE_ROWS);
            tile_rows part = {a + t * tile_stride + k * args.a_strides.column, args.a_strides.row,
                              args.a_strides.column, height};
#if INDIRECT
            part.rows = DATA(a_rows) + mine.row + t * TILE_ROWS;
            part.columns = DATA(a_columns) + mine.k + k;
            const bool in_place = true;
#else
            bool in_place = part.step == 1;
#endif
            global const real *ahead =
                part.first + (part.step == TILE_ROWS ? tile_stride : 2 * LINE);
            if (!in_place)
                stage_rows(staged, part, depth);
            for (int p = 0; p * PANEL < columns; p++) {
                tile *total = &totals[p * args.blocks.tiles + t];
                long width = columns - p * PANEL, i = mine.row + t * TILE_ROWS,
                     j = mine.column + p * PANEL;
                // Each panel prefetches a share of the next tile's rows, and its own rows of C.
                for (int at = p * LINE; part.step == 1 && at < depth;
                     at += args.blocks.panels * LINE)
                    prefetch_rows(part.first + tile_stride + at, part.row);
                if (last && !stores_columns)
                    prefetch_rows(e.c + i * e.row_stride + j + PANEL - 1, e.row_stride);
#ifdef B_IS_STAGED
                const panel_of_b panel = packed_panel(staged_b + p * STAGED_PANEL, width);
#else
                const panel_of_b panel = {b + p * PANEL + k * args.b_strides.row,
                                          args.b_strides.row, width};
#endif
                if (in_place)
                    add_block(total, k == 0, part, panel, depth);
                else
                    add_staged_block(total, k == 0, staged, panel, depth,
                                     ahead + ((t * args.blocks.panels + p) & 3) * part.step,
                                     part.step);
                if (!last || stores_columns)
                    continue;
                if (args.blocks.has_dense_rows && height == TILE_ROWS && width >= PANEL) {
                    finish_vectors(&e, i, j, total, 0, TILE_ROWS, SB_LANES);
                    finish_vectors(&e, i, j + SB_LANES, total, 1, TILE_ROWS, SB_LANES);
                    continue;
                }
                if (args.blocks.has_dense_rows) {
                    NO_UNROLL
                    for (int v = 0; v < 2 && v * SB_LANES < width; v++)
                        finish_vectors(&e, i, j + v * SB_LANES, total, v, height,
                                       width - v * SB_LANES);
                    continue;
                }
                NO_UNROLL
                for (int at = 0; at < 2 * height; at++)
                    if (at % 2 * SB_LANES < width)
                        finish_span(&e, i + at / 2, j + at % 2 * SB_LANES,
                                    width - at % 2 * SB_LANES, total->part[at / 2][at % 2]);
            }
            // Rows are stored as soon as they fill a vector, so that the stores overlap the FMAs.
            const int finished = t * TILE_ROWS + height;
            while (stores_columns && last && stored_rows < rows &&
                   smaller(stored_rows + SB_LANES, rows) <= finished) {
                const bool has_table = PRESENT(c_lines);
                const even_run run = run_at(has_table, DATA(c_lines) + mine.row, e.row_stride,
                                            stored_rows, (int)rows);
                const long offset = (has_table ? 0 : mine.row * e.row_stride) + run.offset;
                const epilogue across =
                    transposed_from(&e, mine.row + stored_rows, mine.column, offset, run.step);
                finish_columns(&across, totals, args.blocks.tiles, stored_rows, run.count,
                               (int)columns);
                stored_rows += run.count;
            }
        }
    }
}
