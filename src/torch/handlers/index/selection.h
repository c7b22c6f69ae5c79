// Declares how PyTorch's indices become those of the library, which indexes the first axes.
#ifndef SB_TORCH_SELECTION_H
#define SB_TORCH_SELECTION_H

#include "torch/tensors.h"

// Describes x[indices].
typedef struct {
    sb_tensor view; // of x, with the indexed axes first
    sb_tensor indices[SB_MAX_RANK];
    int count;
    sb_tensor result;           // has only the shape of PyTorch's result, or too high a rank
    int first_axis, axis_count; // say where the indices' shape lies in that result
} sb_aten_selection;

// Selects by a list with indices, masks and None.
sb_aten_selection sb_aten_select(sb_aten_call *call, sb_tensor x, const sb_aten_value *list);

// Selects along one axis of x, by a vector or a scalar.
sb_aten_selection sb_aten_select_along(sb_aten_call *call, sb_tensor x, int64_t dim,
                                       sb_tensor index);

// Takes a tensor with the shape of the result, and moves the axes of the indices to the front.
sb_tensor sb_aten_indexed_axes_first(const sb_aten_selection *selection, sb_tensor y);

// Returns whether the mask has the shape of x from that axis on, or else fails.
bool sb_aten_require_mask_fits(sb_aten_call *call, sb_tensor mask, sb_tensor x, int axis);

#endif
