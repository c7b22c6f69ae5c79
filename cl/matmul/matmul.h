// What the kernels of a matrix product share. Their variants have the parameter INDIRECT, which
// makes them read A through tables of offsets, for convolution.
#ifndef SB_CL_PRODUCT_H
#define SB_CL_PRODUCT_H

#include "../args/matmul.h"
#include "../lib/grid.h"

// With jumps there are fewer than 2^31 matrices.
INLINE long jumps_before(long batch, long period) {
    return SB_GPU && period > 0 ? (uint)batch / (uint)period : 0;
}
// The start of an operand, moved by the jumps before that matrix: see batch_jumps.
#define PAST_JUMPS(name, batch)                                                                    \
    (DATA(name) + jumps_before(batch, args.jumps.period) * args.jumps.name)

// One matrix of C, and what turns a finished sum into its element.
typedef struct {
    global c_element *c;
    global const bias_element *bias;
    long row_stride, column_stride, bias_row_stride, bias_column_stride;
    real alpha, beta;
    bool add_c, add_bias;
} finish;

INLINE finish finish_of(finish_args how, global c_element *c, global const bias_element *bias,
                        bool has_bias, long batch, long slice) {
    finish f = {.c = c + batch * how.c_strides.batch + slice * how.slice_stride,
                .bias = bias + batch * how.bias_strides.batch,
                .row_stride = how.c_strides.row,
                .column_stride = how.c_strides.column,
                .bias_row_stride = how.bias_strides.row,
                .bias_column_stride = how.bias_strides.column,
                .alpha = how.alpha,
                .beta = how.beta,
                .add_c = how.adds_c,
                .add_bias = has_bias};
    return f;
}
#define FINISH(batch, slice)                                                                       \
    finish_of(args.finish, PAST_JUMPS(c, batch), DATA(bias), PRESENT(bias), batch, slice)

INLINE void finish_span(const finish *f, long i, long j, long count, vreal t) {
    global c_element *c = f->c + i * f->row_stride + j * f->column_stride;
    if (f->add_c)
        t = v_fma((vreal)(f->alpha), t,
                  v_mul((vreal)(f->beta), load_strided_span(c, f->column_stride, count)));
    else
        t = v_mul((vreal)(f->alpha), t);
    if (f->add_bias)
        t = v_add(t, load_strided_span(f->bias + i * f->bias_row_stride + j * f->bias_column_stride,
                                       f->bias_column_stride, count));
    store_strided_span(c, f->column_stride, count, v_canonical(t));
}

// The block of C that a group computes, and its slice of k. Any of the three sizes may be zero or
// less, where the work is skipped.
typedef struct {
    long batch, slice, row, column, k;
    long rows, columns, depth;
} block;

// Groups go through the blocks of one C, then the slices of k, then the batch.
INLINE block my_block(gemm_args args, long rows, long columns, bool skips) {
    const long lead = SB_GPU ? args.lead_depth : 0;
    long down = blocks_of(args.m, rows), across = blocks_of(args.n, columns);
    index_pair group = split_index(group_index(args.plan), down * across);
    index_pair matrix = split_index(group.outer, blocks_of(args.k - lead, args.slice_depth));
    // The longer side moves slowly, so that the smaller operand is the one read again.
    bool tall = args.m > args.n;
    index_pair at = split_index(group.inner, tall ? across : down);
    block mine = {.batch = matrix.outer,
                  .slice = matrix.inner,
                  .row = (tall ? at.outer : at.inner) * rows,
                  .column = (tall ? at.inner : at.outer) * columns,
                  .k = matrix.inner * args.slice_depth + (matrix.inner > 0 ? lead : 0)};
    mine.rows = smaller(rows, (skips ? args.needed.m : args.m) - mine.row);
    mine.columns = smaller(columns, (skips ? args.needed.n : args.n) - mine.column);
    mine.depth = smaller(args.slice_depth + (matrix.inner > 0 ? 0 : lead),
                         (skips ? args.needed.k : args.k) - mine.k);
    return mine;
}

INLINE bool is_skipped(block mine) {
    return (mine.rows <= 0) | (mine.columns <= 0) | (mine.depth <= 0);
}

#endif
