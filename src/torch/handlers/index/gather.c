// Handles the ops that read at indices, for tensors on the device. An index out of range reads as
// zero, and raises an IndexError at the next synchronisation.
#include "torch/handlers/index/selection.h"

static sb_tensor read_selection(sb_aten_call *call, const sb_aten_selection *at, int flags) {
    if (at->result.rank > SB_MAX_RANK)
        sb_aten_leave_to_pytorch(call);
    const sb_tensor y = sb_aten_new_shaped(call, at->view.dtype, at->result);
    SB_ATEN_RUN(call, sb_index, sb_aten_indexed_axes_first(at, y), at->view, at->indices, at->count,
                flags);
    return y;
}

SB_ATEN_HANDLER(index, self, indices) {
    const sb_aten_selection at = sb_aten_select(call, args->self.tensor, &args->indices);
    sb_aten_return(call, read_selection(call, &at, SB_INDEX_FROM_END));
}

SB_ATEN_HANDLER(index_select, self, dim, index) {
    if (args->self.tensor.rank == 0)
        sb_aten_leave_to_pytorch(call);
    const sb_aten_selection at =
        sb_aten_select_along(call, args->self.tensor, args->dim.integer, args->index.tensor);
    sb_aten_return(call, read_selection(call, &at, 0));
}

SB_ATEN_HANDLER(gather, self, dim, index, sparse_grad) {
    const sb_tensor x = args->self.tensor, index = args->index.tensor;
    const int axis = sb_aten_axis(call, args->dim.integer, x.rank);
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, index);
    if (sb_element_count(index) > 0)
        SB_ATEN_RUN(call, sb_gather_along, sb_aten_with_an_axis(y), sb_aten_with_an_axis(x),
                    sb_aten_with_an_axis(index), axis, 0);
    sb_aten_return(call, y);
}

// The result of one flip is row-major, and that of any other number lies in memory as x does.
SB_ATEN_HANDLER(flip, self, dims) {
    const sb_tensor x = args->self.tensor;
    sb_tensor flipped = x;
    const unsigned axes = sb_aten_axes(call, &args->dims, x.rank);
    for (int axis = 0; axis < x.rank; axis++)
        if (axes >> axis & 1)
            flipped = sb_flip(flipped, axis);
    const sb_tensor y = args->dims.count == 1 ? sb_aten_new_shaped(call, x.dtype, x)
                                              : sb_aten_new_like(call, x.dtype, x);
    SB_ATEN_RUN(call, sb_copy, y, flipped);
    sb_aten_return(call, y);
}
