#include "ops/internal.h"

#include <samebits/scalar.h>

#define MINUS_ZERO 0x80000000U

void sb_run_elementwise(sb_call *call, const char *kernel, sb_map_operands operands) {
    sb_map(call, (sb_kernel){&sb_program_elementwise, kernel}, operands);
}

void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count) {
    sb_run_elementwise(call, "map_divide_by",
                       (sb_map_operands){{y, x}, {sb_float_bits(sb_scalar_from_int(count))}});
}

void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_run_elementwise(call, "map_divide", SB_TENSORS(y, sb_constant(call, sb_float_bits(1)), x));
}

void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift) {
    sb_run_elementwise(call, "map_affine",
                       (sb_map_operands){{y, x}, {sb_float_bits(factor), sb_float_bits(shift)}});
}

static const char *const unary[] = {"y", "x", NULL};
static const char *const binary[] = {"y", "a", "b", NULL};
static const char *const ternary[] = {"y", "a", "b", "c", NULL};
static const char *const from_result[] = {"dx", "dy", "y", NULL};

static sb_status apply(sb_context *context, const char *op, const char *kernel,
                       const char *const *names, sb_map_operands operands) {
    return sb_map_op(context, op, (sb_kernel){&sb_program_elementwise, kernel}, names, operands);
}

sb_status sb_add(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_add", "map_add", binary, SB_TENSORS(y, a, b));
}

sb_status sb_subtract(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_subtract", "map_subtract", binary, SB_TENSORS(y, a, b));
}

sb_status sb_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_multiply", "map_multiply", binary, SB_TENSORS(y, a, b));
}

sb_status sb_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_divide", "map_divide", binary, SB_TENSORS(y, a, b));
}

sb_status sb_fma(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c) {
    return apply(context, "sb_fma", "map_fma", ternary, SB_TENSORS(y, a, b, c));
}

sb_status sb_maximum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_maximum", "map_extreme", binary, (sb_map_operands){{y, a, b}, {0}});
}

sb_status sb_minimum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_minimum", "map_extreme", binary,
                 (sb_map_operands){{y, a, b}, {UINT32_MAX}});
}

sb_status sb_affine(sb_context *context, sb_tensor y, sb_tensor x, float factor, float shift) {
    return apply(context, "sb_affine", "map_affine", unary,
                 (sb_map_operands){{y, x}, {sb_float_bits(factor), sb_float_bits(shift)}});
}

// Adding -0 changes no value, so these two share the kernel of sb_affine.
sb_status sb_scale(sb_context *context, sb_tensor y, sb_tensor x, float factor) {
    return apply(context, "sb_scale", "map_affine", unary,
                 (sb_map_operands){{y, x}, {sb_float_bits(factor), MINUS_ZERO}});
}

sb_status sb_negate(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_negate", "map_affine", unary,
                 (sb_map_operands){{y, x}, {sb_float_bits(-1.0F), MINUS_ZERO}});
}

sb_status sb_abs(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_abs", "map_abs", unary, SB_TENSORS(y, x));
}

sb_status sb_sqrt(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_sqrt", "map_sqrt", unary, SB_TENSORS(y, x));
}

sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_exp", "map_exp", unary, SB_TENSORS(y, x));
}

sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_log", "map_log", unary, SB_TENSORS(y, x));
}

sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_tanh", "map_tanh", unary, SB_TENSORS(y, x));
}

sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_sigmoid", "map_sigmoid", unary, SB_TENSORS(y, x));
}

sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    return apply(context, "sb_tanh_backward", "map_tanh_backward", from_result,
                 SB_TENSORS(dx, dy, y));
}

sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    return apply(context, "sb_sigmoid_backward", "map_sigmoid_backward", from_result,
                 SB_TENSORS(dx, dy, y));
}
