// Handles ReLU and the other activations that are piecewise linear, and their gradients. The
// library's kernels for most of them take no float64, which is a comparison and a selection here.
#include "torch/handlers/elementwise/arithmetic.h"

static sb_tensor compared(sb_aten_call *call, sb_aten_binary_op *comparison, sb_tensor x,
                          const sb_aten_value *bound) {
    const sb_aten_value *const *inputs = SB_ATEN_INPUTS(SB_ATEN_OF_TENSOR(x), bound);
    return sb_aten_binary(call, comparison, sb_aten_promoted(call, NULL, SB_BOOL, inputs));
}

// Writes +0 to y where the mask holds, and x elsewhere.
static void zero_where(sb_aten_call *call, sb_tensor y, sb_tensor mask, sb_tensor x) {
    const sb_tensor zero = sb_aten_number(call, y.dtype, SB_ATEN_OF_REAL(0));
    SB_ATEN_RUN(call, sb_where, y, mask, zero, x);
}

// Writes `passed` to y where x is above zero, and passed * slope elsewhere.
static void leak(sb_aten_call *call, sb_tensor y, sb_tensor passed, sb_tensor x,
                 const sb_aten_value *slope) {
    const sb_tensor is_positive = compared(call, sb_greater, x, SB_ATEN_OF_REAL(0));
    const sb_aten_map product =
        sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(SB_ATEN_OF_TENSOR(passed), slope));
    sb_aten_binary(call, sb_multiply, product);
    SB_ATEN_RUN(call, sb_where, y, is_positive, passed, product.y);
}

SB_ATEN_UNARY_HANDLER(relu, sb_relu)

SB_ATEN_HANDLER(threshold_backward, grad_output, self, threshold) {
    const sb_aten_value *const *inputs = SB_ATEN_INPUTS(&args->grad_output, &args->self);
    if (args->threshold.real == 0 && !sb_aten_is_in_float64(call, inputs)) {
        sb_aten_return(
            call, sb_aten_binary(call, sb_relu_backward, sb_aten_in_floats(call, NULL, inputs)));
        return;
    }
    const sb_tensor dy = args->grad_output.tensor, x = args->self.tensor;
    const sb_tensor form = sb_aten_broadcast_form(call, (sb_aten_map){.a = dy, .b = x});
    const sb_tensor dx = sb_aten_new_shaped(call, dy.dtype, form);
    zero_where(call, dx, compared(call, sb_less_equal, x, &args->threshold), dy);
    sb_aten_return(call, dx);
}

SB_ATEN_HANDLER(hardtanh, self, min_val, max_val) {
    sb_aten_return(call, sb_aten_clamp(call, &args->self, &args->min_val, &args->max_val));
}

SB_ATEN_HANDLER(hardtanh_backward, grad_output, self, min_val, max_val) {
    const sb_aten_map map =
        sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(&args->grad_output, &args->self));
    if (map.y.dtype == SB_FLOAT64) {
        zero_where(call, map.y, compared(call, sb_less_equal, map.b, &args->min_val), map.a);
        zero_where(call, map.y, compared(call, sb_greater_equal, map.b, &args->max_val), map.y);
    } else {
        SB_ATEN_RUN(call, sb_clamp_backward, map.y, map.a, map.b, (float)args->min_val.real,
                    (float)args->max_val.real);
    }
    sb_aten_return(call, map.y);
}

SB_ATEN_HANDLER(leaky_relu, self, negative_slope) {
    const sb_aten_map map = sb_aten_in_floats(call, &args->self, SB_ATEN_INPUTS(&args->self));
    if (map.y.dtype == SB_FLOAT64)
        leak(call, map.y, map.a, map.a, &args->negative_slope);
    else
        SB_ATEN_RUN(call, sb_leaky_relu, map.y, map.a, (float)args->negative_slope.real);
    sb_aten_return(call, map.y);
}

SB_ATEN_HANDLER(leaky_relu_backward, grad_output, self, negative_slope, self_is_result) {
    const double slope = args->negative_slope.real;
    sb_aten_require(call, !args->self_is_result.integer || !(slope < 0), SB_CAUSE_VALUE,
                    "an in-place leaky ReLU with a negative slope has no gradient");
    const sb_aten_map map =
        sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(&args->grad_output, &args->self));
    if (map.y.dtype == SB_FLOAT64)
        leak(call, map.y, map.a, map.b, &args->negative_slope);
    else
        SB_ATEN_RUN(call, sb_leaky_relu_backward, map.y, map.a, map.b, (float)slope);
    sb_aten_return(call, map.y);
}

SB_ATEN_HANDLER(_prelu_kernel, self, weight) {
    const sb_aten_map map =
        sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(&args->self, &args->weight));
    if (map.y.dtype == SB_FLOAT64)
        leak(call, map.y, map.a, map.a, &args->weight);
    else
        sb_aten_binary(call, sb_prelu, map);
    sb_aten_return(call, map.y);
}

// The second result has the terms of the weight's gradient, which autograd sums.
SB_ATEN_HANDLER(_prelu_kernel_backward, grad_output, self, weight) {
    const sb_aten_value *dy = &args->grad_output, *x = &args->self;
    const sb_aten_map dx = sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(dy, x, &args->weight));
    const sb_aten_map terms = sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(dy, x));
    if (dx.y.dtype == SB_FLOAT64) {
        leak(call, dx.y, dx.a, dx.b, &args->weight);
        sb_aten_binary(call, sb_multiply, terms);
        zero_where(call, terms.y, compared(call, sb_greater, terms.b, SB_ATEN_OF_REAL(0)), terms.y);
    } else {
        sb_aten_ternary(call, sb_prelu_backward, dx);
        sb_aten_binary(call, sb_prelu_slope_terms, terms);
    }
    sb_aten_return(call, dx.y);
    sb_aten_return(call, terms.y);
}
