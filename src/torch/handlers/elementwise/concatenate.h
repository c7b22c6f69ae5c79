// Declares the joining of tensors along an axis.
#ifndef SB_TORCH_ELEMENTWISE_CONCATENATE_H
#define SB_TORCH_ELEMENTWISE_CONCATENATE_H

#include "torch/call.h"

// Works as torch.cat, for one part or more.
sb_tensor sb_aten_concatenate(sb_aten_call *call, const sb_tensor *parts, int count, int64_t dim);

#endif
