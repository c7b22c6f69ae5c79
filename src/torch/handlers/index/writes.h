// Declares writes at indices. They take effect in source order, so where indices repeat the last
// one stays. One out of range is left out, and raises an IndexError at the next synchronisation.
#ifndef SB_TORCH_WRITES_H
#define SB_TORCH_WRITES_H

#include "torch/tensors.h"

// Says where values go, in the terms of sb_index_put or of sb_scatter_along.
typedef struct {
    const sb_tensor *indices;
    int count;
    bool is_along_axis;
    int axis;
} sb_aten_destination;

// Returns the tensor that an op writes: x itself in the in-place form, or else a row-major copy.
sb_tensor sb_aten_write_target(sb_aten_call *call, sb_tensor x);

// Takes the library's flags. The values convert to the type of x, and any operand may overlap x.
// 16-bit floats are combined in float32, and rounded once.
void sb_aten_write(sb_aten_call *call, sb_tensor x, sb_aten_destination to, sb_tensor values,
                   int flags);

// Combines the values into x, by the `reduce` and `include_self` of PyTorch's scatter_reduce.
void sb_aten_write_reduced(sb_aten_call *call, sb_tensor x, sb_aten_destination to,
                           sb_tensor values, const char *reduce, bool includes_self);

#endif
