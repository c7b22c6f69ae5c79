// Copies many tensors at once, or joins them along an axis.
#include "schedule/elementwise/copy_lists.h"
#include "runtime/memory/extents.h"

#include <stdlib.h>

// Checks an entry of a list against the call's operands, which it does not join. Returns where it
// lies.
static sb_operand check_entry(sb_call *call, const char *name, sb_tensor x, int flags) {
    const int before = call->operand_count;
    sb_check(call, name, x, x.dtype, flags);
    call->operand_count = before;
    return sb_call_ok(call) ? call->operands[before] : (sb_operand){0};
}

sb_status sb_concatenate(sb_context *context, sb_tensor y, const sb_tensor *parts, int count,
                         int axis) {
    sb_call call = sb_call_begin(context, "sb_concatenate");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    axis = sb_check_axis(&call, "y", y, axis);
    sb_require(&call, count >= 0, "the count is %d", count);
    sb_require(&call, parts || count == 0, "parts is NULL");
    int64_t length = 0;
    for (int i = 0; i < count && sb_call_ok(&call) && length <= y.shape[axis]; i++) {
        sb_tensor expected = y;
        expected.shape[axis] = parts[i].shape[axis];
        check_entry(&call, "a part", parts[i], SB_IN);
        sb_check_shape(&call, "a part", parts[i], expected.rank, expected.shape);
        length += sb_call_ok(&call) ? parts[i].shape[axis] : 0;
    }
    sb_require_cause(&call, SB_CAUSE_SHAPE, length == y.shape[axis],
                     "the parts do not add up to y %s along axis %d", sb_shape_text(y).text, axis);
    sb_copies copies;
    sb_begin_copies(&copies, count);
    int64_t start = 0;
    for (int i = 0; i < count && sb_call_ok(&call); start += parts[i++].shape[axis])
        sb_add_copy(&call, &copies, sb_slice(y, axis, start, parts[i].shape[axis]), parts[i]);
    sb_finish_copies(&call, &copies);
    return sb_call_end(&call);
}

static sb_byte_range extent_of(sb_operand x) {
    int64_t lowest = 0, highest = 0;
    if (!x.root)
        return (sb_byte_range){0};
    sb_extent(&x.tensor, &lowest, &highest);
    const int64_t size = (int64_t)sb_element_size(x.tensor.dtype);
    return (sb_byte_range){.root = (uintptr_t)x.root,
                           .start = (x.root_offset + lowest) * size,
                           .end = (x.root_offset + highest + 1) * size,
                           .is_written = x.flags & SB_OUT};
}

// Checks every entry, and returns whether the copies may run in any order.
static bool check_copies(sb_call *call, const sb_tensor *ys, const sb_tensor *xs, int count) {
    sb_require(call, count >= 0, "the count is %d", count);
    sb_require(call, (ys && xs) || count == 0, "a list is NULL");
    if (!sb_call_ok(call) || count <= 0)
        return false;
    sb_byte_range *extents = malloc(2 * (size_t)count * sizeof *extents);
    if (!extents) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return false;
    }
    for (int i = 0; i < count && sb_call_ok(call); i++) {
        extents[i] = extent_of(check_entry(call, "an entry of ys", ys[i], SB_OUT));
        extents[(size_t)count + (size_t)i] =
            extent_of(check_entry(call, "an entry of xs", xs[i], SB_IN));
        sb_check_broadcast(call, "an entry of xs", xs[i], ys[i].rank, ys[i].shape);
    }
    const bool is_any_order = sb_call_ok(call) && sb_are_independent(extents, 2 * (size_t)count);
    free(extents);
    return is_any_order;
}

sb_status sb_copy_many(sb_context *context, const sb_tensor *ys, const sb_tensor *xs, int count) {
    sb_call call = sb_call_begin(context, "sb_copy_many");
    // An observer is to see the single ops, so that traces do not depend on how they were called.
    if (check_copies(&call, ys, xs, count) && !context->observer) {
        sb_copies copies;
        sb_begin_copies(&copies, count);
        for (int i = 0; i < count; i++)
            sb_add_copy(&call, &copies, ys[i], sb_broadcast(xs[i], ys[i].rank, ys[i].shape));
        sb_finish_copies(&call, &copies);
        return sb_call_end(&call);
    }
    sb_status status = sb_call_end(&call);
    for (int i = 0; i < count && status == SB_OK; i++)
        status = (ys[i].dtype == xs[i].dtype ? sb_copy : sb_cast)(context, ys[i], xs[i]);
    return status;
}
