// Reduces segments whose offsets lie on the device, as a scatter of each row into its segment.
#include "ops/compose.h"
#include "ops/index/offsets.h"

#include <math.h>

// A table has a row for each segment, and one at each end for the rows of x outside them all.
typedef struct segmentation {
    sb_dtype type;     // in which the op computes
    sb_tensor offsets; // int32 [batch, count + 1]
    sb_tensor ids;     // each element's row of a table, in the shape of x
    int64_t batch, count, width;
} segmentation;

static const struct {
    int flag;
    double identity;
} reductions[] = {[SB_SEGMENT_SUM] = {SB_INDEX_ADD, 0},
                  [SB_SEGMENT_MEAN] = {SB_INDEX_ADD, 0},
                  [SB_SEGMENT_PROD] = {SB_INDEX_MULTIPLY, 1},
                  [SB_SEGMENT_MAX] = {SB_INDEX_MAXIMUM, -HUGE_VAL},
                  [SB_SEGMENT_MIN] = {SB_INDEX_MINIMUM, HUGE_VAL}};

static bool check(sb_call *call, sb_tensor y, int y_flags, sb_tensor x, sb_tensor offsets,
                  sb_segment_reduction reduction) {
    sb_check_any_float(call, "x", x, SB_IN, 3, x.shape);
    sb_check_int32_sizes(call, "x", x);
    sb_check_any_float(call, "y", y, y_flags, SB_SHAPE(x.shape[0], y.shape[1], x.shape[2]));
    sb_check_index_list(call, "offsets", offsets, SB_IN, 2);
    if (sb_call_ok(call))
        sb_check_shape(call, "offsets", offsets, SB_SHAPE(x.shape[0], y.shape[1] + 1));
    sb_require(call, (size_t)reduction < SB_COUNT_OF(reductions), "there is no reduction %d",
               (int)reduction);
    return sb_call_ok(call);
}

static segmentation segmentation_of(sb_call *call, sb_dtype type, sb_tensor x, sb_tensor offsets) {
    offsets = sb_offsets_input(call, offsets, x.shape[1]);
    const sb_tensor ids = sb_segment_ids(call, offsets, x.shape[1], 0);
    return (segmentation){.type = type,
                          .offsets = offsets,
                          .ids = sb_broadcast(sb_insert_axis(ids, 2), 3, x.shape),
                          .batch = x.shape[0],
                          .count = offsets.shape[1] - 1,
                          .width = x.shape[2]};
}

static sb_tensor table_of(sb_call *call, const segmentation *s, double value) {
    const sb_tensor table = sb_scratch(call, s->type, SB_SHAPE(s->batch, s->count + 2, s->width));
    SB_STEP(call, sb_fill_float64, table, value);
    return table;
}

// Returns [batch, count, width], in which each segment's rows are combined with `start` in turn.
static sb_tensor combined(sb_call *call, const segmentation *s, sb_tensor x, int flag,
                          double start) {
    const sb_tensor table = table_of(call, s, start);
    SB_STEP(call, sb_scatter_along, table, s->ids, sb_as_type(call, x, s->type), 1, flag);
    return sb_slice(table, 1, 1, s->count);
}

// Gives each row of x its segment's row of `values`, and +0 outside the segments.
static sb_tensor spread(sb_call *call, const segmentation *s, sb_tensor values) {
    const sb_tensor table = table_of(call, s, 0), rows = sb_scratch(call, s->type, 3, s->ids.shape);
    sb_store(call, sb_slice(table, 1, 1, s->count), values);
    SB_STEP(call, sb_gather_along, rows, table, s->ids, 1, 0);
    return rows;
}

// Returns the segments' lengths as floats, [batch, count, 1].
static sb_tensor lengths_of(sb_call *call, const segmentation *s) {
    const sb_tensor lengths = sb_binary(call, sb_subtract, sb_slice(s->offsets, 1, 1, s->count),
                                        sb_slice(s->offsets, 1, 0, s->count));
    return sb_insert_axis(sb_as_type(call, lengths, s->type), 2);
}

sb_status sb_segment_reduce(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor offsets,
                            sb_segment_reduction reduction, const double *initial) {
    sb_call call = sb_call_begin(context, "sb_segment_reduce");
    if (!check(&call, y, SB_OUT, x, offsets, reduction))
        return sb_call_end(&call);
    const segmentation s = segmentation_of(&call, sb_working_type(y), x, offsets);
    const sb_tensor totals = combined(&call, &s, x, reductions[reduction].flag,
                                      initial ? *initial : reductions[reduction].identity);
    if (reduction == SB_SEGMENT_MEAN) {
        const sb_tensor lengths = lengths_of(&call, &s);
        SB_STEP(&call, sb_divide, totals, totals,
                initial ? sb_with_number(&call, sb_maximum, lengths, 1) : lengths);
    }
    sb_store(&call, y, totals);
    return sb_call_end(&call);
}

// Returns where x is NaN, or equals `value`.
static sb_tensor is_nan_or(sb_call *call, sb_tensor x, sb_tensor value) {
    return sb_binary(call, sb_logical_or, sb_compared(call, sb_equal, x, value),
                     sb_compared(call, sb_not_equal, x, x));
}

static sb_tensor extreme_gradient(sb_call *call, const segmentation *s, sb_tensor dy, sb_tensor y,
                                  sb_tensor x) {
    const sb_tensor is_extreme = is_nan_or(call, x, spread(call, s, y));
    const sb_tensor shares =
        sb_binary(call, sb_divide, dy, combined(call, s, is_extreme, SB_INDEX_ADD, 0));
    return sb_chosen_or(call, is_extreme, spread(call, s, shares), 0);
}

// A zero or a NaN cannot be divided out of y. If it is the only one in its segment, it takes the
// product of the other factors. Otherwise those hold another, and their product is y itself.
static sb_tensor product_gradient(sb_call *call, const segmentation *s, sb_tensor dy, sb_tensor y,
                                  sb_tensor x, double initial) {
    const sb_tensor is_special = is_nan_or(call, x, sb_number(call, s->type, 0));
    const sb_tensor ordinary = sb_chosen(call, is_special, sb_number(call, s->type, 1), x);
    const sb_tensor has_one_special =
        sb_compared_with(call, sb_equal, combined(call, s, is_special, SB_INDEX_ADD, 0), 1);
    const sb_tensor others = sb_chosen(call, has_one_special,
                                       combined(call, s, ordinary, SB_INDEX_MULTIPLY, initial), y);
    const sb_tensor quotients =
        sb_binary(call, sb_divide, spread(call, s, sb_binary(call, sb_multiply, dy, y)), ordinary);
    // The rows outside the segments take the first choice too, which is +0 for them.
    const sb_tensor ids = sb_slice(s->ids, 2, 0, sb_smaller(s->width, 1));
    const sb_tensor is_outside =
        sb_binary(call, sb_logical_or, sb_compared_with(call, sb_equal, ids, 0),
                  sb_compared_with(call, sb_greater, ids, (double)s->count));
    return sb_chosen(call, sb_binary(call, sb_logical_or, is_special, is_outside),
                     spread(call, s, sb_binary(call, sb_multiply, dy, others)), quotients);
}

sb_status sb_segment_reduce_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                     sb_tensor x, sb_tensor offsets, sb_segment_reduction reduction,
                                     const double *initial) {
    sb_call call = sb_call_begin(context, "sb_segment_reduce_backward");
    sb_check_any_float(&call, "dx", dx, SB_OUT, 3, x.shape);
    sb_check_any_float(&call, "dy", dy, SB_IN, 3, y.shape);
    if (!check(&call, y, SB_IN, x, offsets, reduction))
        return sb_call_end(&call);
    const segmentation s = segmentation_of(&call, sb_working_type(dx), x, offsets);
    dy = sb_as_type(&call, dy, s.type);
    if (reduction == SB_SEGMENT_MEAN)
        dy = sb_binary(&call, sb_divide, dy, lengths_of(&call, &s));
    if (reduction == SB_SEGMENT_SUM || reduction == SB_SEGMENT_MEAN) {
        sb_store(&call, dx, spread(&call, &s, dy));
        return sb_call_end(&call);
    }
    x = sb_as_type(&call, x, s.type);
    y = sb_as_type(&call, y, s.type);
    sb_store(&call, dx,
             reduction == SB_SEGMENT_PROD
                 ? product_gradient(&call, &s, dy, y, x, initial ? *initial : 1)
                 : extreme_gradient(&call, &s, dy, y, x));
    return sb_call_end(&call);
}
