// Handles the ops along one axis whose result has the shape of their operand: scans and softmax.
#include "torch/handlers/reduce.h"

#include <math.h>

typedef sb_status axis_gradient_op(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                   int axis);

static sb_tensor along(sb_aten_call *call, sb_aten_axis_op *op, sb_dtype dtype, sb_tensor x,
                       int64_t dim) {
    const int axis = sb_aten_axis(call, dim, x.rank);
    const sb_tensor y = sb_aten_new_shaped(call, dtype, x);
    SB_ATEN_RUN(call, op, sb_aten_with_an_axis(y), sb_aten_with_an_axis(x), axis);
    return y;
}

// ---- Scans ----

// The gate has converted x to `dtype`, where that is given. Integers wrap in that type.
static void accumulate(sb_aten_call *call, sb_aten_axis_op *op, sb_tensor x, int64_t dim,
                       sb_dtype dtype) {
    const bool keeps_type = sb_aten_is_float(x.dtype) || (dtype && dtype != SB_BOOL);
    const sb_tensor y = along(call, op, keeps_type ? x.dtype : SB_INT64, x, dim);
    sb_aten_return(call, dtype ? sb_aten_cast(call, y, dtype) : y);
}

SB_ATEN_HANDLER(cumsum, self, dim, dtype) {
    accumulate(call, sb_cumulative_sum, args->self.tensor, args->dim.integer, args->dtype.dtype);
}

SB_ATEN_HANDLER(cumprod, self, dim, dtype) {
    accumulate(call, sb_cumulative_prod, args->self.tensor, args->dim.integer, args->dtype.dtype);
}

SB_ATEN_HANDLER(logcumsumexp, self, dim) {
    const sb_tensor x = args->self.tensor;
    sb_aten_return(call, along(call, sb_cumulative_logsumexp, x.dtype, x, args->dim.integer));
}

// ---- Softmax ----

static void softmax(sb_aten_call *call, sb_aten_axis_op *op, sb_tensor x, int64_t dim,
                    bool half_to_float) {
    const bool widens = half_to_float && sb_aten_is_half(x.dtype);
    sb_aten_return(call, along(call, op, widens ? SB_FLOAT32 : x.dtype, x, dim));
}

SB_ATEN_HANDLER(_softmax, self, dim, half_to_float) {
    softmax(call, sb_softmax, args->self.tensor, args->dim.integer, args->half_to_float.integer);
}

SB_ATEN_HANDLER(_log_softmax, self, dim, half_to_float) {
    softmax(call, sb_log_softmax, args->self.tensor, args->dim.integer,
            args->half_to_float.integer);
}

// Autograd converts the gradient to `input_dtype`.
static void softmax_backward(sb_aten_call *call, axis_gradient_op *op, sb_tensor dy, sb_tensor y,
                             int64_t dim) {
    const int axis = sb_aten_axis(call, dim, dy.rank);
    const sb_tensor dx = sb_aten_new_shaped(call, dy.dtype, dy);
    SB_ATEN_RUN(call, op, sb_aten_with_an_axis(dx), sb_aten_with_an_axis(dy),
                sb_aten_with_an_axis(y), axis);
    sb_aten_return(call, dx);
}

SB_ATEN_HANDLER(_softmax_backward_data, grad_output, output, dim, input_dtype) {
    softmax_backward(call, sb_softmax_backward, args->grad_output.tensor, args->output.tensor,
                     args->dim.integer);
}

SB_ATEN_HANDLER(_log_softmax_backward_data, grad_output, output, dim, input_dtype) {
    softmax_backward(call, sb_log_softmax_backward, args->grad_output.tensor, args->output.tensor,
                     args->dim.integer);
}

// Writes zeros to each line of y along which x has nothing but -infinity.
static void zero_masked_lines(sb_aten_call *call, sb_tensor y, sb_tensor x, int axis) {
    sb_tensor line_shape = x;
    line_shape.shape[axis] = 1;
    const sb_tensor maxima = sb_aten_new_shaped(call, x.dtype, line_shape);
    const sb_tensor is_masked = sb_aten_new_shaped(call, SB_BOOL, line_shape);
    const sb_tensor lowest =
        sb_aten_number(call, x.dtype, &(sb_aten_value){.kind = SB_ATEN_REAL, .real = -INFINITY});
    const sb_tensor zero = sb_aten_number(call, y.dtype, &(sb_aten_value){.kind = SB_ATEN_INTEGER});
    SB_ATEN_RUN(call, sb_max, maxima, x, axis);
    SB_ATEN_RUN(call, sb_equal, is_masked, maxima, lowest);
    SB_ATEN_RUN(call, sb_where, y, is_masked, zero, y);
}

SB_ATEN_HANDLER(_safe_softmax, self, dim, dtype) {
    const sb_tensor x = args->self.tensor;
    const sb_dtype dtype = args->dtype.dtype ? args->dtype.dtype : x.dtype;
    const int axis = sb_aten_axis(call, args->dim.integer, x.rank);
    const sb_tensor y = along(call, sb_softmax, dtype, sb_aten_cast(call, x, dtype), axis);
    if (sb_aten_is_float(x.dtype) && sb_element_count(x) > 0)
        zero_masked_lines(call, sb_aten_with_an_axis(y), sb_aten_with_an_axis(x), axis);
    sb_aten_return(call, y);
}
