// Rearranging values on the tape. A misused view fails when it is recorded.
#include "nn/support.h"

static sb_status reshape_backward(const sb_tape_step *step) {
    sb_tensor dx = step->d_inputs[0];
    return sb_copy(step->context, dx, sb_reshape(step->d_outputs[0], dx.rank, dx.shape));
}

sb_node sb_tape_reshape(sb_tape *tape, sb_node x, int rank, const int64_t *shape) {
    sb_tensor value = sb_tape_value(tape, x), dense = value;
    sb_status status = SB_OK;
    if (!sb_is_dense(value)) {
        dense = sb_tape_like(tape, value);
        status = sb_copy(sb_tape_context(tape), dense, value);
    }
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){.backward = reshape_backward,
                                           .inputs = {x},
                                           .outputs = {sb_reshape(dense, rank, shape)}});
}

static sb_status transpose_backward(const sb_tape_step *step) {
    const int *axes = step->saved;
    return sb_copy(step->context, step->d_inputs[0],
                   sb_transpose(step->d_outputs[0], axes[0], axes[1]));
}

sb_node sb_tape_transpose(sb_tape *tape, sb_node x, int axis, int other_axis) {
    const int axes[] = {axis, other_axis};
    return sb_tape_record(tape, SB_OK,
                          &(sb_tape_entry){transpose_backward,
                                           {x},
                                           {sb_transpose(sb_tape_value(tape, x), axis, other_axis)},
                                           SB_SAVED(axes)});
}

typedef struct axis_range {
    int axis;
    int64_t start, count;
} axis_range;

static sb_tensor part_of(sb_tensor x, const axis_range *range) {
    return sb_slice(x, range->axis, range->start, range->count);
}

static sb_status slice_backward(const sb_tape_step *step) {
    SB_TRY(sb_fill(step->context, step->d_inputs[0], 0));
    return sb_copy(step->context, part_of(step->d_inputs[0], step->saved), step->d_outputs[0]);
}

sb_node sb_tape_slice(sb_tape *tape, sb_node x, int axis, int64_t start, int64_t count) {
    const axis_range range = {axis, start, count};
    return sb_tape_record(
        tape, SB_OK,
        &(sb_tape_entry){
            slice_backward, {x}, {part_of(sb_tape_value(tape, x), &range)}, SB_SAVED(range)});
}

static sb_status concatenate_backward(const sb_tape_step *step) {
    const axis_range *ranges = step->saved;
    for (int i = 0; i < 2; i++)
        if (sb_is_present(step->d_inputs[i]))
            SB_TRY(
                sb_copy(step->context, step->d_inputs[i], part_of(step->d_outputs[0], &ranges[i])));
    return SB_OK;
}

sb_node sb_tape_concatenate(sb_tape *tape, sb_node a, sb_node b, int axis) {
    sb_tensor first = sb_tape_value(tape, a), second = sb_tape_value(tape, b), shape = first;
    axis = sb_axis_of(first, axis);
    bool fits = axis >= 0 && first.rank == second.rank;
    for (int d = 0; fits && d < first.rank; d++)
        fits = d == axis || first.shape[d] == second.shape[d];
    if (!fits)
        return sb_tape_record(tape,
                              sb_context_fail(sb_tape_context(tape), SB_ERROR_ARGUMENT,
                                              "sb_tape_concatenate: a and b must have the axis, "
                                              "and the same sizes along the others"),
                              NULL);
    const axis_range ranges[] = {{axis, 0, first.shape[axis]},
                                 {axis, first.shape[axis], second.shape[axis]}};
    shape.shape[axis] += second.shape[axis];
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = sb_copy(sb_tape_context(tape), part_of(y, &ranges[0]), first);
    if (status == SB_OK)
        status = sb_copy(sb_tape_context(tape), part_of(y, &ranges[1]), second);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){concatenate_backward, {a, b}, {y}, SB_SAVED(ranges)});
}
