// The parts that all matmul kernels share: which block of C a group computes, and the epilogue that
// stores it.
#pragma once

#include "../args/matmul.h"
#include "../lib/grid.h"

// A launch with jumps has fewer than 2^31 matrices, so the division has 32 bits.
INLINE long jumps_before(long batch, int period) {
    return SB_GPU && period > 0 ? (uint)batch / (uint)period : 0;
}
#define JUMPED(name, batch, i) (jumps_before(batch, args.jumps.periods[i]) * args.jumps.name[i])

// Gives the start of an operand, moved by the jumps before that matrix: see batch_jumps. Further
// jumps cost a tile registers, so only a variant with MANY_JUMPS takes more than one.
#ifdef MANY_JUMPS
#define PAST_JUMPS(name, batch)                                                                    \
    (DATA(name) + JUMPED(name, batch, 0) + JUMPED(name, batch, 1) + JUMPED(name, batch, 2) +       \
     JUMPED(name, batch, 3) + JUMPED(name, batch, 4))
#else
#define PAST_JUMPS(name, batch) (DATA(name) + JUMPED(name, batch, 0))
#endif

// Holds one matrix of C and the terms of alpha t + beta C + bias, where t is a finished sum.
typedef struct {
    global c_element *c;
    global const bias_element *bias;
    long row_stride, column_stride, bias_row_stride, bias_column_stride;
    real alpha, beta;
    bool add_c, add_bias;
} epilogue;

INLINE epilogue epilogue_of(epilogue_args args, global c_element *c,
                            global const bias_element *bias, bool has_bias, long batch,
                            long slice) {
    epilogue e = {.c = c + batch * args.c_strides.batch + slice * args.slice_stride,
                  .bias = bias + batch * args.bias_strides.batch,
                  .row_stride = args.c_strides.row,
                  .column_stride = args.c_strides.column,
                  .bias_row_stride = args.bias_strides.row,
                  .bias_column_stride = args.bias_strides.column,
                  .alpha = args.alpha,
                  .beta = args.beta,
                  .add_c = args.adds_c,
                  .add_bias = has_bias};
    return e;
}
#define EPILOGUE(batch, slice)                                                                     \
    epilogue_of(args.epilogue, PAST_JUMPS(c, batch), DATA(bias), PRESENT(bias), batch, slice)

// Applies the epilogue to the sums t, and stores up to `count` of them in row i from column j on.
INLINE void finish_span(const epilogue *e, long i, long j, long count, vreal t) {
    global c_element *c = e->c + i * e->row_stride + j * e->column_stride;
    if (e->add_c)
        t = v_fma((vreal)(e->alpha), t,
                  v_mul((vreal)(e->beta), load_strided_span(c, e->column_stride, count)));
    else
        t = v_mul((vreal)(e->alpha), t);
    if (e->add_bias)
        t = v_add(t, load_strided_span(e->bias + i * e->bias_row_stride + j * e->bias_column_stride,
                                       e->bias_column_stride, count));
    store_strided_span(c, e->column_stride, count, v_canonical(t));
}

// A group computes one block of C over one slice of k. Where that work is skipped, one of the three
// sizes is zero or less.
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
#if SB_GPU
    // A tile's rows lie within one step of the staircase.
    const long step = mine.row / K_BLOCK * K_BLOCK, staircase = skips ? args.staircase : 0;
    mine.columns = staircase == KEYS_ARE_N ? smaller(mine.columns, step + K_BLOCK - mine.column)
                                           : mine.columns;
    mine.depth = staircase == KEYS_ARE_K ? smaller(mine.depth, step + K_BLOCK) : mine.depth;
    mine.k += staircase == KEYS_ARE_M ? step : 0;
    mine.depth -= staircase == KEYS_ARE_M ? step : 0;
#endif
    return mine;
}

INLINE bool is_skipped(block mine) {
    return (mine.rows <= 0) | (mine.columns <= 0) | (mine.depth <= 0);
}
