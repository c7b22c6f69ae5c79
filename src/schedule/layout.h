#pragma once

#include "runtime/kernels/launch.h"

// Dense operands, seen as [outer, n, inner] and reduced along n.
typedef struct sb_reduction {
    int64_t outer, n, inner;
} sb_reduction;

// x itself if it is dense or absent, else a dense copy.
sb_tensor sb_dense_input(sb_call *call, sb_tensor x);
// y itself if it is dense or absent, else scratch that sb_commit_output copies to y.
sb_tensor sb_dense_output(sb_call *call, sb_tensor y);
// Also casts, if `dense` has another type.
void sb_commit_output(sb_call *call, sb_tensor y, sb_tensor dense);
// The same two for a kernel that takes no 16-bit floats, or that reads back what it has written.
sb_tensor sb_float32_input(sb_call *call, sb_tensor x);
sb_tensor sb_float32_output(sb_call *call, sb_tensor y);
// x[..., n] as [rows, n]: a view where the strides allow, and else flawed.
sb_tensor sb_rows_view(sb_tensor x);
// The same, through a dense copy where they do not.
sb_tensor sb_rows_input(sb_call *call, sb_tensor x);
// The elements of x[i], whatever the size of the first axis.
int64_t sb_row_width(sb_tensor x);

// Any view of x's buffer that starts `skip` elements after x.
sb_tensor sb_strided(sb_tensor x, int64_t skip, int rank, const int64_t *shape,
                     const int64_t *strides);
#define SB_STRIDES(...) ((const int64_t[]){__VA_ARGS__})
