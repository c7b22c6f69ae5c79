// Gives PyTorch's tensors buffers of the library.
#ifndef SB_TORCH_BINDING_H
#define SB_TORCH_BINDING_H

#include "torch/call.h"

// Returns the request's arguments as values. Tensors on the cpu are borrowed, or in a call on the
// device uploaded.
const sb_aten_value *sb_aten_bind_arguments(sb_aten_call *call);

// Gives a new storage to y, whose type, shape and strides are set, and which fills it without gaps.
sb_tensor sb_aten_bind_new(sb_aten_call *call, sb_tensor y);

#endif
