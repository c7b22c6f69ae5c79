// Dense copies of operands for the kernels that need them, and views that save making them.
#pragma once

#include "runtime/kernels/launch.h"

// A reduction sees its dense operand as [outer, n, inner], and runs along n.
typedef struct sb_reduction {
    int64_t outer, n, inner;
} sb_reduction;

// Returns x itself if it is dense or absent, and otherwise a dense copy.
sb_tensor sb_dense_input(sb_call *call, sb_tensor x);
// Returns y itself if it is dense or absent, and otherwise scratch for sb_commit_output.
sb_tensor sb_dense_output(sb_call *call, sb_tensor y);
// Copies `dense` to y unless it is y, and casts if their types differ.
void sb_commit_output(sb_call *call, sb_tensor y, sb_tensor dense);
// These act like sb_dense_input and sb_dense_output, and also replace 16-bit floats by float32.
// They serve a kernel that takes no 16-bit floats, or that reads back what it has written.
sb_tensor sb_float32_input(sb_call *call, sb_tensor x);
sb_tensor sb_float32_output(sb_call *call, sb_tensor y);
// Returns x[..., n] as the view [rows, n], which is invalid if the leading dimensions do not merge.
sb_tensor sb_rows_view(sb_tensor x);
// Returns x[..., n] as [rows, n], through a dense copy if no view can do it.
sb_tensor sb_rows_input(sb_call *call, sb_tensor x);
// Returns the number of elements in x[i], even if the first axis is empty.
int64_t sb_row_width(sb_tensor x);

// Returns a view of x's buffer with that shape and those strides, `skip` elements after x.
sb_tensor sb_strided(sb_tensor x, int64_t skip, int rank, const int64_t *shape,
                     const int64_t *strides);
#define SB_STRIDES(...) ((const int64_t[]){__VA_ARGS__})
