// The GPU schedule of matmul.cl. A group computes one tile of C over one slice of k, straight from
// strided operands: see tile.h for its layout and parameters. The variant also gives C_ACCESS.
// Where C is written in vec4s, the bias is one aligned, dense row, or is the same along each row.
#include "tile.h"

INLINE void finish_vec4(const epilogue *e, long i, long j, const real *totals) {
    elements c = ELEMENTS(e->c + i * e->row_stride + j);
    vec4 t;
    UNROLL
    for (int part = 0; part < 4; part++)
        t.part[part] = v_mul(e->alpha, totals[part]);
    if (e->add_c) {
        vec4 old = load_aligned(c);
        UNROLL
        for (int part = 0; part < 4; part++)
            t.part[part] = v_fma(e->alpha, totals[part], v_mul(e->beta, old.part[part]));
    }
    if (e->add_bias) {
        const vec4 bias =
            e->bias_column_stride
                ? load_aligned(ELEMENTS(e->bias + j))
                : vec4_of((real4)(load_element(ELEMENTS(e->bias + i * e->bias_row_stride))));
        UNROLL
        for (int part = 0; part < 4; part++)
            t.part[part] = v_add(t.part[part], bias.part[part]);
    }
    UNROLL
    for (int part = 0; part < 4; part++)
        t.part[part] = v_canonical(t.part[part]);
    store_aligned(c, t);
}

KERNEL matmul_tiles(gemm_args args, TENSOR(c_element, c), TENSOR(const a_element, a),
                    TENSOR(const b_element, b), TENSOR(const bias_element, bias),
                    TENSOR(const int, a_rows), TENSOR(const int, a_columns),
                    TENSOR(const int, b_rows), TENSOR(const int, b_columns),
                    TENSOR(const int, c_lines), TENSOR(const real, bound)) {
    local real4 stage[STAGE_VEC4S];
    block mine = my_block(args, A_LINES, B_LINES, SKIPS);
    // A skipped group still passes the barriers, with nothing to load or store.
    bool has_work = !is_skipped(mine);
    int rows = has_work ? (int)mine.rows : 0, columns = has_work ? (int)mine.columns : 0;
    strip a = {.first = ELEMENTS(PAST_JUMPS(a, mine.batch) + mine.batch * args.a_strides.batch +
                                 mine.row * args.a_strides.row + mine.k * args.a_strides.column),
               .line = (int)args.a_strides.row,
               .step = (int)args.a_strides.column,
               .count = rows,
               .along_k = args.a_along_k,
               .lines = DATA(a_rows) + mine.row,
               .steps = DATA(a_columns) + mine.k};
    strip b = {.first = ELEMENTS(PAST_JUMPS(b, mine.batch) + mine.batch * args.b_strides.batch +
                                 mine.k * args.b_strides.row + mine.column * args.b_strides.column),
               .line = (int)args.b_strides.column,
               .step = (int)args.b_strides.row,
               .count = columns,
               .along_k = args.b_along_k,
               .lines = DATA(b_columns) + mine.column,
               .steps = DATA(b_rows) + mine.k};
    tile total = tile_matmul(stage, a, b, has_work ? (int)mine.depth : 0);
    const epilogue e = EPILOGUE(mine.batch, mine.slice);
    UNROLL
    for (int j = 0; j < ITEM_COLUMNS; j += access_width(C_ACCESS)) {
        if (my_tile_column(j) >= columns)
            continue;
        long column = mine.column + my_tile_column(j);
        column = C_ACCESS & ACCESS_TABLES ? DATA(c_lines)[column] : column;
        UNROLL
        for (int i = 0; i < ITEM_ROWS; i++) {
            const int row = my_tile_row(i);
            if (row >= rows)
                continue;
            if (C_ACCESS & ACCESS_VEC4S)
                finish_vec4(&e, mine.row + row, column, &total.part[i][j]);
            else
                finish_span(&e, mine.row + row, column, 1, total.part[i][j]);
        }
    }
}
