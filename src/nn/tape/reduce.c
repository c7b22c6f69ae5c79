// Reductions and prefix sums on the tape.
#include "nn/tape/record.h"

#include <samebits/scalar.h>

sb_node sb_record_along_axis(sb_tape *tape,
                             sb_status (*op)(sb_context *, sb_tensor, sb_tensor, int),
                             sb_backward backward, sb_tensor shape, sb_node x, int axis) {
    const sb_tensor y = sb_tape_like(tape, shape);
    return SB_RECORD(tape, op(sb_tape_context(tape), y, sb_tape_value(tape, x), axis),
                     .backward = backward, .inputs = {x}, .outputs = {y}, SB_SAVED(axis));
}

// Returns dy with the reduced axis put back, so that it broadcasts to dx.
static sb_tensor dy_with_axis(const sb_tape_step *step) {
    const int axis = sb_saved_axis(step);
    return axis == SB_ALL_AXES ? step->d_outputs[0] : sb_insert_axis(step->d_outputs[0], axis);
}

static sb_status sum_backward(const sb_tape_step *step) {
    return sb_copy(step->context, step->d_inputs[0], dy_with_axis(step));
}

sb_node sb_tape_sum(sb_tape *tape, sb_node x, int axis) {
    const sb_tensor shape = sb_reduction_shape(sb_tape_value(tape, x), axis);
    return sb_record_along_axis(tape, sb_sum, sum_backward, shape, x, axis);
}

static sb_status mean_backward(const sb_tape_step *step) {
    const int axis = sb_saved_axis(step);
    const sb_tensor dx = step->d_inputs[0], count = sb_tape_tensor(step->tape, SB_FLOAT32, 0, NULL);
    const int64_t n = axis == SB_ALL_AXES ? sb_element_count(dx) : dx.shape[sb_axis_of(dx, axis)];
    SB_TRY(sb_fill(sb_tape_context(step->tape), count, sb_scalar_from_int(n)));
    return sb_divide(step->context, dx, dy_with_axis(step), count);
}

sb_node sb_tape_mean(sb_tape *tape, sb_node x, int axis) {
    const sb_tensor shape = sb_reduction_shape(sb_tape_value(tape, x), axis);
    return sb_record_along_axis(tape, sb_mean, mean_backward, shape, x, axis);
}

static sb_status maxout_backward(const sb_tape_step *step) {
    return sb_maxout_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                              step->outputs[1], sb_saved_axis(step));
}

sb_node sb_tape_maxout(sb_tape *tape, sb_node x, int axis) {
    const sb_tensor value = sb_tape_value(tape, x);
    const sb_tensor y = sb_tape_like(tape, sb_reduction_shape(value, axis));
    const sb_tensor indices = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape);
    return SB_RECORD(tape, sb_maxout(sb_tape_context(tape), y, indices, value, axis),
                     .backward = maxout_backward, .inputs = {x}, .outputs = {y, indices},
                     SB_SAVED(axis));
}

static sb_status cumulative_sum_backward(const sb_tape_step *step) {
    return sb_cumulative_sum_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                      sb_saved_axis(step));
}

sb_node sb_tape_cumulative_sum(sb_tape *tape, sb_node x, int axis) {
    return sb_record_along_axis(tape, sb_cumulative_sum, cumulative_sum_backward,
                                sb_tape_value(tape, x), x, axis);
}
