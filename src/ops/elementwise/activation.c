// Activations and their gradients.
#include "ops/elementwise/map.h"

sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_tanh), .float64 = F64_TANH);
}
sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    return SB_MAP_OP(context, (dx, dy, y), .float32 = SB_MAP(map_tanh_backward),
                     .float64 = F64_TANH_BACKWARD);
}

sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_sigmoid), .float64 = F64_SIGMOID);
}
sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    return SB_MAP_OP(context, (dx, dy, y), .float32 = SB_MAP(map_sigmoid_backward),
                     .float64 = F64_SIGMOID_BACKWARD);
}

sb_status sb_log_sigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_log_sigmoid));
}
sb_status sb_log_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x), .float32 = SB_MAP_WITH(map_gate, .value = -1));
}

sb_status sb_logit(sb_context *context, sb_tensor y, sb_tensor x, float low, float high) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP_WITH(map_logit, .low = low, .high = high));
}
sb_status sb_logit_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x, float low,
                            float high, float outside) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 = SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_LOGIT,
                                            .low = low, .high = high, .value = outside));
}

sb_status sb_glu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor gate) {
    return SB_MAP_OP(context, (y, x, gate), .float32 = SB_MAP_WITH(map_gate, .value = 1));
}
sb_status sb_glu_gate_backward(sb_context *context, sb_tensor d_gate, sb_tensor dy, sb_tensor x,
                               sb_tensor gate) {
    return SB_MAP_OP(context, (d_gate, dy, x, gate), .float32 = SB_MAP(map_gate_backward));
}

sb_status sb_relu(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_relu), .float64 = F64_RELU);
}
sb_status sb_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x), .float32 = SB_MAP(map_relu_backward));
}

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

sb_status sb_silu(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_silu));
}
sb_status sb_silu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x), .float32 = SB_MAP(map_silu_backward));
}

sb_status sb_gelu(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_gelu));
}
sb_status sb_gelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x), .float32 = SB_MAP(map_gelu_backward));
}

sb_status sb_gelu_tanh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_gelu_tanh));
}
sb_status sb_gelu_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x), .float32 = SB_MAP(map_gelu_tanh_backward));
}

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

sb_status sb_mish(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_mish));
}
sb_status sb_mish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x), .float32 = SB_MAP(map_mish_backward));
}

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

sb_status sb_hardsigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x),
                     .float32 = SB_MAP_WITH(map_piecewise, .operation = PIECEWISE_HARDSIGMOID));
}
sb_status sb_hardsigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 =
                         SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_HARDSIGMOID));
}

sb_status sb_hardswish(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x),
                     .float32 = SB_MAP_WITH(map_piecewise, .operation = PIECEWISE_HARDSWISH));
}
sb_status sb_hardswish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (dx, dy, x),
                     .float32 =
                         SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_HARDSWISH));
}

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

sb_status sb_prelu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor slope) {
    return SB_MAP_OP(context, (y, x, slope), .float32 = SB_MAP(map_prelu));
}
sb_status sb_prelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                            sb_tensor slope) {
    return SB_MAP_OP(context, (dx, dy, x, slope), .float32 = SB_MAP(map_prelu_backward));
}
sb_status sb_prelu_slope_terms(sb_context *context, sb_tensor terms, sb_tensor dy, sb_tensor x) {
    return SB_MAP_OP(context, (terms, dy, x),
                     .float32 =
                         SB_MAP_WITH(map_piecewise_backward, .operation = PIECEWISE_PRELU_SLOPE));
}
