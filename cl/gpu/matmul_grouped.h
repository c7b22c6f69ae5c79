// The GPU schedule of matmul_grouped.cl. A group computes one tile of C: see tile.h for its layout
// and parameters.
#include "tile.h"

KERNEL grouped_matmul_tiles(grouped_matmul_args args, TENSOR(c_element, c),
                            TENSOR(const a_element, a), TENSOR(const b_element, b),
                            TENSOR(const int, ends)) {
    local real4 stage[STAGE_VEC4S];
    // A group in a spare slot still passes the barriers, with nothing to load or store.
    const grouped_block mine = my_grouped_block(args, DATA(ends), A_LINES, B_LINES);
    const strip a = {.first = ELEMENTS(DATA(a) + mine.a),
                     .line = (int)args.a_strides.row,
                     .step = (int)args.a_strides.column,
                     .count = mine.rows,
                     .along_k = args.a_along_k};
    const strip b = {.first = ELEMENTS(DATA(b) + mine.b),
                     .line = (int)args.b_strides.column,
                     .step = (int)args.b_strides.row,
                     .count = mine.columns,
                     .along_k = args.b_along_k};
    const tile total = tile_matmul(stage, a, b, mine.depth);
    UNROLL
    for (int j = 0; j < ITEM_COLUMNS; j += 4) {
        const int column = my_tile_column(j);
        UNROLL
        for (int i = 0; i < ITEM_ROWS; i++) {
            const int row = my_tile_row(i);
            vec4 results;
            UNROLL
            for (int part = 0; part < 4; part++)
                results.part[part] = v_canonical(total.part[i][j + part]);
            if (row < mine.rows)
                store_vec4(ELEMENTS(DATA(c) + mine.c + row * args.c_strides.row +
                                    column * args.c_strides.column),
                           args.c_strides.column, mine.columns - column, results);
        }
    }
}
