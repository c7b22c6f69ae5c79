// Many narrow matmuls side by side: a lane, or on a GPU a work-item, takes one matrix of the batch.
// That suits a depthwise convolution, whose batch is the channels.
//
// A is dense along the batch. So is B, unless the variant's B_IS_SHARED says that there is only
// one. The variant's LANE_COLUMNS is n. A work-item takes ROWS rows, which share each load of B.
#define ROWS LANE_ROWS(LANE_COLUMNS)

#if INDIRECT
#define ROW_OFFSET(i) DATA(a_rows)[i]
#define COLUMN_OFFSET(k) DATA(a_columns)[k]
#else
#define ROW_OFFSET(i) ((i)*args.a_strides.row)
#define COLUMN_OFFSET(k) ((k)*args.a_strides.column)
#endif

#define FOR_EACH_OUTPUT(r, j)                                                                      \
    UNROLL                                                                                         \
    for (int r = 0; r < ROWS; r++)                                                                 \
        UNROLL                                                                                     \
    for (int j = 0; j < LANE_COLUMNS; j++)

// Adds one block of k to `sums`, for `count` matrices.
#define ADD_CHAINS(count)                                                                          \
    NO_UNROLL                                                                                      \
    for (long k = start; k < block_end; k++) {                                                     \
        global const real *column = a + COLUMN_OFFSET(k);                                          \
        vreal factors[LANE_COLUMNS];                                                               \
        UNROLL                                                                                     \
        for (int j = 0; j < LANE_COLUMNS; j++)                                                     \
            factors[j] = load_strided_span(b + k * args.b_strides.row + j * args.b_strides.column, \
                                           !B_IS_SHARED, count);                                   \
        FOR_EACH_OUTPUT (r, j)                                                                     \
            sums[r][j] = v_fma(load_span(column + offsets[r], count), factors[j], sums[r][j]);     \
    }

// The grid is [slices * blocks of ROWS rows, batch]. Rows past the last repeat it.
KERNEL matmul_lanes(gemm_args args, TENSOR(c_element, c), TENSOR(const real, a),
                    TENSOR(const real, b), TENSOR(const bias_element, bias),
                    TENSOR(const int, a_rows), TENSOR(const int, a_columns)) {
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, blocks_of(args.m, ROWS));
        long row = at.inner * ROWS, first = at.outer * args.slice_depth,
             end = smaller(first + args.slice_depth, args.k), offsets[ROWS];
        UNROLL
        for (int r = 0; r < ROWS; r++)
            offsets[r] = ROW_OFFSET(smaller(row + r, args.m - 1));
        FOR_EACH_SPAN (batch, mine) {
            global const real *a = DATA(a) + batch, *b = DATA(b) + (B_IS_SHARED ? 0 : batch);
            long count = args.plan.columns - batch;
            vreal totals[ROWS][LANE_COLUMNS], sums[ROWS][LANE_COLUMNS];
            FOR_EACH_OUTPUT (r, j)
                totals[r][j] = V(0.0f);
            IN_ORDER
            for (long start = first; start < end; start += K_BLOCK) {
                long block_end = smaller(start + K_BLOCK, end);
                FOR_EACH_OUTPUT (r, j)
                    sums[r][j] = V(0.0f);
                if (SB_LANES == 1 || count >= SB_LANES) {
                    ADD_CHAINS(SB_LANES)
                } else {
                    ADD_CHAINS(count)
                }
                FOR_EACH_OUTPUT (r, j)
                    totals[r][j] = v_add(totals[r][j], sums[r][j]);
            }
            // The batch stands in for the columns, so that the lanes run along it.
            const epilogue whole = EPILOGUE(batch, at.outer);
            FOR_EACH_OUTPUT (r, j) {
                epilogue e = whole;
                e.c += j * e.column_stride;
                e.bias += j * e.bias_column_stride;
                e.column_stride = args.epilogue.c_strides.batch;
                e.bias_column_stride = args.epilogue.bias_strides.batch;
                if (row + r < args.m)
                    finish_span(&e, row + r, 0, count, totals[r][j]);
            }
        }
    }
}
