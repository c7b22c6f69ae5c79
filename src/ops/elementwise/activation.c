// Activations and their gradients.
#include "ops/elementwise/map.h"

SB_UNARY_OP(sb_tanh, y, x, .float32 = SB_MAP(map_tanh), .float64 = F64_TANH)
SB_BINARY_OP(sb_tanh_backward, dx, dy, y, .float32 = SB_MAP(map_tanh_backward),
             .float64 = F64_TANH_BACKWARD)

SB_UNARY_OP(sb_sigmoid, y, x, .float32 = SB_MAP(map_sigmoid), .float64 = F64_SIGMOID)
SB_BINARY_OP(sb_sigmoid_backward, dx, dy, y, .float32 = SB_MAP(map_sigmoid_backward),
             .float64 = F64_SIGMOID_BACKWARD)

SB_UNARY_OP(sb_log_sigmoid, y, x, .float32 = SB_MAP(map_log_sigmoid))
SB_BINARY_OP(sb_log_sigmoid_backward, dx, dy, x, .float32 = SB_MAP_WITH(map_gate, .value = -1))

sb_status sb_logit(sb_context *context, sb_tensor y, sb_tensor x, float low, float high) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP_WITH(map_logit, .low = low, .high = high));
}
sb_status sb_logit_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x, float low,
                            float high, float outside) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 = SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_LOGIT,
                                            .low = low, .high = high, .value = outside));
}

SB_BINARY_OP(sb_glu, y, x, gate, .float32 = SB_MAP_WITH(map_gate, .value = 1))
SB_TERNARY_OP(sb_glu_gate_backward, d_gate, dy, x, gate, .float32 = SB_MAP(map_gate_backward))

SB_UNARY_OP(sb_relu, y, x, .float32 = SB_MAP(map_relu), .float64 = F64_RELU)
SB_BINARY_OP(sb_relu_backward, dx, dy, x, .float32 = SB_MAP(map_relu_backward))

sb_status sb_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP_WITH(map_elu, .value = alpha));
}
sb_status sb_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                          float alpha) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 = SB_MAP_WITH(map_elu_backward, .value = alpha));
}

sb_status sb_scaled_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha, float scale,
                        float rate) {
    return SB_MAP_OP(context, (y, x),
                     .float32 =
                         SB_MAP_WITH(map_scaled_elu, .alpha = alpha, .scale = scale, .rate = rate));
}
sb_status sb_scaled_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                 sb_tensor x, float depth, float scale, float rate) {
    return SB_MAP_OP(context, (dx, dy, y, x),
                     .float32 = SB_MAP_WITH(map_scaled_elu_backward, .depth = depth, .scale = scale,
                                            .rate = rate));
}

SB_UNARY_OP(sb_silu, y, x, .float32 = SB_MAP(map_silu))
SB_BINARY_OP(sb_silu_backward, dx, dy, x, .float32 = SB_MAP(map_silu_backward))

SB_UNARY_OP(sb_gelu, y, x, .float32 = SB_MAP(map_gelu))
SB_BINARY_OP(sb_gelu_backward, dx, dy, x, .float32 = SB_MAP(map_gelu_backward))

SB_UNARY_OP(sb_gelu_tanh, y, x, .float32 = SB_MAP(map_gelu_tanh))
SB_BINARY_OP(sb_gelu_tanh_backward, dx, dy, x, .float32 = SB_MAP(map_gelu_tanh_backward))

sb_status sb_softplus(sb_context *context, sb_tensor y, sb_tensor x, float beta, float threshold) {
    return SB_MAP_OP(context, (y, x),
                     .float32 = SB_MAP_WITH(map_softplus, .beta = beta, .threshold = threshold));
}
sb_status sb_softplus_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                               float beta, float threshold) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 =
                         SB_MAP_WITH(map_softplus_backward, .beta = beta, .threshold = threshold));
}

SB_UNARY_OP(sb_mish, y, x, .float32 = SB_MAP(map_mish))
SB_BINARY_OP(sb_mish_backward, dx, dy, x, .float32 = SB_MAP(map_mish_backward))

sb_status sb_leaky_relu(sb_context *context, sb_tensor y, sb_tensor x, float slope) {
    return SB_MAP_OP(
        context, (y, x),
        .float32 = SB_MAP_WITH(map_piecewise, .operation = PIECEWISE_LEAKY_RELU, .value = slope));
}
sb_status sb_leaky_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 float slope) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 = SB_MAP_WITH(map_piecewise_backward,
                                            .operation = PIECEWISE_LEAKY_RELU, .value = slope));
}

SB_UNARY_OP(sb_hardsigmoid, y, x,
            .float32 = SB_MAP_WITH(map_piecewise, .operation = PIECEWISE_HARDSIGMOID))
SB_BINARY_OP(sb_hardsigmoid_backward, dx, dy, x,
             .float32 = SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_HARDSIGMOID))

SB_UNARY_OP(sb_hardswish, y, x,
            .float32 = SB_MAP_WITH(map_piecewise, .operation = PIECEWISE_HARDSWISH))
SB_BINARY_OP(sb_hardswish_backward, dx, dy, x,
             .float32 = SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_HARDSWISH))

sb_status sb_clamp(sb_context *context, sb_tensor y, sb_tensor x, float low, float high) {
    return SB_MAP_OP(context, (y, x),
                     .float32 = SB_MAP_WITH(map_piecewise, .operation = PIECEWISE_CLAMP, .low = low,
                                            .high = high));
}
sb_status sb_clamp_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x, float low,
                            float high) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 = SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_CLAMP,
                                            .low = low, .high = high));
}

SB_BINARY_OP(sb_prelu, y, x, slope, .float32 = SB_MAP(map_prelu))
SB_TERNARY_OP(sb_prelu_backward, dx, dy, x, slope, .float32 = SB_MAP(map_prelu_backward))
SB_BINARY_OP(sb_prelu_slope_terms, terms, dy, x,
             .float32 = SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_PRELU_SLOPE))
