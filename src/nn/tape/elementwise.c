// The gradients of element-wise ops, and how the tape records those ops.
#include "nn/gradients.h"
#include "nn/tape/record.h"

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

sb_status sb_add_gradients(const sb_tape_step *step) {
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

sb_status sb_subtract_gradients(const sb_tape_step *step) {
    SB_TRY(sb_add_gradients(step));
    return negate_second_gradient(step);
}

sb_status sb_multiply_gradients(const sb_tape_step *step) {
    const sb_tensor dy = step->d_outputs[0];
    SB_TRY(sb_store_gradient(step, 0, dy, sb_multiply, dy, step->inputs[1]));
    return sb_store_gradient(step, 1, dy, sb_multiply, dy, step->inputs[0]);
}

// For y = a / b, da = dy / b and db = -(da * y).
sb_status sb_divide_gradients(const sb_tape_step *step) {
    sb_tensor da = sb_tape_like(step->tape, step->outputs[0]);
    SB_TRY(sb_divide(sb_tape_context(step->tape), da, step->d_outputs[0], step->inputs[1]));
    if (sb_is_present(step->d_inputs[0]))
        SB_TRY(unbroadcast(step, step->d_inputs[0], da));
    SB_TRY(sb_store_gradient(step, 1, da, sb_multiply, da, step->outputs[0]));
    return negate_second_gradient(step);
}

sb_node sb_record_broadcast(sb_tape *tape, sb_binary_op op, sb_backward backward, sb_node a,
                            sb_node b) {
    const sb_tensor left = sb_tape_value(tape, a), right = sb_tape_value(tape, b);
    const sb_tensor y = sb_tape_like(tape, sb_broadcast_shape(left, right));
    return SB_RECORD(tape, op(sb_tape_context(tape), y, left, right), .backward = backward,
                     .inputs = {a, b}, .outputs = {y});
}

sb_status sb_pow_gradients(const sb_tape_step *step) {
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

sb_node sb_record_from_input(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x) {
    return record_unary(tape, op, backward_from_input, gradient, x);
}

sb_node sb_record_from_result(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x) {
    return record_unary(tape, op, backward_from_result, gradient, x);
}

sb_status sb_sin_gradient(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    SB_TRY(sb_cos(context, dx, x));
    return sb_multiply(context, dx, dy, dx);
}

sb_status sb_cos_gradient(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    SB_TRY(sb_sin(context, dx, x));
    SB_TRY(sb_negate(context, dx, dx));
    return sb_multiply(context, dx, dy, dx);
}

sb_node sb_record_with_scalar(sb_tape *tape, sb_scalar_op op, sb_backward backward, sb_node x,
                              float scalar) {
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    return SB_RECORD(tape, op(sb_tape_context(tape), y, value, scalar), .backward = backward,
                     .inputs = {x}, .outputs = {y}, SB_SAVED(scalar));
}

sb_status sb_elu_gradient(const sb_tape_step *step) {
    return sb_elu_backward(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0],
                           *(const float *)step->saved);
}

sb_status sb_scale_gradient(const sb_tape_step *step) {
    return sb_scale(step->context, step->d_inputs[0], step->d_outputs[0],
                    *(const float *)step->saved);
}
