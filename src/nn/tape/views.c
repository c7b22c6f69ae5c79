// Views and concatenation on the tape. A misused view fails when it is recorded.
#include "nn/tape/record.h"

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
    return SB_RECORD(tape, status, .backward = reshape_backward, .inputs = {x},
                     .outputs = {sb_reshape(dense, rank, shape)});
}

static sb_status transpose_backward(const sb_tape_step *step) {
    const int *axes = step->saved;
    return sb_copy(step->context, step->d_inputs[0],
                   sb_transpose(step->d_outputs[0], axes[0], axes[1]));
}

sb_node sb_tape_transpose(sb_tape *tape, sb_node x, int axis, int other_axis) {
    const int axes[] = {axis, other_axis};
    const sb_tensor y = sb_transpose(sb_tape_value(tape, x), axis, other_axis);
    return SB_RECORD(tape, SB_OK, .backward = transpose_backward, .inputs = {x}, .outputs = {y},
                     SB_SAVED(axes));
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
    const axis_range range = {.axis = axis, .start = start, .count = count};
    return SB_RECORD(tape, SB_OK, .backward = slice_backward, .inputs = {x},
                     .outputs = {part_of(sb_tape_value(tape, x), &range)}, SB_SAVED(range));
}

static sb_status join_backward(const sb_tape_step *step) {
    const axis_range *ranges = step->saved;
    for (int i = 0; i < SB_TAPE_MAX_INPUTS; i++)
        if (sb_is_present(step->d_inputs[i]))
            SB_TRY(
                sb_copy(step->context, step->d_inputs[i], part_of(step->d_outputs[0], &ranges[i])));
    return SB_OK;
}

sb_node sb_tape_join(sb_tape *tape, const sb_node *parts, int count, int axis) {
    if (!parts || count < 1 || count > SB_TAPE_MAX_INPUTS)
        return sb_tape_refuse(tape, SB_CAUSE_VALUE,
                              "sb_tape_join: there must be from 1 to 8 parts");
    axis_range ranges[SB_TAPE_MAX_INPUTS] = {0};
    sb_tape_entry entry = {.backward = join_backward, SB_SAVED(ranges)};
    sb_tensor shape = sb_tape_value(tape, parts[0]);
    axis = sb_axis_of(shape, axis);
    int64_t end = 0;
    for (int i = 0; i < count; i++) {
        sb_tensor part = sb_tape_value(tape, entry.inputs[i] = parts[i]);
        bool fits = axis >= 0 && part.rank == shape.rank;
        for (int d = 0; fits && d < part.rank; d++)
            fits = d == axis || part.shape[d] == shape.shape[d];
        if (!fits)
            return sb_tape_refuse(
                tape, axis < 0 ? SB_CAUSE_AXIS : SB_CAUSE_SHAPE,
                "values that are joined must have the axis, and the same sizes along the others");
        ranges[i] = (axis_range){.axis = axis, .start = end, .count = part.shape[axis]};
        end += part.shape[axis];
    }
    shape.shape[axis] = end;
    entry.outputs[0] = sb_tape_like(tape, shape);
    sb_status status = SB_OK;
    for (int i = 0; i < count && status == SB_OK; i++)
        status = sb_copy(sb_tape_context(tape), part_of(entry.outputs[0], &ranges[i]),
                         sb_tape_value(tape, parts[i]));
    return sb_tape_record(tape, status, &entry);
}
