// The GPU schedule of matmul.cl: one tile a group, straight from strided operands. Where C is
// written in vec4s, the bias is one aligned, dense row, or is the same along each row.
#include "tile.h"

INLINE void finish_vec4(const finish *f, long i, long j, const real *totals) {
    elements c = ELEMENTS(f->c + i * f->row_stride + j);
    vec4 t;
    UNROLL
    for (int part = 0; part < 4; part++)
        t.part[part] = v_mul(f->alpha, totals[part]);
    if (f->add_c) {
        vec4 old = load_aligned(c);
        UNROLL
        for (int part = 0; part < 4; part++)
            t.part[part] = v_fma(f->alpha, totals[part], v_mul(f->beta, old.part[part]));
    }
    if (f->add_bias) {
        const vec4 bias =
            f->bias_column_stride
                ? load_aligned(ELEMENTS(f->bias + j))
                : vec4_of((real4)(load_element(ELEMENTS(f->bias + i * f->bias_row_stride))));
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
                    TENSOR(const int, c_columns), TENSOR(const real, bound)) {
    local real4 stage[STAGE_VEC4S];
    block mine = my_block(args, A_LINES, B_LINES, SKIPS);
    // A skipped group still passes the barriers, with nothing to load or store.
    bool works = !is_skipped(mine);
    int rows = works ? (int)mine.rows : 0, columns = works ? (int)mine.columns : 0;
    strip a = {ELEMENTS(PAST_JUMPS(a, mine.batch) + mine.batch * args.a_strides.batch +
                        mine.row * args.a_strides.row + mine.k * args.a_strides.column),
               (int)args.a_strides.row,
               (int)args.a_strides.column,
               rows,
               args.a_along_k,
               DATA(a_rows) + mine.row,
               DATA(a_columns) + mine.k};
    strip b = {ELEMENTS(PAST_JUMPS(b, mine.batch) + mine.batch * args.b_strides.batch +
                        mine.k * args.b_strides.row + mine.column * args.b_strides.column),
               (int)args.b_strides.column,
               (int)args.b_strides.row,
               columns,
               args.b_along_k,
               DATA(b_columns) + mine.column,
               DATA(b_rows) + mine.k};
    tile total = tile_matmul(stage, a, b, works ? (int)mine.depth : 0);
    const finish f = FINISH(mine.batch, mine.slice);
    UNROLL
    for (int j = 0; j < ITEM_COLUMNS; j += access_width(C_ACCESS)) {
        if (my_tile_column(j) >= columns)
            continue;
        long column = mine.column + my_tile_column(j);
        column = C_ACCESS & ACCESS_TABLES ? DATA(c_columns)[column] : column;
        UNROLL
        for (int i = 0; i < ITEM_ROWS; i++) {
            const int row = my_tile_row(i);
            if (row >= rows)
                continue;
            if (C_ACCESS & ACCESS_VEC4S)
                finish_vec4(&f, mine.row + row, column, &total.part[i][j]);
            else
                finish_span(&f, mine.row + row, column, 1, total.part[i][j]);
        }
    }
}
