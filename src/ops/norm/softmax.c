// Softmax, log-softmax and logsumexp.
#include "ops/norm/softmax.h"
#include "ops/compose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/reduce/float64.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/statistics.h"
#include "schedule/elementwise/copy.h"
#include "schedule/reduce/reduce.h"
#include "schedule/reduce/rows.h"

#include <math.h>
#include <samebits/statistics.h>

sb_row_statistics sb_run_exponentials(sb_call *call, sb_tensor y, sb_tensor x,
                                      bool allows_empty_rows) {
    const sb_reduction shape = {x.shape[0], x.shape[1], x.shape[2]};
    sb_row_statistics s = {sb_per_row(call, shape), sb_per_row(call, shape)};
    sb_run_extreme(call, s.maxima, SB_NONE, x, shape, false);
    if (allows_empty_rows)
        sb_map(call, SB_MAP(map_maximum),
               SB_TENSORS(s.maxima, s.maxima, sb_constant(call, SB_MINUS_INFINITY - 1)));
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(y, x, s.maxima));
    sb_map(call, SB_MAP(map_exp), SB_TENSORS(y, y));
    sb_run_sum(call, s.totals, y, SB_NONE, shape);
    return s;
}

void sb_run_softmax_in_steps(sb_call *call, sb_tensor y, sb_tensor x, bool allows_empty_rows) {
    sb_tensor terms = sb_float32_output(call, y);
    sb_tensor inverse = sb_run_exponentials(call, terms, x, allows_empty_rows).totals;
    sb_map(call, SB_MAP(map_maximum),
           SB_TENSORS(inverse, inverse, sb_constant(call, sb_float_bits(1))));
    sb_run_reciprocal(call, inverse, inverse);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(y, terms, inverse));
}

static void log_softmax_in_steps(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_tensor terms = sb_scratch(call, SB_FLOAT32, 3, x.shape);
    sb_row_statistics s = sb_run_exponentials(call, terms, x, false);
    sb_map(call, SB_MAP(map_log), SB_TENSORS(s.totals, s.totals));
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(terms, x, s.maxima));
    sb_map(call, SB_MAP(map_subtract), SB_TENSORS(y, terms, s.totals));
}

void sb_run_softmax_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                             sb_tensor row_dots) {
    sb_map(call, SB_MAP(map_softmax_backward), SB_TENSORS(dx, dy, y, row_dots));
}

void sb_run_softmax_backward_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                      bool logarithm) {
    const sb_reduction shape = {y.shape[0], y.shape[1], y.shape[2]};
    sb_tensor totals = sb_per_row(call, shape);
    sb_run_sum(call, totals, dy, logarithm ? SB_NONE : y, shape);
    sb_map(call, logarithm ? SB_MAP(map_log_softmax_backward) : SB_MAP(map_softmax_backward),
           SB_TENSORS(dx, dy, y, totals));
}

// Where the axis lies. Tensors that are dense once it is last are taken that way, without a copy.
typedef struct row_layout {
    int axis, place;
    sb_reduction shape;
} row_layout;

static row_layout layout_of(sb_call *call, sb_tensor x, int axis) {
    int place = sb_is_dense(x) ? axis : x.rank - 1;
    return (row_layout){
        axis, place, sb_check_reduction(call, SB_NONE, sb_transpose(x, axis, place), "x", place)};
}

static sb_tensor as_rows(sb_tensor dense, const row_layout *l) {
    return sb_reshape(dense, SB_SHAPE(l->shape.outer, l->shape.n, l->shape.inner));
}

static sb_tensor rows_input(sb_call *call, sb_tensor x, const row_layout *l) {
    return as_rows(sb_dense_input(call, sb_transpose(x, l->axis, l->place)), l);
}

static sb_status forward(sb_context *context, bool logarithm, sb_tensor y, sb_tensor x, int axis) {
    if (x.dtype == SB_FLOAT64)
        return sb_float64_softmax_op(context, logarithm, y, x, axis);
    sb_call call = sb_call_begin_with_halves(context, logarithm ? "sb_log_softmax" : "sb_softmax");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN_PLACE);
    sb_check_shape(&call, "y", y, x.rank, x.shape);
    axis = sb_check_axis(&call, "x", x, axis);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const row_layout l = layout_of(&call, x, axis);
    y = sb_transpose(y, axis, l.place);
    x = rows_input(&call, x, &l);
    const sb_tensor dense = sb_dense_output(&call, y), result = as_rows(dense, &l);
    const sb_task task = {{logarithm ? SB_KERNEL(log_softmax_rows) : SB_KERNEL(softmax_rows)},
                          .args = &(const softmax_args){.y = {&result}, .x = {&x}}};
    if (!sb_launch_rows(&call, task, (sb_rows){l.shape})) {
        if (logarithm)
            log_softmax_in_steps(&call, result, x);
        else
            sb_run_softmax_in_steps(&call, result, x, false);
    }
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

static sb_status backward(sb_context *context, bool logarithm, sb_tensor dx, sb_tensor dy,
                          sb_tensor y, int axis) {
    if (y.dtype == SB_FLOAT64)
        return sb_float64_softmax_backward_op(context, logarithm, dx, dy, y, axis);
    sb_call call = sb_call_begin_with_halves(context, logarithm ? "sb_log_softmax_backward"
                                                                : "sb_softmax_backward");
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN_PLACE);
    sb_check(&call, "y", y, SB_FLOAT32, SB_IN);
    sb_check_shape(&call, "dx", dx, y.rank, y.shape);
    sb_check_shape(&call, "dy", dy, y.rank, y.shape);
    axis = sb_check_axis(&call, "y", y, axis);
    if (!sb_call_ok(&call) || sb_element_count(y) == 0)
        return sb_call_end(&call);
    const row_layout l = layout_of(&call, y, axis);
    dx = sb_transpose(dx, axis, l.place);
    dy = rows_input(&call, dy, &l);
    y = rows_input(&call, y, &l);
    const sb_tensor dense = sb_dense_output(&call, dx), result = as_rows(dense, &l);
    const sb_task task = SB_TASK(softmax_rows_backward, .dx = {&result}, .dy = {&dy}, .y = {&y});
    if (!sb_launch_rows(&call, sb_with_define(task, "LOGARITHM", logarithm), (sb_rows){l.shape}))
        sb_run_softmax_backward_in_steps(&call, result, dy, y, logarithm);
    sb_commit_output(&call, dx, dense);
    return sb_call_end(&call);
}

sb_status sb_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return forward(context, false, y, x, axis);
}

sb_status sb_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                              int axis) {
    return backward(context, false, dx, dy, y, axis);
}

sb_status sb_log_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return forward(context, true, y, x, axis);
}

sb_status sb_log_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                  int axis) {
    return backward(context, true, dx, dy, y, axis);
}

static sb_tensor logsumexp_in_steps(sb_call *call, sb_tensor x) {
    const sb_tensor tops = sb_reduced(call, sb_max, x, 1);
    const sb_tensor terms = sb_binary(call, sb_subtract, x, tops);
    SB_STEP(call, sb_exp, terms, terms);
    const sb_tensor y =
        sb_binary(call, sb_add, sb_unary(call, sb_log, sb_reduced(call, sb_sum, terms, 1)), tops);
    return sb_chosen(call, sb_compared_with(call, sb_less, sb_unary(call, sb_abs, tops), HUGE_VAL),
                     y, tops);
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
    if (x.dtype == SB_FLOAT64 || !sb_launch_rows(&call, task, (sb_rows){shape}))
        result = logsumexp_in_steps(&call, x);
    sb_store(&call, y, sb_reshape(result, y.rank, y.shape));
    return sb_call_end(&call);
}
