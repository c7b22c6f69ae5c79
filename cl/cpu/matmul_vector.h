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

// C has one column, of which a work-item takes one vector, so lanes run across the rows of A. Rows
// past the last repeat it.
KERNEL matmul_column(gemm_args args, TENSOR(c_element, c), TENSOR(const a_element, a),
                     TENSOR(const real, b), TENSOR(const bias_element, bias)) {
    block mine = my_block(args, SB_LANES, 1, false);
    global const real *b = DATA(b) + mine.batch * args.b_strides.batch + mine.k;
    global const a_element *row[SB_LANES];
    UNROLL
    for (int r = 0; r < SB_LANES; r++)
        row[r] = DATA(a) + mine.batch * args.a_strides.batch +
                 smaller(mine.row + r, args.m - 1) * args.a_strides.row + mine.k;
    // Short rows end before the processor has learnt to fetch them, so the next work-item's are
    // fetched. Long ones would leave the L2 cache before their turn.
    const long ahead = args.k <= LONGEST_FETCHED_ROW ? SB_LANES * args.a_strides.row : AHEAD;
    vreal total = V(0.0f);
    IN_ORDER
    for (long start = 0; start < mine.depth; start += K_BLOCK) {
        long k = start, end = smaller(start + K_BLOCK, mine.depth);
        vreal sum = V(0.0f);
        for (; k + K_PER_LANE * SB_LANES <= end; k += K_PER_LANE * SB_LANES) {
            vreal square[SB_LANES];
            UNROLL
            for (int r = 0; r < SB_LANES; r++) {
                PREFETCH(row[r] + k + ahead);
                PREFETCH_NEAR(row[r] + k + 4 * K_PER_LANE * LINE);
                square[r] = v_load((global const real *)(row[r] + k));
            }
            transpose_vectors(square);
            UNROLL
            for (int r = 0; r < SB_LANES; r++)
                sum = add_column(sum, square[r], b + k + K_PER_LANE * r);
        }
        for (; k < end; k++)
            sum = v_fma(load_strided_span(row[0] + k, args.a_strides.row, mine.rows), (vreal)(b[k]),
                        sum);
        total = v_add(total, sum);
    }
    // The column is stored as if it were a row, so that the lanes run along it.
    epilogue e = EPILOGUE(mine.batch, mine.slice);
    e.column_stride = e.row_stride;
    e.bias_column_stride = e.bias_row_stride;
    finish_span(&e, 0, mine.row, mine.rows, total);
}

#ifdef TINY_DEPTH
// B is [TINY_DEPTH, n], with n within one vector, and stays in registers while the rows of A pass.
KERNEL matmul_by_tiny(gemm_args args, TENSOR(c_element, c), TENSOR(const a_element, a),
                      TENSOR(const real, b), TENSOR(const bias_element, bias)) {
    const block mine = my_block(args, TINY_BLOCK_ROWS, SB_LANES, false);
    global const a_element *a =
        DATA(a) + mine.batch * args.a_strides.batch + mine.row * args.a_strides.row;
    vreal b[TINY_DEPTH];
    UNROLL
    for (int k = 0; k < TINY_DEPTH; k++)
        b[k] =
            load_span(DATA(b) + mine.batch * args.b_strides.batch + k * args.b_strides.row, args.n);
    const epilogue e = EPILOGUE(mine.batch, 0);
    for (long i = mine.row; i < mine.row + mine.rows; i++, a += args.a_strides.row) {
        vreal sum = V(0.0f);
        UNROLL
        for (int k = 0; k < TINY_DEPTH; k++)
            sum = v_fma((vreal)(load_one(a + k)), b[k], sum);
        finish_span(&e, i, 0, args.n, v_add(V(0.0f), sum));
    }
}
#endif
