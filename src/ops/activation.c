#include "ops/internal.h"

static const char *const forward[] = {"y", "x", NULL};
static const char *const backward[] = {"dx", "dy", "x", NULL};

static sb_status apply(sb_context *context, const char *op, const char *kernel,
                       const char *const *names, sb_map_operands operands) {
    return sb_map_op(context, op, (sb_kernel){&sb_program_activation, kernel}, names, operands);
}

sb_status sb_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha) {
    return apply(context, "sb_elu", "map_elu", forward,
                 (sb_map_operands){{y, x}, {sb_float_bits(alpha)}});
}

sb_status sb_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                          float alpha) {
    return apply(context, "sb_elu_backward", "map_elu_backward", backward,
                 (sb_map_operands){{dx, dy, x}, {sb_float_bits(alpha)}});
}

sb_status sb_relu(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_relu", "map_relu", forward, SB_TENSORS(y, x));
}

sb_status sb_silu(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_silu", "map_silu", forward, SB_TENSORS(y, x));
}

sb_status sb_gelu(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_gelu", "map_gelu", forward, SB_TENSORS(y, x));
}

sb_status sb_expm1(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_expm1", "map_expm1", forward, SB_TENSORS(y, x));
}

sb_status sb_erf(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_erf", "map_erf", forward, SB_TENSORS(y, x));
}

sb_status sb_sin(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_sin", "map_sin", forward, SB_TENSORS(y, x));
}

sb_status sb_cos(sb_context *context, sb_tensor y, sb_tensor x) {
    return apply(context, "sb_cos", "map_cos", forward, SB_TENSORS(y, x));
}

sb_status sb_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return apply(context, "sb_relu_backward", "map_relu_backward", backward, SB_TENSORS(dx, dy, x));
}

sb_status sb_silu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return apply(context, "sb_silu_backward", "map_silu_backward", backward, SB_TENSORS(dx, dy, x));
}

sb_status sb_gelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return apply(context, "sb_gelu_backward", "map_gelu_backward", backward, SB_TENSORS(dx, dy, x));
}
