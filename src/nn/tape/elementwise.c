// The element-wise ops on the tape, and their gradients.
#include "nn/tape/record.h"

typedef sb_status (*sb_unary_op)(sb_context *, sb_tensor y, sb_tensor x);
typedef sb_status (*sb_scalar_op)(sb_context *, sb_tensor y, sb_tensor x, float scalar);

// Sums `wide` along each axis that was broadcast, from the first to the last, into `narrow`.
static sb_status unbroadcast(const sb_tape_step *step, sb_tensor narrow, sb_tensor wide) {
    while (narrow.rank < wide.rank)
        narrow = sb_insert_axis(narrow, 0);
    for (int d = 0; d < wide.rank; d++) {
        if (narrow.shape[d] == wide.shape[d])
            continue;
        sb_tensor sums = wide;
        sums.shape[d] = 1;
        sums = sb_tape_like(step->tape, sums);
        SB_TRY(sb_sum(sb_tape_context(step->tape), sums, wide, d));
        wide = sums;
    }
    return sb_copy(step->context, narrow, wide);
}

sb_status sb_store_gradient(const sb_tape_step *step, int input, sb_tensor shape, sb_binary_op op,
                            sb_tensor a, sb_tensor b) {
    sb_tensor gradient = step->d_inputs[input];
    if (!sb_is_present(gradient))
        return SB_OK;
    // Without broadcasting, the op writes the gradient itself.
    if (gradient.rank == shape.rank && sb_element_count(gradient) == sb_element_count(shape) &&
        sb_element_count(shape) > 0)
        return op(step->context, gradient, a, b);
    const sb_tensor wide = sb_tape_like(step->tape, shape);
    SB_TRY(op(sb_tape_context(step->tape), wide, a, b));
    return unbroadcast(step, gradient, wide);
}

static sb_status add_gradients(const sb_tape_step *step) {
    for (int i = 0; i < 2; i++)
        if (sb_is_present(step->d_inputs[i]))
            SB_TRY(unbroadcast(step, step->d_inputs[i], step->d_outputs[0]));
    return SB_OK;
}

static sb_status negate_second_gradient(const sb_tape_step *step) {
    return sb_is_present(step->d_inputs[1])
               ? sb_negate(step->context, step->d_inputs[1], step->d_inputs[1])
               : SB_OK;
}

static sb_status subtract_gradients(const sb_tape_step *step) {
    SB_TRY(add_gradients(step));
    return negate_second_gradient(step);
}

static sb_status multiply_gradients(const sb_tape_step *step) {
    const sb_tensor dy = step->d_outputs[0];
    SB_TRY(sb_store_gradient(step, 0, dy, sb_multiply, dy, step->inputs[1]));
    return sb_store_gradient(step, 1, dy, sb_multiply, dy, step->inputs[0]);
}

// For y = a / b, da = dy / b and db = -(da * y).
static sb_status divide_gradients(const sb_tape_step *step) {
    sb_tensor da = sb_tape_like(step->tape, step->outputs[0]);
    SB_TRY(sb_divide(sb_tape_context(step->tape), da, step->d_outputs[0], step->inputs[1]));
    if (sb_is_present(step->d_inputs[0]))
        SB_TRY(unbroadcast(step, step->d_inputs[0], da));
    SB_TRY(sb_store_gradient(step, 1, da, sb_multiply, da, step->outputs[0]));
    return negate_second_gradient(step);
}

static sb_node record_broadcast(sb_tape *tape, sb_binary_op op, sb_backward backward, sb_node a,
                                sb_node b) {
    const sb_tensor left = sb_tape_value(tape, a), right = sb_tape_value(tape, b);
    const sb_tensor y = sb_tape_like(tape, sb_broadcast_shape(left, right));
    return SB_RECORD(tape, op(sb_tape_context(tape), y, left, right), .backward = backward,
                     .inputs = {a, b}, .outputs = {y});
}

static sb_status pow_gradients(const sb_tape_step *step) {
    sb_tensor wide[2];
    for (int i = 0; i < 2; i++)
        wide[i] =
            sb_is_present(step->d_inputs[i]) ? sb_tape_like(step->tape, step->outputs[0]) : SB_NONE;
    SB_TRY(sb_pow_backward(sb_tape_context(step->tape), wide[0], wide[1], step->d_outputs[0],
                           step->inputs[0], step->inputs[1]));
    for (int i = 0; i < 2; i++)
        if (sb_is_present(wide[i]))
            SB_TRY(unbroadcast(step, step->d_inputs[i], wide[i]));
    return SB_OK;
}

// These two find the gradient's function in step->saved.
static sb_status backward_from_input(const sb_tape_step *step) {
    const sb_binary_op *gradient = step->saved;
    return (*gradient)(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0]);
}

static sb_status backward_from_result(const sb_tape_step *step) {
    const sb_binary_op *gradient = step->saved;
    return (*gradient)(step->context, step->d_inputs[0], step->d_outputs[0], step->outputs[0]);
}

static sb_node record_unary(sb_tape *tape, sb_unary_op op, sb_backward backward,
                            sb_binary_op gradient, sb_node x) {
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    return SB_RECORD(tape, op(sb_tape_context(tape), y, value), .backward = backward, .inputs = {x},
                     .outputs = {y}, SB_SAVED(gradient));
}

static sb_node record_from_input(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x) {
    return record_unary(tape, op, backward_from_input, gradient, x);
}

static sb_node record_from_result(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x) {
    return record_unary(tape, op, backward_from_result, gradient, x);
}

static sb_status sin_gradient(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    SB_TRY(sb_cos(context, dx, x));
    return sb_multiply(context, dx, dy, dx);
}

static sb_status cos_gradient(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    SB_TRY(sb_sin(context, dx, x));
    SB_TRY(sb_negate(context, dx, dx));
    return sb_multiply(context, dx, dy, dx);
}

static sb_node record_with_scalar(sb_tape *tape, sb_scalar_op op, sb_backward backward, sb_node x,
                                  float scalar) {
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    return SB_RECORD(tape, op(sb_tape_context(tape), y, value, scalar), .backward = backward,
                     .inputs = {x}, .outputs = {y}, SB_SAVED(scalar));
}

static sb_status elu_gradient(const sb_tape_step *step) {
    return sb_elu_backward(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0],
                           *(const float *)step->saved);
}

static sb_status scale_gradient(const sb_tape_step *step) {
    return sb_scale(step->context, step->d_inputs[0], step->d_outputs[0],
                    *(const float *)step->saved);
}

// ---- The ops. Each names the function that gives its gradient. ----

sb_node sb_tape_add(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_add, add_gradients, a, b);
}
sb_node sb_tape_subtract(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_subtract, subtract_gradients, a, b);
}
sb_node sb_tape_multiply(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_multiply, multiply_gradients, a, b);
}
sb_node sb_tape_divide(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_divide, divide_gradients, a, b);
}
sb_node sb_tape_pow(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_pow, pow_gradients, a, b);
}
sb_node sb_tape_scale(sb_tape *tape, sb_node x, float factor) {
    return record_with_scalar(tape, sb_scale, scale_gradient, x, factor);
}
sb_node sb_tape_exp(sb_tape *tape, sb_node x) {
    return record_from_result(tape, sb_exp, sb_multiply, x);
}
sb_node sb_tape_log(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_log, sb_divide, x);
}
sb_node sb_tape_sin(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_sin, sin_gradient, x);
}
sb_node sb_tape_cos(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_cos, cos_gradient, x);
}
sb_node sb_tape_tanh(sb_tape *tape, sb_node x) {
    return record_from_result(tape, sb_tanh, sb_tanh_backward, x);
}
sb_node sb_tape_sigmoid(sb_tape *tape, sb_node x) {
    return record_from_result(tape, sb_sigmoid, sb_sigmoid_backward, x);
}
sb_node sb_tape_relu(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_relu, sb_relu_backward, x);
}
sb_node sb_tape_silu(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_silu, sb_silu_backward, x);
}
sb_node sb_tape_gelu(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_gelu, sb_gelu_backward, x);
}
sb_node sb_tape_gelu_tanh(sb_tape *tape, sb_node x) {
    return record_from_input(tape, sb_gelu_tanh, sb_gelu_tanh_backward, x);
}
sb_node sb_tape_elu(sb_tape *tape, sb_node x, float alpha) {
    return record_with_scalar(tape, sb_elu, elu_gradient, x, alpha);
}
