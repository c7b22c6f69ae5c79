// Handles the ops that join tensors along an axis.
#include "torch/handlers/elementwise/concatenate.h"

#include "torch/tensors.h"

// PyTorch lets an empty vector stand among parts of any shape.
static bool is_placeholder(sb_tensor x) {
    return x.rank == 1 && x.shape[0] == 0;
}

// Returns whether PyTorch takes x for channels-last: the strides rise from the channels, through
// the pixels from their last axis, to the batch. Where they leave that open, it does not.
static bool is_channels_last(sb_tensor x) {
    if ((x.rank != 4 && x.rank != 5) || x.strides[1] == 0 || sb_element_count(x) == 0)
        return false;
    int64_t span = x.strides[1] * x.shape[1];
    for (int axis = x.rank - 1; axis > 1; axis--) {
        if (x.strides[axis] < span)
            return false;
        span = x.strides[axis] * x.shape[axis];
    }
    return x.strides[0] >= span && span != x.strides[1];
}

static sb_tensor new_result(sb_aten_call *call, const sb_tensor *parts, int count, sb_tensor form) {
    bool has_channels_last = true;
    for (int i = 0; i < count; i++) {
        form.dtype = sb_aten_promote(form.dtype, parts[i].dtype);
        has_channels_last &= is_channels_last(parts[i]);
    }
    if (!has_channels_last)
        return sb_aten_new_shaped(call, form.dtype, form);
    const int last = form.rank - 1;
    const sb_tensor y = sb_aten_new_shaped(call, form.dtype, sb_aten_move_axis(form, 1, last));
    return sb_aten_move_axis(y, last, 1);
}

// Returns whether the vector `next` continues the vector x in memory. The norms of a list of
// gradients lie like this, and so take one copy.
static bool continues(sb_tensor x, sb_tensor next) {
    return x.rank == 1 && next.rank == 1 && sb_is_dense(x) && sb_is_dense(next) &&
           x.buffer == next.buffer && x.dtype == next.dtype && next.offset == x.offset + x.shape[0];
}

static void copy_parts(sb_aten_call *call, sb_tensor y, const sb_tensor *parts, int count,
                       int axis) {
    sb_tensor *pieces = sb_aten_allocate(call, (size_t)count, sizeof *pieces);
    int piece_count = 0;
    for (int next = 0; next < count && pieces;) {
        sb_tensor x = parts[next++];
        for (; next < count && continues(x, parts[next]); next++) {
            x.shape[0] += parts[next].shape[0];
            x.strides[0] = 1;
        }
        if (sb_element_count(x) == 0)
            continue;
        // PyTorch goes to a 16-bit float by way of float32.
        const bool widens = sb_aten_is_half(y.dtype) && x.dtype != y.dtype;
        pieces[piece_count++] = widens ? sb_aten_cast(call, x, SB_FLOAT32) : x;
    }
    if (piece_count > 0)
        SB_ATEN_RUN(call, sb_concatenate, y, pieces, piece_count, axis);
}

sb_tensor sb_aten_concatenate(sb_aten_call *call, const sb_tensor *parts, int count, int64_t dim) {
    int first = 0;
    while (first < count - 1 && is_placeholder(parts[first]))
        first++;
    sb_tensor form = parts[first];
    const int axis = is_placeholder(form) ? 0 : sb_aten_axis(call, dim, form.rank);
    sb_aten_require(call, form.rank > 0, SB_CAUSE_SHAPE, "a tensor without axes cannot be joined");
    for (int i = first + 1; i < count && sb_aten_ok(call); i++) {
        if (is_placeholder(parts[i]))
            continue;
        sb_tensor expected = form;
        expected.shape[axis] = parts[i].shape[axis];
        if (!sb_aten_same_shape(parts[i], expected) ||
            __builtin_add_overflow(form.shape[axis], parts[i].shape[axis], &form.shape[axis]))
            sb_aten_require(
                call, false, SB_CAUSE_SHAPE, "the shapes %s and %s cannot be joined along axis %d",
                sb_aten_shape_text(call, parts[first]), sb_aten_shape_text(call, parts[i]), axis);
    }
    if (!sb_aten_ok(call))
        return SB_NONE;
    const sb_tensor y = new_result(call, parts, count, form);
    copy_parts(call, y, parts, count, axis);
    return y;
}

SB_ATEN_HANDLER(cat, tensors, dim) {
    if (args->tensors.count == 0)
        sb_aten_leave_to_pytorch(call);
    else
        sb_aten_return(call, sb_aten_concatenate(call, args->tensors.tensors, args->tensors.count,
                                                 args->dim.integer));
}

// As in PyTorch, the parts are joined along the axis that follows the new one, if there is any.
SB_ATEN_HANDLER(stack, tensors, dim) {
    sb_tensor *parts = args->tensors.tensors;
    const int count = args->tensors.count;
    if (count == 0 || parts[0].rank == SB_MAX_RANK) {
        sb_aten_leave_to_pytorch(call);
        return;
    }
    const sb_tensor first = parts[0];
    const int axis = sb_aten_axis(call, args->dim.integer, first.rank + 1);
    for (int i = 0; i < count; i++) {
        if (!sb_aten_same_shape(parts[i], first))
            sb_aten_require(call, false, SB_CAUSE_SHAPE,
                            "stack expects each tensor to be equal size, but got %s and %s",
                            sb_aten_shape_text(call, first), sb_aten_shape_text(call, parts[i]));
        else if (axis == first.rank)
            parts[i] = sb_insert_axis(parts[i], axis);
    }
    sb_tensor form = sb_insert_axis(first, axis);
    form.shape[axis] = count;
    const sb_tensor joined = sb_aten_concatenate(call, parts, count, axis);
    sb_aten_return(call, sb_aten_reshape(call, joined, form.rank, form.shape));
}
