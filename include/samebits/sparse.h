// Declares the ops on irregular data: sparse matrices, segments and groups. Each op takes every
// float type. It computes in float64 for a float64 output, and else in float32.
//
// Indices and offsets are SB_INT32 or SB_INT64, and stay on the device. Offsets must not decrease,
// and must lie from 0 to the length of the axis that they divide. A bad index or offset is never
// followed, and the next sb_finish or sb_read reports it. Sizes are below 2^31.
#ifndef SAMEBITS_SPARSE_H
#define SAMEBITS_SPARSE_H

#include <samebits/tensor.h>

// ---- Offsets. Segment s of offsets[segments + 1] is from offsets[s] up to offsets[s + 1]. ----

// indices[n] gets the segment of each position: -1 before the first, and `segments` after the last.
// This turns the row offsets of a CSR matrix into the row indices of a COO matrix.
SB_API sb_status sb_expand_offsets(sb_context *context, sb_tensor indices, sb_tensor offsets);
// Does the reverse, for indices[n] that do not decrease and are below `segments`.
SB_API sb_status sb_compress_indices(sb_context *context, sb_tensor offsets, sb_tensor indices);

// ---- Sparse matrices ----
// docs/reference/numerics.md gives the order of these multiplications.

// Computes y[m, n] = a x[k, n]. Row i of a is segment i of columns[entries] and values[entries], by
// offsets[m + 1]. Its columns may have any order, and may repeat.
SB_API sb_status sb_csr_matmul(sb_context *context, sb_tensor y, sb_tensor offsets,
                               sb_tensor columns, sb_tensor values, sb_tensor x);

// Does the same for entries in any order, which it first sorts stably by row. If they are sorted
// already, sb_compress_indices and sb_csr_matmul give the same bits in less time. To multiply by
// the transpose, as the gradient of x does, swap `rows` and `columns`.
SB_API sb_status sb_coo_matmul(sb_context *context, sb_tensor y, sb_tensor rows, sb_tensor columns,
                               sb_tensor values, sb_tensor x);
// values[e] gets the element [rows[e], columns[e]] of a[m, k] b[k, n], with the bits of sb_matmul.
// The gradient of a sparse matrix's values is this for dy and the transpose of x.
SB_API sb_status sb_sampled_matmul(sb_context *context, sb_tensor values, sb_tensor rows,
                                   sb_tensor columns, sb_tensor a, sb_tensor b);

// ---- Segment reductions ----

typedef enum sb_segment_reduction {
    SB_SEGMENT_SUM = 0,
    SB_SEGMENT_MEAN = 1,
    SB_SEGMENT_PROD = 2,
    SB_SEGMENT_MAX = 3,
    SB_SEGMENT_MIN = 4,
} sb_segment_reduction;

// Reduces x[batch, n, width] along n into y[batch, segments, width], by
// offsets[batch, segments + 1].
//
// Each reduction starts from *initial, and combines it with the rows of the segment one at a time,
// so a sum is not pairwise. A mean divides that sum by the length, and extremes compare as
// sb_maximum does. An empty segment gives *initial. If `initial` is NULL, a reduction starts from
// its identity, which is +0, 1, -infinity or +infinity, and an empty mean is NaN.
SB_API sb_status sb_segment_reduce(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor offsets,
                                   sb_segment_reduction reduction, const double *initial);

// A row that is in no segment gets +0. The gradient of the other rows is:
//
//     sum       dy
//     mean      dy / length
//     max, min  dy / count at the `count` elements that equal y or are NaN, else +0
//     product   dy * y / x
//
// At a zero or a NaN, the gradient of a product is dy times the product of the other factors. If
// the segment has more than one such element, it is dy * y at each of them.
SB_API sb_status sb_segment_reduce_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                            sb_tensor y, sb_tensor x, sb_tensor offsets,
                                            sb_segment_reduction reduction, const double *initial);

// ---- Grouped matmul ----

// Multiplies groups of different sizes, as a mixture of experts does. Group g ends at ends[g], and
// starts where the one before it ends, or at 0. The ranks say which axis is divided:
//
//     rows     c[m, n]         = a[m, k]         b[groups, k, n]
//     columns  c[m, n]         = a[groups, m, k] b[k, n]
//     k        c[groups, m, n] = a[m, k]         b[k, n]
//
// Each group has the bits of sb_matmul on its own operands, so a row's result does not depend on
// how many other rows go to the same expert. Where the groups divide k, the blocks of 256 count
// from each group's start. Rows or columns past the last group are +0, and the weights of an empty
// group are not read. a and b have one float type, and c has that type or float32.
//
// One launch usually computes all groups. In float64, or where k is too long for one work-item
// (about 65,000 on a GPU), the op synchronises to read the ends, and multiplies group by group.
SB_API sb_status sb_grouped_matmul(sb_context *context, sb_tensor c, sb_tensor a, sb_tensor b,
                                   sb_tensor ends);

#endif
