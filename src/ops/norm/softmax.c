// Softmax, log-softmax and logsumexp along an axis, for all float types.
#include "ops/norm/softmax.h"
#include "ops/compose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/statistics.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"
#include "schedule/reduce/rows.h"

#include <math.h>
#include <samebits/statistics.h>

sb_row_statistics sb_run_exponentials(sb_call *call, sb_tensor y, sb_tensor x,
                                      sb_empty_rows empty_rows) {
    const sb_reduction shape = {x.shape[0], x.shape[1], x.shape[2]};
    sb_row_statistics s = {.maxima = sb_per_row(call, shape), .totals = sb_per_row(call, shape)};
    sb_run_extreme(call, s.maxima, SB_NONE, x, shape, REDUCE_MAXIMUM);
    // The lowest finite number in place of a maximum of -infinity makes each exponential 0.
    if (empty_rows == SB_EMPTY_ROWS_ZERO)
        sb_map(call, SB_MAP(map_maximum),
               SB_TENSORS(s.maxima, s.maxima, sb_constant(call, SB_MINUS_INFINITY - 1)));
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(y, x, s.maxima));
    sb_map(call, SB_MAP(map_exp), SB_TENSORS(y, y));
    sb_run_sum(call, s.totals, y, SB_NONE, shape);
    return s;
}

void sb_run_softmax_in_steps(sb_call *call, sb_tensor y, sb_tensor x, sb_empty_rows empty_rows) {
    sb_tensor terms = sb_float32_output(call, y);
    sb_tensor inverse = sb_run_exponentials(call, terms, x, empty_rows).totals;
    // Only an empty row has a total below 1.
    sb_map(call, SB_MAP(map_maximum),
           SB_TENSORS(inverse, inverse, sb_constant(call, sb_float_bits(1))));
    sb_run_reciprocal(call, inverse, inverse);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(y, terms, inverse));
}

static void log_softmax_in_steps(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_tensor terms = sb_scratch(call, SB_FLOAT32, 3, x.shape);
    sb_row_statistics s = sb_run_exponentials(call, terms, x, SB_EMPTY_ROWS_NAN);
    sb_map(call, SB_MAP(map_log), SB_TENSORS(s.totals, s.totals));
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(terms, x, s.maxima));
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(y, terms, s.totals));
}

void sb_run_softmax_backward_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                      sb_softmax_kind kind) {
    const sb_reduction shape = {y.shape[0], y.shape[1], y.shape[2]};
    sb_tensor totals = sb_per_row(call, shape);
    sb_run_sum(call, totals, dy, kind == SB_LOG_SOFTMAX ? SB_NONE : y, shape);
    sb_map(call,
           kind == SB_LOG_SOFTMAX ? SB_MAP(map_log_softmax_backward) : SB_MAP(map_softmax_backward),
           SB_TENSORS(dx, dy, y, totals));
}

static void softmax_in_float64(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                               sb_softmax_kind kind) {
    const sb_tensor maxima = sb_scratch(call, SB_FLOAT64, SB_SHAPE(shape.outer, 1, shape.inner));
    sb_run_typed_reduce(call, maxima, SB_NONE, x, shape, REDUCE_MAXIMUM);
    const sb_tensor shifted = sb_float64_apply(call, F64_SUBTRACT, x, maxima);
    const sb_tensor terms = sb_float64_apply(call, F64_EXP, shifted, SB_NONE);
    const sb_tensor totals = sb_float64_sum(call, terms, SB_NONE);
    if (kind == SB_LOG_SOFTMAX) {
        sb_map_float64(call, F64_LOG, SB_TENSORS(totals, totals));
        sb_map_float64(call, F64_SUBTRACT, SB_TENSORS(y, shifted, totals));
    } else {
        sb_map_float64(call, F64_DIVIDE, SB_TENSORS(totals, sb_float64_constant(call, 1), totals));
        sb_map_float64(call, F64_MULTIPLY, SB_TENSORS(y, terms, totals));
    }
}

static void backward_in_float64(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                sb_softmax_kind kind) {
    const sb_tensor totals = sb_float64_sum(call, dy, kind == SB_LOG_SOFTMAX ? SB_NONE : y);
    if (kind == SB_LOG_SOFTMAX) {
        const sb_tensor probabilities = sb_float64_apply(call, F64_EXP, y, SB_NONE);
        sb_map_float64(call, F64_NEGATE, SB_TENSORS(totals, totals));
        sb_map_float64(call, F64_FMA, SB_TENSORS(dx, probabilities, totals, dy));
    } else {
        const sb_tensor differences = sb_float64_apply(call, F64_SUBTRACT, dy, totals);
        sb_map_float64(call, F64_MULTIPLY, SB_TENSORS(dx, y, differences));
    }
}

// Makes x, and dy if it is given, dense [outer, n, inner], and returns those sizes. If x is not
// dense, all operands first have the axis swapped with the last, which often spares a copy.
static sb_reduction make_rows(sb_call *call, sb_tensor *output, sb_tensor *x, sb_tensor *dy,
                              int axis) {
    const int swapped = sb_is_dense(*x) ? axis : x->rank - 1;
    *output = sb_transpose(*output, axis, swapped);
    const sb_reduction shape = sb_check_reduction(call, SB_NONE, *output, "x", swapped);
    *x = sb_reshape(sb_dense_input(call, sb_transpose(*x, axis, swapped)),
                    SB_SHAPE(shape.outer, shape.n, shape.inner));
    if (dy)
        *dy = sb_reshape(sb_dense_input(call, sb_transpose(*dy, axis, swapped)), 3, x->shape);
    return shape;
}

static sb_status forward(sb_context *context, sb_softmax_kind kind, sb_tensor y, sb_tensor x,
                         int axis) {
    const bool is_log = kind == SB_LOG_SOFTMAX;
    const sb_dtype dtype = sb_working_type(x);
    sb_call call = sb_call_begin_with_halves(context, is_log ? "sb_log_softmax" : "sb_softmax");
    sb_check(&call, "y", y, dtype, SB_OUT);
    sb_check(&call, "x", x, dtype, SB_IN_PLACE);
    sb_check_shape(&call, "y", y, x.rank, x.shape);
    axis = sb_check_axis(&call, "x", x, axis);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const sb_reduction shape = make_rows(&call, &y, &x, NULL, axis);
    const sb_tensor dense = sb_dense_output(&call, y), result = sb_reshape(dense, 3, x.shape);
    const sb_task task = {{is_log ? SB_KERNEL(log_softmax_rows) : SB_KERNEL(softmax_rows)},
                          .args = &(const softmax_args){.y = {&result}, .x = {&x}}};
    if (dtype == SB_FLOAT64) {
        softmax_in_float64(&call, result, x, shape, kind);
    } else if (!sb_launch_rows(&call, task, (sb_rows){.shape = shape})) {
        if (is_log)
            log_softmax_in_steps(&call, result, x);
        else
            sb_run_softmax_in_steps(&call, result, x, SB_EMPTY_ROWS_NAN);
    }
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

static sb_status backward(sb_context *context, sb_softmax_kind kind, sb_tensor dx, sb_tensor dy,
                          sb_tensor y, int axis) {
    const bool is_log = kind == SB_LOG_SOFTMAX;
    const sb_dtype dtype = sb_working_type(y);
    sb_call call = sb_call_begin_with_halves(context, is_log ? "sb_log_softmax_backward"
                                                             : "sb_softmax_backward");
    sb_check(&call, "dx", dx, dtype, SB_OUT);
    sb_check(&call, "dy", dy, dtype, SB_IN_PLACE);
    sb_check(&call, "y", y, dtype, SB_IN);
    sb_check_shape(&call, "dx", dx, y.rank, y.shape);
    sb_check_shape(&call, "dy", dy, y.rank, y.shape);
    axis = sb_check_axis(&call, "y", y, axis);
    if (!sb_call_ok(&call) || sb_element_count(y) == 0)
        return sb_call_end(&call);
    const sb_reduction shape = make_rows(&call, &dx, &y, &dy, axis);
    const sb_tensor dense = sb_dense_output(&call, dx), result = sb_reshape(dense, 3, y.shape);
    const sb_task task = SB_TASK(softmax_rows_backward, .dx = {&result}, .dy = {&dy}, .y = {&y});
    if (dtype == SB_FLOAT64)
        backward_in_float64(&call, result, dy, y, kind);
    else if (!sb_launch_rows(&call, sb_with_define(task, "LOGARITHM", is_log),
                             (sb_rows){.shape = shape}))
        sb_run_softmax_backward_in_steps(&call, result, dy, y, kind);
    sb_commit_output(&call, dx, dense);
    return sb_call_end(&call);
}

sb_status sb_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return forward(context, SB_PLAIN_SOFTMAX, y, x, axis);
}

sb_status sb_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                              int axis) {
    return backward(context, SB_PLAIN_SOFTMAX, dx, dy, y, axis);
}

sb_status sb_log_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return forward(context, SB_LOG_SOFTMAX, y, x, axis);
}

sb_status sb_log_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                  int axis) {
    return backward(context, SB_LOG_SOFTMAX, dx, dy, y, axis);
}

// Where the maximum of a row is infinite or NaN, it is itself the result.
static sb_tensor logsumexp_in_steps(sb_call *call, sb_tensor x) {
    const sb_tensor maxima = sb_reduced(call, sb_max, x, 1);
    const sb_tensor terms = sb_binary(call, sb_subtract, x, maxima);
    SB_STEP(call, sb_exp, terms, terms);
    const sb_tensor y =
        sb_binary(call, sb_add, sb_unary(call, sb_log, sb_reduced(call, sb_sum, terms, 1)), maxima);
    return sb_chosen(
        call, sb_compared_with(call, sb_less, sb_unary(call, sb_abs, maxima), HUGE_VAL), y, maxima);
}

sb_status sb_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, "sb_logsumexp");
    x = sb_check_lines(&call, "y", y, x, axis);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0) {
        SB_STEP(&call, sb_fill_float64, y, -HUGE_VAL);
        return sb_call_end(&call);
    }
    const sb_reduction shape = {x.shape[0], x.shape[1], x.shape[2]};
    sb_tensor result = sb_per_row(&call, shape);
    const sb_task task = {{SB_KERNEL(logsumexp_rows)},
                          .args = &(const softmax_args){.y = {&result}, .x = {&x}}};
    if (x.dtype == SB_FLOAT64 || !sb_launch_rows(&call, task, (sb_rows){.shape = shape}))
        result = logsumexp_in_steps(&call, x);
    sb_store(&call, y, sb_reshape(result, y.rank, y.shape));
    return sb_call_end(&call);
}
