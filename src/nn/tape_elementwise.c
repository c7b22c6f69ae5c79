// Records each element-wise op on the tape, together with the function that gives its gradient.
#include "nn/gradients.h"

sb_node sb_tape_add(sb_tape *tape, sb_node a, sb_node b) {
    return sb_record_broadcast(tape, sb_add, sb_add_gradients, a, b);
}
sb_node sb_tape_subtract(sb_tape *tape, sb_node a, sb_node b) {
    return sb_record_broadcast(tape, sb_subtract, sb_subtract_gradients, a, b);
}
sb_node sb_tape_multiply(sb_tape *tape, sb_node a, sb_node b) {
    return sb_record_broadcast(tape, sb_multiply, sb_multiply_gradients, a, b);
}
sb_node sb_tape_divide(sb_tape *tape, sb_node a, sb_node b) {
    return sb_record_broadcast(tape, sb_divide, sb_divide_gradients, a, b);
}
sb_node sb_tape_pow(sb_tape *tape, sb_node a, sb_node b) {
    return sb_record_broadcast(tape, sb_pow, sb_pow_gradients, a, b);
}
sb_node sb_tape_scale(sb_tape *tape, sb_node x, float factor) {
    return sb_record_with_scalar(tape, sb_scale, sb_scale_gradient, x, factor);
}
sb_node sb_tape_exp(sb_tape *tape, sb_node x) {
    return sb_record_from_result(tape, sb_exp, sb_multiply, x);
}
sb_node sb_tape_log(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_log, sb_divide, x);
}
sb_node sb_tape_sin(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_sin, sb_sin_gradient, x);
}
sb_node sb_tape_cos(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_cos, sb_cos_gradient, x);
}
sb_node sb_tape_tanh(sb_tape *tape, sb_node x) {
    return sb_record_from_result(tape, sb_tanh, sb_tanh_backward, x);
}
sb_node sb_tape_sigmoid(sb_tape *tape, sb_node x) {
    return sb_record_from_result(tape, sb_sigmoid, sb_sigmoid_backward, x);
}
sb_node sb_tape_relu(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_relu, sb_relu_backward, x);
}
sb_node sb_tape_silu(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_silu, sb_silu_backward, x);
}
sb_node sb_tape_gelu(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_gelu, sb_gelu_backward, x);
}
sb_node sb_tape_gelu_tanh(sb_tape *tape, sb_node x) {
    return sb_record_from_input(tape, sb_gelu_tanh, sb_gelu_tanh_backward, x);
}
sb_node sb_tape_elu(sb_tape *tape, sb_node x, float alpha) {
    return sb_record_with_scalar(tape, sb_elu, sb_elu_gradient, x, alpha);
}
