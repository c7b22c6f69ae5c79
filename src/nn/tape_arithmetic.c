// Element-wise ops and products on the tape.
#include "nn/support.h"

typedef sb_status (*unary_op)(sb_context *, sb_tensor, sb_tensor);
typedef sb_status (*binary_op)(sb_context *, sb_tensor, sb_tensor, sb_tensor);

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
static sb_status contribute(const sb_tape_step *step, int input, sb_tensor wide, binary_op op,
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

static sb_status add_backward(const sb_tape_step *step) {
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

static sb_status subtract_backward(const sb_tape_step *step) {
    SB_TRY(add_backward(step));
    return negate_second_gradient(step);
}

static sb_status multiply_backward(const sb_tape_step *step) {
    SB_TRY(contribute(step, 0, step->outputs[0], sb_multiply, step->d_outputs[0], step->inputs[1]));
    return contribute(step, 1, step->outputs[0], sb_multiply, step->d_outputs[0], step->inputs[0]);
}

static sb_status divide_backward(const sb_tape_step *step) {
    sb_tensor share = sb_tape_like(step->tape, step->outputs[0]);
    SB_TRY(sb_divide(sb_tape_context(step->tape), share, step->d_outputs[0], step->inputs[1]));
    if (sb_is_present(step->d_inputs[0]))
        SB_TRY(unbroadcast(step, step->d_inputs[0], share));
    SB_TRY(contribute(step, 1, share, sb_multiply, share, step->outputs[0]));
    return negate_second_gradient(step);
}

static sb_node record_binary(sb_tape *tape, binary_op op, sb_backward backward, sb_tensor shape,
                             sb_node a, sb_node b) {
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = op(sb_tape_context(tape), y, sb_tape_value(tape, a), sb_tape_value(tape, b));
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){.backward = backward, .inputs = {a, b}, .outputs = {y}});
}

static sb_node record_broadcast(sb_tape *tape, binary_op op, sb_backward backward, sb_node a,
                                sb_node b) {
    return record_binary(tape, op, backward,
                         common_shape(sb_tape_value(tape, a), sb_tape_value(tape, b)), a, b);
}

sb_node sb_tape_add(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_add, add_backward, a, b);
}
sb_node sb_tape_subtract(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_subtract, subtract_backward, a, b);
}
sb_node sb_tape_multiply(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_multiply, multiply_backward, a, b);
}
sb_node sb_tape_divide(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_divide, divide_backward, a, b);
}

static sb_status pow_backward(const sb_tape_step *step) {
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

sb_node sb_tape_pow(sb_tape *tape, sb_node a, sb_node b) {
    return record_broadcast(tape, sb_pow, pow_backward, a, b);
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
    binary_op gradient;
    bool from_input;
} unary_rule;

static sb_status unary_backward(const sb_tape_step *step) {
    const unary_rule *rule = step->saved;
    return rule->gradient(step->context, step->d_inputs[0], step->d_outputs[0],
                          rule->from_input ? step->inputs[0] : step->outputs[0]);
}

static sb_node record_unary(sb_tape *tape, unary_op op, unary_rule rule, sb_node x) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = op(sb_tape_context(tape), y, sb_tape_value(tape, x));
    return sb_tape_record(tape, status, &(sb_tape_entry){unary_backward, {x}, {y}, SB_SAVED(rule)});
}

sb_node sb_tape_exp(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_exp, (unary_rule){sb_multiply, false}, x);
}
sb_node sb_tape_log(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_log, (unary_rule){sb_divide, true}, x);
}
sb_node sb_tape_tanh(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_tanh, (unary_rule){sb_tanh_backward, false}, x);
}
sb_node sb_tape_sigmoid(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_sigmoid, (unary_rule){sb_sigmoid_backward, false}, x);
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

sb_node sb_tape_sin(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_sin, (unary_rule){sin_gradient, true}, x);
}
sb_node sb_tape_cos(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_cos, (unary_rule){cos_gradient, true}, x);
}
sb_node sb_tape_relu(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_relu, (unary_rule){sb_relu_backward, true}, x);
}
sb_node sb_tape_silu(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_silu, (unary_rule){sb_silu_backward, true}, x);
}
sb_node sb_tape_gelu(sb_tape *tape, sb_node x) {
    return record_unary(tape, sb_gelu, (unary_rule){sb_gelu_backward, true}, x);
}

static sb_status elu_backward(const sb_tape_step *step) {
    return sb_elu_backward(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0],
                           *(const float *)step->saved);
}

sb_node sb_tape_elu(sb_tape *tape, sb_node x, float alpha) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_elu(sb_tape_context(tape), y, sb_tape_value(tape, x), alpha);
    return sb_tape_record(tape, status, &(sb_tape_entry){elu_backward, {x}, {y}, SB_SAVED(alpha)});
}

static sb_status scale_backward(const sb_tape_step *step) {
    return sb_scale(step->context, step->d_inputs[0], step->d_outputs[0],
                    *(const float *)step->saved);
}

sb_node sb_tape_scale(sb_tape *tape, sb_node x, float factor) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_scale(sb_tape_context(tape), y, sb_tape_value(tape, x), factor);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){scale_backward, {x}, {y}, SB_SAVED(factor)});
}
