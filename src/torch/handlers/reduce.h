// Declares what other handlers share with those of the reductions.
#ifndef SB_TORCH_HANDLERS_REDUCE_H
#define SB_TORCH_HANDLERS_REDUCE_H

#include "torch/tensors.h"

typedef sb_status sb_aten_axis_op(sb_context *context, sb_tensor y, sb_tensor x, int axis);

// Waits for the minimum and the maximum of x, and writes them to `ends` as two elements of the
// given type. Both are NaN if x has one. For an empty x, `ends` stays as it is.
void sb_aten_read_extremes(sb_aten_call *call, void *ends, sb_dtype dtype, sb_tensor x);

#endif
