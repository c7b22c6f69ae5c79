// Matmuls on a CPU in which one operand is a vector or a tiny matrix, in dense float32. The large
// operand is read in place, since packing it would cost more than the arithmetic. Each kernel says
// what a work-item takes. The variant of matmul_by_tiny gives k as TINY_DEPTH.

#include "transpose.h"

#define ROWS_AT_ONCE 4
#define LONGEST_FETCHED_ROW 4096

INLINE void add_rows(vreal *sums, long columns, global const real *a, global const b_element *b,
                     long b_step, int rows) {
    for (long j = 0; j < columns; j += SB_LANES) {
        vreal sum = sums[j / SB_LANES];
        UNROLL
        for (int r = 0; r < rows; r++) {
            PREFETCH(b + (r + rows) * b_step + j);
            sum = v_fma((vreal)(a[r]), load_span(b + r * b_step + j, columns - j), sum);
        }
        sums[j / SB_LANES] = sum;
    }
}

// C has one row, of which a work-item takes a strip. The k of a slice is at most K_BLOCK.
KERNEL matmul_row(gemm_args args, TENSOR(c_element, c), TENSOR(const real, a),
                  TENSOR(const b_element, b), TENSOR(const bias_element, bias)) {
    vreal sums[ROW_STRIP_VECTORS];
    block mine = my_block(args, 1, ROW_STRIP_VECTORS * SB_LANES, false);
    long step = args.b_strides.row;
    global const real *a = DATA(a) + mine.batch * args.a_strides.batch + mine.k;
    global const b_element *b =
        DATA(b) + mine.batch * args.b_strides.batch + mine.k * step + mine.column;
    for (long j = 0; j < mine.columns; j += SB_LANES)
        sums[j / SB_LANES] = V(0.0f);
    long k = 0;
    for (; k + ROWS_AT_ONCE <= mine.depth; k += ROWS_AT_ONCE)
        add_rows(sums, mine.columns, a + k, b + k * step, step, ROWS_AT_ONCE);
    for (; k < mine.depth; k++)
        add_rows(sums, mine.columns, a + k, b + k * step, step, 1);
    const epilogue e = EPILOGUE(mine.batch, mine.slice);
    for (long j = 0; j < mine.columns; j += SB_LANES)
        finish_span(&e, 0, mine.column + j, mine.columns - j, v_add(V(0.0f), sums[j / SB_LANES]));
}

// One lane of a loaded vector holds this many values of k, as 16-bit floats are transposed in
// pairs.
#define K_PER_LANE ((int)(sizeof(real) / sizeof(a_element)))

INLINE vreal add_column(vreal sum, vreal column, global const real *b) {
#ifdef SB_HALF
    if (K_PER_LANE == 2)
        return v_fma(v_widened(v_bits(column) >> 16), (vreal)(b[1]),
                     v_fma(v_widened(v_bits(column) & 0xffffU), (vreal)(b[0]), sum));
#endif
    return v_fma(column, (vreal)(b[0]), sum);
}

// Returns the products of up to SB_LANES rows of A with the vector b. The lanes run across the
// rows, and those past `rows` repeat the last.
INLINE vreal multiply_rows(global const a_element *a, long pitch, int rows, global const real *b,
                           long depth) {
    global const a_element *row[SB_LANES];
    UNROLL
    for (int r = 0; r < SB_LANES; r++)
        row[r] = a + smaller(r, rows - 1) * pitch;
    // Short rows end before the processor has learnt to fetch them, so the next ones are fetched,
    // in the order of their addresses if they have no gaps. Long ones would leave the L2 cache
    // before their turn.
    const bool is_short = depth <= LONGEST_FETCHED_ROW, is_dense = is_short && depth == pitch;
    global const a_element *ahead = a + (is_short ? SB_LANES * pitch : AHEAD);
    const long k_ahead = is_dense ? SB_LANES : 1,
               row_ahead = is_dense ? K_PER_LANE * SB_LANES : pitch;
    vreal total = V(0.0f);
    IN_ORDER
    for (long start = 0; start < depth; start += K_BLOCK) {
        long k = start, end = smaller(start + K_BLOCK, depth);
        vreal sum = V(0.0f);
        for (; k + K_PER_LANE * SB_LANES <= end; k += K_PER_LANE * SB_LANES) {
            vreal square[SB_LANES];
            UNROLL
            for (int r = 0; r < SB_LANES; r++) {
                PREFETCH(ahead + k * k_ahead + r * row_ahead);
                PREFETCH_NEAR(row[r] + k + 4 * K_PER_LANE * LINE);
                square[r] = v_load((global const real *)(row[r] + k));
            }
            transpose_vectors(square);
            UNROLL
            for (int r = 0; r < SB_LANES; r++)
                sum = add_column(sum, square[r], b + k + K_PER_LANE * r);
        }
        for (; k < end; k++)
            sum = v_fma(load_strided_span(a + k, pitch, rows), (vreal)(b[k]), sum);
        total = v_add(total, sum);
    }
    return total;
}

// C has one column, of which a work-item takes args.blocks.tiles vectors.
KERNEL matmul_column(gemm_args args, TENSOR(c_element, c), TENSOR(const a_element, a),
                     TENSOR(const real, b), TENSOR(const bias_element, bias)) {
    const block mine = my_block(args, (long)args.blocks.tiles * SB_LANES, 1, false);
    global const a_element *a = DATA(a) + mine.batch * args.a_strides.batch + mine.k;
    global const real *b = DATA(b) + mine.batch * args.b_strides.batch + mine.k;
    // The column is stored as if it were a row, so that the lanes run along it.
    epilogue e = EPILOGUE(mine.batch, mine.slice);
    e.column_stride = e.row_stride;
    e.bias_column_stride = e.bias_row_stride;
    const long pitch = args.a_strides.row, end = mine.row + mine.rows;
    for (long i = mine.row; i < end; i += SB_LANES) {
        const int rows = (int)smaller(SB_LANES, end - i);
        finish_span(&e, 0, i, rows, multiply_rows(a + i * pitch, pitch, rows, b, mine.depth));
    }
}

#ifdef TINY_DEPTH
// B is [TINY_DEPTH, n], with n within one vector, and stays in registers while the rows of A pass.
// The grid is [batch, m].
KERNEL matmul_by_tiny(gemm_args args, TENSOR(c_element, c), TENSOR(const a_element, a),
                      TENSOR(const real, b), TENSOR(const bias_element, bias)) {
    const patch mine = my_patch(args.plan);
    const long n = args.n;
    FOR_EACH_ROW (batch, mine) {
        global const a_element *a =
            DATA(a) + batch * args.a_strides.batch + mine.column * args.a_strides.row;
        vreal b[TINY_DEPTH];
        UNROLL
        for (int k = 0; k < TINY_DEPTH; k++)
            b[k] = load_span(DATA(b) + batch * args.b_strides.batch + k * args.b_strides.row, n);
        const epilogue e = EPILOGUE(batch, 0);
        for (long i = mine.column; i < mine.column_end; i++, a += args.a_strides.row) {
            vreal sum = V(0.0f);
            UNROLL
            for (int k = 0; k < TINY_DEPTH; k++)
                sum = v_fma((vreal)(load_one(a + k)), b[k], sum);
            finish_span(&e, i, 0, n, v_add(V(0.0f), sum));
        }
    }
}
#endif
