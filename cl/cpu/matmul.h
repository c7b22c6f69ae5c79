// The CPU schedule of matmul.cl: a work-item keeps a tile of A in the first cache level while the
// panels of its block stream past from the second.
#include "tile.h"

// finish_span for a whole tile of dense rows, with the choices made once.
INLINE void finish_whole_tile(const finish *f, long i, long j, const tile *total) {
    global real *c = f->c + i * f->c_strides.s1 + j;
    UNROLL
    for (int v = 0; v < 2; v++) {
        vreal bias = f->add_bias ? v_load(f->bias + j + v * SB_LANES) : V_MINUS_ZERO;
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++)
            v_store(c + r * f->c_strides.s1 + v * SB_LANES,
                    v_canonical(v_add(v_mul((vreal)(f->alpha), total->part[r][v]), bias)));
    }
}

// extent: the tiles down and the panels across a block. a_strides.s3 leads from tile to tile, so A
// may be packed or not. B is packed, and b_strides.s2 leads from panel to panel.
// plain: whether finish_whole_tile applies.
KERNEL multiply_blocks(long4 shape, int2 extent, int plain, TENSOR(const real, a), long4 a_strides,
                       A_TABLES, TENSOR(const real, b), long4 b_strides, FINISH_ARGUMENTS) {
    tile totals[BLOCK_TILES][BLOCK_PANELS];
    block mine = my_block(shape, extent.s0 * TILE_ROWS, extent.s1 * PANEL);
    long rows = smaller(extent.s0 * TILE_ROWS, shape.s0 - mine.row),
         columns = smaller(extent.s1 * PANEL, shape.s1 - mine.column);
    global const real *a = DATA(a) + mine.batch * a_strides.s0 +
                           mine.row / TILE_ROWS * a_strides.s3 + mine.k * a_strides.s2;
    global const real *b =
        DATA(b) + mine.batch * b_strides.s0 + mine.column / PANEL * b_strides.s2 + mine.k * PANEL;
    const finish f = FINISH(mine.batch, mine.slice);

    real staged[K_BLOCK * TILE_ROWS];
    for (long k = 0; k < mine.depth; k += K_BLOCK) {
        int depth = (int)smaller(K_BLOCK, mine.depth - k);
        bool last = k + K_BLOCK >= mine.depth;
        for (int t = 0; t * TILE_ROWS < rows; t++) {
            int height = (int)smaller(TILE_ROWS, rows - t * TILE_ROWS);
            tile_rows part = {a + t * a_strides.s3 + k * a_strides.s2, a_strides.s1, a_strides.s2,
                              height};
#ifdef INDIRECT
            part.rows = DATA(a_rows) + mine.row + t * TILE_ROWS;
            part.columns = DATA(a_columns) + mine.k + k;
            const bool in_place = true;
#else
            bool in_place = part.step == 1;
#endif
            global const real *later =
                part.first + (part.step == TILE_ROWS ? a_strides.s3 : 2 * LINE);
            if (!in_place)
                stage_rows(staged, part, depth);
            for (int p = 0; p * PANEL < columns; p++) {
                tile *total = &totals[t][p];
                long width = columns - p * PANEL, i = mine.row + t * TILE_ROWS,
                     j = mine.column + p * PANEL;
                // The next tile's rows, a share with each panel; and where this tile goes.
                for (int at = p * LINE; part.step == 1 && at < depth; at += extent.s1 * LINE)
                    prefetch_rows(part.first + a_strides.s3 + at, part.row);
                if (last)
                    prefetch_rows(f.c + i * f.c_strides.s1 + j + PANEL - 1, f.c_strides.s1);
                global const real *panel = b + p * b_strides.s2 + k * PANEL;
                if (in_place)
                    add_block(total, k == 0, part, panel, depth, width);
                else
                    add_staged_block(total, k == 0, staged, panel, depth, width,
                                     later + ((p + t) & 3) * part.step, part.step);
                if (!last)
                    continue;
                if (plain && height == TILE_ROWS && width >= PANEL) {
                    finish_whole_tile(&f, i, j, total);
                    continue;
                }
                NO_UNROLL
                for (int at = 0; at < 2 * height; at++)
                    if (at % 2 * SB_LANES < width)
                        finish_span(&f, i + at / 2, j + at % 2 * SB_LANES,
                                    width - at % 2 * SB_LANES, total->part[at / 2][at % 2]);
            }
        }
    }
}
