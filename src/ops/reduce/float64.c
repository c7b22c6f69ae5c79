// Reductions, scans and softmax that compute in float64.
#include "ops/reduce/float64.h"
#include "ops/compose.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"
#include "schedule/reduce/reduce_float64.h"

static sb_tensor combined(sb_call *call, uint32_t operation, sb_tensor a, sb_tensor b) {
    const sb_tensor y = sb_scratch(call, SB_FLOAT64, a.rank, a.shape);
    sb_map_float64(call, operation, SB_TENSORS(y, a, b));
    return y;
}

static sb_tensor as_lines(sb_call *call, sb_tensor x, sb_reduction shape) {
    return sb_reshape(sb_dense_input(call, x), SB_SHAPE(shape.outer, shape.n, shape.inner));
}

// These take [outer, n, inner], and give [outer, 1, inner].

static sb_tensor sum_of(sb_call *call, sb_tensor x) {
    return sb_run_tree(call, x, (sb_reduction){x.shape[0], x.shape[1], x.shape[2]}, F64_ADD);
}

static sb_tensor dot_of(sb_call *call, sb_tensor a, sb_tensor b) {
    return sum_of(call, combined(call, F64_MULTIPLY, a, b));
}

static sb_tensor mean_of(sb_call *call, sb_tensor x) {
    return combined(call, F64_DIVIDE, sum_of(call, x), sb_float64_constant(call, x.shape[1]));
}

static sb_tensor reduced(sb_call *call, sb_reduction_kind kind, sb_tensor a, sb_tensor b,
                         int64_t correction) {
    switch (kind) {
    case SB_REDUCE_SUM:
        return sum_of(call, a);
    case SB_REDUCE_MEAN:
        return mean_of(call, a);
    case SB_REDUCE_DOT:
        return dot_of(call, a, b);
    case SB_REDUCE_NORM:
        return combined(call, F64_SQRT, dot_of(call, a, a), SB_NONE);
    case SB_REDUCE_VARIANCE: {
        const sb_tensor deviations = combined(call, F64_SUBTRACT, a, mean_of(call, a));
        return combined(call, F64_DIVIDE, dot_of(call, deviations, deviations),
                        sb_float64_constant(call, sb_larger(a.shape[1] - correction, 0)));
    }
    default:
        return sb_run_tree(call, a, (sb_reduction){a.shape[0], a.shape[1], a.shape[2]},
                           F64_MULTIPLY);
    }
}

sb_status sb_float64_reduce_op(sb_context *context, const char *op, sb_reduction_kind kind,
                               const sb_map_operands *operands, int axis, int64_t correction) {
    sb_call call = sb_call_begin(context, op);
    const sb_tensor y = operands->tensors[0], a = operands->tensors[1], b = operands->tensors[2];
    const char *name = kind == SB_REDUCE_DOT ? "a" : "x";
    sb_check_kind(&call, name, a, TYPE_KIND_FLOAT, SB_IN);
    sb_check(&call, "y", y, a.dtype, SB_OUT);
    sb_check(&call, "b", b, a.dtype, kind == SB_REDUCE_DOT ? SB_IN : SB_OPTIONAL);
    sb_check_shape(&call, "b", b, a.rank, a.shape);
    sb_require(&call, correction >= 0, "the correction must not be negative");
    const sb_reduction shape = sb_check_reduction(&call, y, a, name, axis);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor result = reduced(&call, kind, as_lines(&call, a, shape),
                                     sb_is_present(b) ? as_lines(&call, b, shape) : b, correction);
    sb_run_float_cast(&call, y, sb_reshape(result, y.rank, y.shape));
    return sb_call_end(&call);
}

// Checks operands of one shape and type, and returns their lines along the axis.
static sb_reduction check_lines(sb_call *call, const char *y_name, sb_tensor y, const char *x_name,
                                sb_tensor x, int flags, int axis) {
    sb_check_kind(call, x_name, x, TYPE_KIND_FLOAT, flags);
    sb_check(call, y_name, y, x.dtype, SB_OUT);
    sb_check_shape(call, y_name, y, x.rank, x.shape);
    return sb_check_reduction(call, SB_NONE, x, x_name, sb_check_axis(call, x_name, x, axis));
}

sb_status sb_float64_scan_op(sb_context *context, const char *op, uint32_t operation, sb_tensor y,
                             sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, op);
    const sb_reduction shape = check_lines(&call, "y", y, "x", x, SB_IN, axis);
    const sb_tensor result = sb_dense_output(&call, y);
    sb_run_tree_scan(&call, result, sb_dense_input(&call, x), shape, operation);
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

sb_status sb_cumulative_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sb_float64_scan_op(context, "sb_cumulative_logsumexp", F64_LOGADDEXP, y, x, axis);
}

sb_status sb_float64_softmax_op(sb_context *context, bool logarithm, sb_tensor y, sb_tensor x,
                                int axis) {
    sb_call call = sb_call_begin(context, logarithm ? "sb_log_softmax" : "sb_softmax");
    const sb_reduction shape = check_lines(&call, "y", y, "x", x, SB_IN_PLACE, axis);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    x = as_lines(&call, x, shape);
    const sb_tensor tops = sb_scratch(&call, SB_FLOAT64, SB_SHAPE(shape.outer, 1, shape.inner));
    sb_run_typed_reduce(&call, tops, SB_NONE, x, shape, REDUCE_MAXIMUM);
    x = combined(&call, F64_SUBTRACT, x, tops);
    const sb_tensor terms = combined(&call, F64_EXP, x, SB_NONE), totals = sum_of(&call, terms);
    if (logarithm) {
        x = combined(&call, F64_SUBTRACT, x, combined(&call, F64_LOG, totals, SB_NONE));
    } else {
        sb_map_float64(&call, F64_DIVIDE,
                       SB_TENSORS(totals, sb_float64_constant(&call, 1), totals));
        x = combined(&call, F64_MULTIPLY, terms, totals);
    }
    sb_run_copy(&call, y, sb_reshape(x, y.rank, y.shape));
    return sb_call_end(&call);
}

sb_status sb_float64_softmax_backward_op(sb_context *context, bool logarithm, sb_tensor dx,
                                         sb_tensor dy, sb_tensor y, int axis) {
    sb_call call =
        sb_call_begin(context, logarithm ? "sb_log_softmax_backward" : "sb_softmax_backward");
    const sb_reduction shape = check_lines(&call, "dx", dx, "y", y, SB_IN, axis);
    sb_check(&call, "dy", dy, y.dtype, SB_IN_PLACE);
    sb_check_shape(&call, "dy", dy, y.rank, y.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    dy = as_lines(&call, dy, shape);
    y = as_lines(&call, y, shape);
    const sb_tensor result = sb_scratch(&call, SB_FLOAT64, 3, y.shape);
    if (logarithm)
        sb_map_float64(&call, F64_FMA,
                       SB_TENSORS(result, combined(&call, F64_EXP, y, SB_NONE),
                                  combined(&call, F64_NEGATE, sum_of(&call, dy), SB_NONE), dy));
    else
        sb_map_float64(
            &call, F64_MULTIPLY,
            SB_TENSORS(result, y, combined(&call, F64_SUBTRACT, dy, dot_of(&call, y, dy))));
    sb_run_copy(&call, dx, sb_reshape(result, dx.rank, dx.shape));
    return sb_call_end(&call);
}
