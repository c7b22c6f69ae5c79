#include "ops/internal.h"

#define MINUS_ZERO 0x80000000U

void sb_run_elementwise(sb_call *call, const char *kernel, sb_map_operands operands) {
    sb_map(call, (sb_kernel){&sb_program_elementwise, kernel}, operands);
}

// The operands' names, output first.
static const char *const unary[] = {"y", "x", NULL};
static const char *const binary[] = {"y", "a", "b", NULL};
static const char *const ternary[] = {"y", "a", "b", "c", NULL};
static const char *const from_result[] = {"dx", "dy", "y", NULL};

static sb_status apply(sb_context *context, const char *op, const char *kernel,
                       const char *const *names, sb_map_operands operands) {
    sb_call call = sb_call_begin(context, op);
    const sb_tensor *tensors = operands.tensors;
    sb_check(&call, names[0], tensors[0], SB_FLOAT32, SB_OUT);
    for (int t = 1; names[t]; t++) {
        sb_check(&call, names[t], tensors[t], SB_FLOAT32, SB_IN_PLACE);
        sb_check_broadcast(&call, names[t], tensors[t], tensors[0].rank, tensors[0].shape);
    }
    sb_run_elementwise(&call, kernel, operands);
    return sb_call_end(&call);
}

#define TENSORS(...) ((sb_map_operands){.tensors = {__VA_ARGS__}})

sb_status sb_add(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_add", "map_add", binary, TENSORS(y, a, b));
}

sb_status sb_subtract(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_subtract", "map_subtract", binary, TENSORS(y, a, b));
}

sb_status sb_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_multiply", "map_multiply", binary, TENSORS(y, a, b));
}

sb_status sb_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return apply(context, "sb_divide", "map_divide", binary, TENSORS(y, a, b));
}

sb_status sb_fma(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c) {
    return apply(context, "sb_fma", "map_fma", ternary, TENSORS(y, a, b, c));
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
    return apply(context, "sb_abs", "map_abs", unary, TENSORS(y, x));
}

sb_status sb_sqrt(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_sqrt", "map_sqrt", unary, TENSORS(y, x));
}

sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_exp", "map_exp", unary, TENSORS(y, x));
}

sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_log", "map_log", unary, TENSORS(y, x));
}

sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_tanh", "map_tanh", unary, TENSORS(y, x));
}

sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_sigmoid", "map_sigmoid", unary, TENSORS(y, x));
}

sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    return apply(context, "sb_tanh_backward", "map_tanh_backward", from_result, TENSORS(dx, dy, y));
}

sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    return apply(context, "sb_sigmoid_backward", "map_sigmoid_backward", from_result,
                 TENSORS(dx, dy, y));
}
