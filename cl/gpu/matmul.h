// The GPU schedule of matmul.cl: one tile a group, straight from strided operands.
#include "tile.h"

KERNEL multiply_tiles(long4 shape, TENSOR(const real, a), long4 a_strides, A_TABLES,
                      TENSOR(const real, b), long4 b_strides, FINISH_ARGUMENTS) {
    local real4 stage[2 * STAGE_VECTORS];
    block mine = my_block(shape, TILE_EDGE, TILE_EDGE);
    strip a = {DATA(a) + mine.batch * a_strides.s0 + mine.row * a_strides.s1 +
                   mine.k * a_strides.s2,
               a_strides.s1, a_strides.s2, shape.s0 - mine.row};
    strip b = {DATA(b) + mine.batch * b_strides.s0 + mine.k * b_strides.s1 +
                   mine.column * b_strides.s2,
               b_strides.s2, b_strides.s1, shape.s1 - mine.column};
#ifdef INDIRECT
    a.lines = DATA(a_rows) + mine.row;
    a.steps = DATA(a_columns) + mine.k;
#endif
    tile total = tile_product(stage, a, b, mine.depth);
    const finish f = FINISH(mine.batch, mine.slice);
    UNROLL
    for (int at = 0; at < THREAD_TILE * THREAD_TILE; at++) {
        long i = mine.row + my_tile_row() + at / 4, j = mine.column + my_tile_column() + at % 4;
        if (i < shape.s0 && j < shape.s1)
            finish_span(&f, i, j, 1, total.part[at / 4][at % 4]);
    }
}
