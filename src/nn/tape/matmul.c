// Matrix multiplication and the linear layer on the tape.
#include "nn/tape/record.h"

static sb_status matmul_backward(const sb_tape_step *step) {
    const sb_tensor dy = step->d_outputs[0];
    const sb_tensor a_t = sb_transpose(step->inputs[0], -2, -1),
                    b_t = sb_transpose(step->inputs[1], -2, -1);
    SB_TRY(sb_store_gradient(step, 0, sb_matmul_shape(dy, b_t), sb_matmul, dy, b_t));
    return sb_store_gradient(step, 1, sb_matmul_shape(a_t, dy), sb_matmul, a_t, dy);
}

sb_node sb_tape_matmul(sb_tape *tape, sb_node a, sb_node b) {
    const sb_tensor left = sb_tape_value(tape, a), right = sb_tape_value(tape, b);
    const sb_tensor y = sb_tape_like(tape, sb_matmul_shape(left, right));
    return SB_RECORD(tape, sb_matmul(sb_tape_context(tape), y, left, right),
                     .backward = matmul_backward, .inputs = {a, b}, .outputs = {y});
}

static sb_status linear_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs;
    return sb_linear_backward(step->context, d_in[0], d_in[1], d_in[2], step->d_outputs[0], in[0],
                              in[1]);
}

sb_node sb_tape_linear(sb_tape *tape, sb_node x, sb_node weight, sb_node bias) {
    const sb_tensor value = sb_tape_value(tape, x), w = sb_tape_value(tape, weight);
    const sb_tensor y = sb_tape_like(tape, sb_linear_shape(value, w));
    return SB_RECORD(tape, sb_linear(sb_tape_context(tape), y, value, w, sb_tape_value(tape, bias)),
                     .backward = linear_backward, .inputs = {x, weight, bias}, .outputs = {y});
}
