// Declares indexing along any axes, for tensors of any type and strides. x is never copied, so time
// and working memory depend on the elements that are touched, and not on the size of x.
//
// Indices are SB_INT32 or SB_INT64. One that is out of range is never followed: it reads as 0, its
// write is left out, and the next sb_finish or sb_read reports it.
#ifndef SAMEBITS_INDEXING_H
#define SAMEBITS_INDEXING_H

#include <samebits/tensor.h>

// The flags of a call are a sum of these.
typedef enum sb_index_flag {
    SB_INDEX_FROM_END = 1, // a negative index counts from the end, and is not an error
    // With one of these, a write combines its value with the element that is there.
    SB_INDEX_ADD = 2,      // not for 16-bit floats
    SB_INDEX_MULTIPLY = 4, // not for 16-bit floats
    SB_INDEX_MAXIMUM = 8,  // as sb_maximum
    SB_INDEX_MINIMUM = 16,
} sb_index_flag;

// Reads y = x[indices[0], ..., indices[count - 1]], as NumPy does: the index tensors broadcast to
// one shape, and y has that shape followed by the remaining axes of x. To index other axes than the
// first, pass a transposed view. It keeps bits.
SB_API sb_status sb_index(sb_context *context, sb_tensor y, sb_tensor x, const sb_tensor *indices,
                          int count, int flags);

// Writes to the elements that sb_index would read, as x[i, j] = values does. The values broadcast
// to the shape of its y. The writes take effect in the row-major order of the indices, so where
// indices repeat, the last value stays. With a flag that combines, the values are combined with the
// element one at a time, as in numpy.add.at.
SB_API sb_status sb_index_put(sb_context *context, sb_tensor x, const sb_tensor *indices, int count,
                              sb_tensor values, int flags);

// For axis 1, y[i, j, k] = x[i, indices[i, j, k], k], as in PyTorch's gather. y has the shape of
// the indices, which have the rank of x and are no larger along its other axes.
SB_API sb_status sb_gather_along(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor indices,
                                 int axis, int flags);

// Writes to the elements that sb_gather_along would read, in the order of sb_index_put. This is
// PyTorch's scatter_, or with SB_INDEX_ADD its scatter_add_. The values broadcast to the shape of
// the indices.
SB_API sb_status sb_scatter_along(sb_context *context, sb_tensor x, sb_tensor indices,
                                  sb_tensor values, int axis, int flags);

#endif
