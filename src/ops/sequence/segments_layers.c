// Layers within the segments of a ragged batch: softmax, parametric attention and seq2col.
#include "ops/elementwise/arithmetic.h"
#include "ops/sequence/segments.h"
#include "schedule/grid.h"
#include "schedule/index/embedding.h"
#include "schedule/matmul/matmul.h"
#include "schedule/reduce/reduce.h"

static sb_tensor pooled_like(sb_call *call, sb_dtype dtype, sb_tensor x, const sb_segments *s) {
    return sb_scratch(call, dtype, SB_SHAPE(s->count, x.shape[1]));
}

static void run_softmax(sb_call *call, sb_tensor y, sb_tensor x, const sb_segments *s) {
    sb_tensor pooled = pooled_like(call, SB_FLOAT32, x, s);
    sb_reduce_segments(call, pooled, pooled_like(call, SB_INT32, x, s), sb_dense_input(call, x), s);
    sb_tensor terms = sb_spread(call, pooled, s);
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(terms, x, terms));
    sb_map(call, SB_MAP(map_exp), SB_TENSORS(terms, terms));
    sb_run_segment_sum(call, pooled, terms, s);
    sb_run_reciprocal(call, pooled, pooled);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(y, terms, sb_spread(call, pooled, s)));
}

static void run_softmax_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                 const sb_segments *s) {
    sb_tensor terms = sb_scratch(call, SB_FLOAT32, 2, y.shape),
              row_dots = pooled_like(call, SB_FLOAT32, y, s);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(terms, dy, y));
    sb_run_segment_sum(call, row_dots, terms, s);
    sb_map(call, SB_MAP(map_softmax_backward), SB_TENSORS(dx, dy, y, sb_spread(call, row_dots, s)));
}

sb_status sb_segment_softmax(sb_context *context, sb_tensor y, sb_tensor x,
                             const sb_segments *segments) {
    sb_call call = sb_call_begin(context, "sb_segment_softmax");
    sb_check_ragged(&call, "x", x, SB_IN, segments, false);
    sb_check_floats(&call, "y", y, SB_OUT, x.rank, x.shape);
    if (sb_call_ok(&call))
        run_softmax(&call, y, x, segments);
    return sb_call_end(&call);
}

sb_status sb_segment_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                      const sb_segments *segments) {
    sb_call call = sb_call_begin(context, "sb_segment_softmax_backward");
    sb_check_ragged(&call, "y", y, SB_IN, segments, false);
    sb_check_floats(&call, "dy", dy, SB_IN, y.rank, y.shape);
    sb_check_floats(&call, "dx", dx, SB_OUT, y.rank, y.shape);
    if (sb_call_ok(&call))
        run_softmax_backward(&call, dx, dy, y, segments);
    return sb_call_end(&call);
}

// Returns each row's weight, as scratch [rows, 1].
static sb_tensor attention_weights(sb_call *call, sb_tensor x, sb_tensor query,
                                   const sb_segments *s) {
    sb_tensor weights = sb_scratch(call, SB_FLOAT32, SB_SHAPE(s->rows, 1));
    sb_run_matmul(call, weights, x, sb_insert_axis(query, 1));
    run_softmax(call, weights, weights, s);
    return weights;
}

sb_status sb_parametric_attention(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor query,
                                  const sb_segments *segments) {
    sb_call call = sb_call_begin(context, "sb_parametric_attention");
    sb_check_ragged(&call, "x", x, SB_IN, segments, false);
    sb_check_floats(&call, "query", query, SB_IN, 1, x.shape + 1);
    sb_check_floats(&call, "y", y, SB_OUT, x.rank, x.shape);
    if (sb_call_ok(&call))
        sb_map(&call, SB_MAP(map_multiply),
               SB_TENSORS(y, x, attention_weights(&call, x, query, segments)));
    return sb_call_end(&call);
}

sb_status sb_parametric_attention_backward(sb_context *context, sb_tensor dx, sb_tensor d_query,
                                           sb_tensor dy, sb_tensor x, sb_tensor query,
                                           const sb_segments *segments) {
    sb_call call = sb_call_begin(context, "sb_parametric_attention_backward");
    sb_check_ragged(&call, "x", x, SB_IN, segments, false);
    sb_check_floats(&call, "query", query, SB_IN, 1, x.shape + 1);
    sb_check_floats(&call, "dy", dy, SB_IN, x.rank, x.shape);
    sb_check_floats(&call, "dx", dx, SB_OUT | SB_OPTIONAL, x.rank, x.shape);
    sb_check_floats(&call, "d_query", d_query, SB_OUT | SB_OPTIONAL, 1, x.shape + 1);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor weights = attention_weights(&call, x, query, segments),
              d_scores = sb_scratch(&call, SB_FLOAT32, 2, weights.shape);
    sb_run_sum(&call, d_scores, sb_dense_input(&call, dy), sb_dense_input(&call, x),
               (sb_reduction){x.shape[0], x.shape[1], 1});
    run_softmax_backward(&call, d_scores, d_scores, weights, segments);
    sb_run_matmul(&call, sb_insert_axis(d_query, 0), sb_transpose(d_scores, 0, 1), x);
    sb_map(&call, SB_MAP(map_multiply), SB_TENSORS(dx, dy, weights));
    sb_map(&call, SB_MAP(map_fma), SB_TENSORS(dx, d_scores, query, dx));
    return sb_call_end(&call);
}

static sb_status seq2col(sb_context *context, bool backward, sb_tensor wide, sb_tensor narrow,
                         int window, const sb_segments *segments) {
    sb_call call = sb_call_begin(context, backward ? "sb_seq2col_backward" : "sb_seq2col");
    sb_require(&call, window >= 0 && window <= SB_MAX_WINDOW,
               "the window is %d, and must be from 0 to %d", window, SB_MAX_WINDOW);
    if (!sb_check_ragged(&call, backward ? "dx" : "x", narrow, backward ? SB_OUT : SB_IN, segments,
                         false))
        return sb_call_end(&call);
    int64_t rows = segments->rows, width = narrow.shape[1], slots = 2 * window + 1;
    sb_check_floats(&call, backward ? "dy" : "y", wide, backward ? SB_IN : SB_OUT, 2,
                    sb_seq2col_shape(narrow, window).shape);
    sb_require_cause(&call, SB_CAUSE_SHAPE, rows * slots <= INT32_MAX,
                     "the rows times the window's length pass 2^31 - 1");
    sb_tensor sources = sb_scratch(&call, SB_INT32, SB_SHAPE(rows, slots));
    sb_launch_grid(&call,
                   SB_TASK(find_neighbours, .sources = {&sources}, SB_SEGMENT_TABLES(segments),
                           .backward = backward),
                   (sb_grid){.rows = rows, .columns = slots});
    sb_tensor output = backward ? narrow : wide, dense = sb_dense_output(&call, output);
    if (backward)
        sb_run_gather_add(&call, dense,
                          sb_reshape(sb_dense_input(&call, wide), SB_SHAPE(rows * slots, width)),
                          sources, SB_IGNORE_NOTHING);
    else
        sb_run_gather(&call, dense, sb_dense_input(&call, narrow), sources, SB_IGNORE_NOTHING);
    sb_commit_output(&call, output, dense);
    return sb_call_end(&call);
}

sb_status sb_seq2col(sb_context *context, sb_tensor y, sb_tensor x, int window,
                     const sb_segments *segments) {
    return seq2col(context, false, y, x, window, segments);
}

sb_status sb_seq2col_backward(sb_context *context, sb_tensor dx, sb_tensor dy, int window,
                              const sb_segments *segments) {
    return seq2col(context, true, dy, dx, window, segments);
}
