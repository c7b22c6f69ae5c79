// Declares how a mask becomes indices.
#ifndef SB_TORCH_NONZERO_H
#define SB_TORCH_NONZERO_H

#include "torch/tensors.h"

static inline bool sb_aten_is_mask(sb_tensor x) {
    return x.dtype == SB_BOOL || x.dtype == SB_UINT8;
}

// Returns the indices of the nonzero elements of x in row-major order, as int64 [rank, count]. It
// waits for the count, unless x is a mask that came from the cpu.
sb_tensor sb_aten_nonzero(sb_aten_call *call, const sb_aten_value *x);

#endif
