// The gradients of element-wise ops and of the product, and how the tape records them.
#include "nn/gradients.h"
#include "nn/support.h"

// The shape to which a and b broadcast. Where they do not, the op itself says so.
static sb_tensor common_shape(sb_tensor a, sb_tensor b) {
    sb_tensor longer = a.rank >= b.rank ? a : b, shorter = a.rank >= b.rank ? b : a;
    for (int d = 1; d <= shorter.rank; d++)
        if (longer.shape[longer.rank - d] == 1)
            longer.shape[longer.rank - d] = shorter.shape[shorter.rank - d];
    return longer;
}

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

// d_inputs[input] = op(a, b), which has the shape of `wide`, summed along the broadcast axes.
static sb_status contribute(const sb_tape_step *step, int input, sb_tensor wide, sb_binary_op op,
                            sb_tensor a, sb_tensor b) {
    sb_tensor gradient = step->d_inputs[input];
    if (!sb_is_present(gradient))
        return SB_OK;
    if (gradient.rank == wide.rank && sb_element_count(gradient) == sb_element_count(wide) &&
        sb_element_count(wide) > 0)
        return op(step->context, gradient, a, b);
    wide = sb_tape_like(step->tape, wide);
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
    SB_TRY(contribute(step, 0, step->outputs[0], sb_multiply, step->d_outputs[0], step->inputs[1]));
    return contribute(step, 1, step->outputs[0], sb_multiply, step->d_outputs[0], step->inputs[0]);
}

sb_status sb_divide_gradients(const sb_tape_step *step) {
    sb_tensor share = sb_tape_like(step->tape, step->outputs[0]);
    SB_TRY(sb_divide(sb_tape_context(step->tape), share, step->d_outputs[0], step->inputs[1]));
    if (sb_is_present(step->d_inputs[0]))
        SB_TRY(unbroadcast(step, step->d_inputs[0], share));
    SB_TRY(contribute(step, 1, share, sb_multiply, share, step->outputs[0]));
    return negate_second_gradient(step);
}

static sb_node record_binary(sb_tape *tape, sb_binary_op op, sb_backward backward, sb_tensor shape,
                             sb_node a, sb_node b) {
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = op(sb_tape_context(tape), y, sb_tape_value(tape, a), sb_tape_value(tape, b));
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){.backward = backward, .inputs = {a, b}, .outputs = {y}});
}

sb_node sb_record_broadcast(sb_tape *tape, sb_binary_op op, sb_backward backward, sb_node a,
                            sb_node b) {
    return record_binary(tape, op, backward,
                         common_shape(sb_tape_value(tape, a), sb_tape_value(tape, b)), a, b);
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

// `batch` with the last sizes but one of `rows` and the last of `columns`.
static sb_tensor matrix_shape(sb_tensor batch, sb_tensor rows, sb_tensor columns) {
    if (rows.rank >= 2 && columns.rank >= 2) {
        batch.shape[batch.rank - 2] = rows.shape[rows.rank - 2];
        batch.shape[batch.rank - 1] = columns.shape[columns.rank - 1];
    }
    return batch;
}

static sb_status matmul_backward(const sb_tape_step *step) {
    sb_tensor a = step->inputs[0], b = step->inputs[1], dy = step->d_outputs[0];
    SB_TRY(contribute(step, 0, matrix_shape(dy, a, a), sb_matmul, dy, sb_transpose(b, -2, -1)));
    return contribute(step, 1, matrix_shape(dy, b, b), sb_matmul, sb_transpose(a, -2, -1), dy);
}

sb_node sb_tape_matmul(sb_tape *tape, sb_node a, sb_node b) {
    sb_tensor left = sb_tape_value(tape, a), right = sb_tape_value(tape, b);
    return record_binary(tape, sb_matmul, matmul_backward,
                         matrix_shape(common_shape(left, right), left, right), a, b);
}

// dx = gradient(dy, y), or gradient(dy, x).
typedef struct unary_rule {
    sb_binary_op gradient;
    bool from_input;
} unary_rule;

static sb_status unary_backward(const sb_tape_step *step) {
    const unary_rule *rule = step->saved;
    return rule->gradient(step->context, step->d_inputs[0], step->d_outputs[0],
                          rule->from_input ? step->inputs[0] : step->outputs[0]);
}

static sb_node record_unary(sb_tape *tape, sb_unary_op op, unary_rule rule, sb_node x) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = op(sb_tape_context(tape), y, sb_tape_value(tape, x));
    return sb_tape_record(tape, status, &(sb_tape_entry){unary_backward, {x}, {y}, SB_SAVED(rule)});
}

sb_node sb_record_from_input(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x) {
    return record_unary(tape, op, (unary_rule){gradient, .from_input = true}, x);
}

sb_node sb_record_from_result(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x) {
    return record_unary(tape, op, (unary_rule){gradient, .from_input = false}, x);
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
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = op(sb_tape_context(tape), y, sb_tape_value(tape, x), scalar);
    return sb_tape_record(tape, status, &(sb_tape_entry){backward, {x}, {y}, SB_SAVED(scalar)});
}

sb_status sb_elu_gradient(const sb_tape_step *step) {
    return sb_elu_backward(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0],
                           *(const float *)step->saved);
}

sb_status sb_scale_gradient(const sb_tape_step *step) {
    return sb_scale(step->context, step->d_inputs[0], step->d_outputs[0],
                    *(const float *)step->saved);
}
