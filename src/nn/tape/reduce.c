// Ops along an axis on the tape.
#include "nn/support.h"

#include <samebits/scalar.h>

static sb_tensor without_axis(sb_tensor x, int axis) {
    sb_tensor shape = SB_NONE;
    for (int d = 0; d < x.rank && axis != SB_ALL_AXES; d++)
        if (d != sb_axis_of(x, axis))
            shape.shape[shape.rank++] = x.shape[d];
    return shape;
}

typedef struct sum_rule {
    int axis;
    bool is_mean;
} sum_rule;

static sb_status sum_backward(const sb_tape_step *step) {
    const sum_rule *rule = step->saved;
    sb_tensor dx = step->d_inputs[0], dy = step->d_outputs[0];
    int64_t n =
        rule->axis == SB_ALL_AXES ? sb_element_count(dx) : dx.shape[sb_axis_of(dx, rule->axis)];
    dy = rule->axis == SB_ALL_AXES ? dy : sb_insert_axis(dy, rule->axis);
    if (!rule->is_mean)
        return sb_copy(step->context, dx, dy);
    sb_tensor count = sb_tape_tensor(step->tape, SB_FLOAT32, 0, NULL);
    SB_TRY(sb_fill(sb_tape_context(step->tape), count, sb_scalar_from_int(n)));
    return sb_divide(step->context, dx, dy, count);
}

static sb_node record_sum(sb_tape *tape, sb_node x, sum_rule rule) {
    sb_tensor value = sb_tape_value(tape, x),
              y = sb_tape_like(tape, without_axis(value, rule.axis));
    sb_status status =
        (rule.is_mean ? sb_mean : sb_sum)(sb_tape_context(tape), y, value, rule.axis);
    return sb_tape_record(tape, status, &(sb_tape_entry){sum_backward, {x}, {y}, SB_SAVED(rule)});
}

sb_node sb_tape_sum(sb_tape *tape, sb_node x, int axis) {
    return record_sum(tape, x, (sum_rule){axis, false});
}
sb_node sb_tape_mean(sb_tape *tape, sb_node x, int axis) {
    return record_sum(tape, x, (sum_rule){axis, true});
}

// The second output holds the places.
static sb_status maxout_backward(const sb_tape_step *step) {
    return sb_maxout_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                              step->outputs[1], *(const int *)step->saved);
}

sb_node sb_tape_maxout(sb_tape *tape, sb_node x, int axis) {
    sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, without_axis(value, axis));
    sb_tensor places = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape);
    sb_status status = sb_maxout(sb_tape_context(tape), y, places, value, axis);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){maxout_backward, {x}, {y, places}, SB_SAVED(axis)});
}

static sb_status top_k_backward(const sb_tape_step *step) {
    // Only the places may have been used.
    if (!sb_is_present(step->d_outputs[0]))
        return sb_fill(step->context, step->d_inputs[0], 0);
    return sb_sort_backward(step->context, step->d_inputs[0], step->d_outputs[0], step->outputs[1],
                            *(const int *)step->saved);
}

sb_node sb_tape_top_k(sb_tape *tape, sb_node x, int axis, int64_t k, bool smallest) {
    sb_tensor value = sb_tape_value(tape, x), shape = value;
    if (sb_axis_of(value, axis) >= 0)
        shape.shape[sb_axis_of(value, axis)] = k;
    sb_tensor y = sb_tape_like(tape, shape),
              places = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape);
    sb_status status = sb_top_k(sb_tape_context(tape), y, places, value, axis, smallest);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){top_k_backward, {x}, {y, places}, SB_SAVED(axis)});
}

static sb_status cumulative_sum_backward(const sb_tape_step *step) {
    return sb_cumulative_sum_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                      *(const int *)step->saved);
}

sb_node sb_tape_cumulative_sum(sb_tape *tape, sb_node x, int axis) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_cumulative_sum(sb_tape_context(tape), y, sb_tape_value(tape, x), axis);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){cumulative_sum_backward, {x}, {y}, SB_SAVED(axis)});
}
