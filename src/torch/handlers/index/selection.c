// Turns PyTorch's indices into those of the library, which indexes the first axes.
#include "torch/handlers/index/selection.h"

#include "torch/handlers/index/nonzero.h"

bool sb_aten_require_mask_fits(sb_aten_call *call, sb_tensor mask, sb_tensor x, int axis) {
    bool fits = axis + mask.rank <= x.rank;
    for (int i = 0; fits && i < mask.rank; i++)
        fits = mask.shape[i] == x.shape[axis + i];
    if (!fits)
        sb_aten_fail(call, SB_ERROR_INDEX, "a mask %s does not fit %s from axis %d on",
                     sb_aten_shape_text(call, mask), sb_aten_shape_text(call, x), axis);
    return sb_aten_ok(call);
}

static void require_axis(sb_aten_call *call, sb_tensor x, int axis) {
    if (axis >= x.rank)
        sb_aten_fail(call, SB_ERROR_INDEX, "too many indices for a tensor with %d axes", x.rank);
}

// Indexes one more axis of x, which lies after all that are indexed so far.
static void add_index(sb_aten_call *call, sb_aten_selection *selection, int axis, sb_tensor index) {
    require_axis(call, selection->view, axis);
    if (index.dtype != SB_INT64 && index.dtype != SB_INT32)
        sb_aten_fail(call, SB_ERROR_INDEX, "a tensor of %s cannot serve as these indices",
                     sb_dtype_name(index.dtype));
    if (!sb_aten_ok(call))
        return;
    // The indices' shape takes the place of their axes if those are neighbours, or else goes first.
    if (selection->count == 0)
        selection->first_axis = axis;
    else if (axis != selection->first_axis + selection->count)
        selection->first_axis = 0;
    selection->view = sb_aten_move_axis(selection->view, axis, selection->count);
    selection->indices[selection->count++] = index;
}

static void find_result_shape(sb_aten_call *call, sb_aten_selection *selection) {
    if (selection->count == 0)
        sb_aten_fail(call, SB_ERROR_INDEX, "there is no tensor among the indices");
    sb_tensor common = selection->indices[0];
    for (int i = 1; i < selection->count; i++)
        common = sb_broadcast_shape(common, selection->indices[i]);
    if (common.flaw)
        sb_aten_fail(call, SB_ERROR_INDEX, "the index tensors could not be broadcast together");
    if (!sb_aten_ok(call))
        return;
    sb_tensor *result = &selection->result;
    const int64_t *rest = selection->view.shape + selection->count;
    const int first = selection->first_axis, end = first + common.rank;
    selection->axis_count = common.rank;
    result->rank = selection->view.rank - selection->count + common.rank;
    for (int axis = 0; axis < result->rank && axis < SB_MAX_RANK; axis++)
        result->shape[axis] = axis < first ? rest[axis]
                              : axis < end ? common.shape[axis - first]
                                           : rest[axis - common.rank];
}

sb_aten_selection sb_aten_select(sb_aten_call *call, sb_tensor x, const sb_aten_value *list) {
    sb_aten_selection selection = {.view = x};
    for (int i = 0, axis = 0; i < list->count && sb_aten_ok(call); i++) {
        const sb_aten_value *item = &list->items[i];
        if (!sb_aten_is_given(item)) {
            require_axis(call, x, axis++);
        } else if (!sb_aten_is_mask(item->tensor)) {
            add_index(call, &selection, axis++, item->tensor);
        } else if (sb_aten_require_mask_fits(call, item->tensor, x, axis)) {
            const sb_tensor indices = sb_aten_nonzero(call, item);
            for (int row = 0; row < item->tensor.rank; row++)
                add_index(call, &selection, axis++, sb_select(indices, 0, row));
        }
    }
    find_result_shape(call, &selection);
    return selection;
}

sb_aten_selection sb_aten_select_along(sb_aten_call *call, sb_tensor x, int64_t dim,
                                       sb_tensor index) {
    if (index.rank > 1)
        sb_aten_fail(call, SB_ERROR_INDEX, "the index has shape %s, and must be a vector",
                     sb_aten_shape_text(call, index));
    sb_aten_selection selection = {.view = sb_aten_with_an_axis(x)};
    add_index(call, &selection, sb_aten_axis(call, dim, x.rank), sb_aten_with_an_axis(index));
    find_result_shape(call, &selection);
    return selection;
}

sb_tensor sb_aten_indexed_axes_first(const sb_aten_selection *selection, sb_tensor y) {
    for (int i = 0; i < selection->axis_count; i++)
        y = sb_aten_move_axis(y, selection->first_axis + i, i);
    return y;
}
