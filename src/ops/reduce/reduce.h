// What the reductions share with the scans, softmax and other ops. An operation is a REDUCE_
// constant.
#pragma once

#include "schedule/layout.h"

// The three sets of kernels that reduce and scan.
typedef enum sb_reduce_path {
    SB_PATH_FLOAT32, // adds in float32, and also reads and writes 16-bit floats
    SB_PATH_FLOAT64, // adds or multiplies any floats in float64
    SB_PATH_TYPED,   // takes any type, where nothing is rounded and so the order is free
} sb_reduce_path;
// Returns the path that gives the operation its order for elements of that type.
sb_reduce_path sb_reduce_path_of(uint32_t operation, sb_dtype dtype);
// Checks the input x and the output y of a reduction or a scan, in all but their shapes.
void sb_check_reduce_types(sb_call *call, sb_reduce_path path, uint32_t operation,
                           const char *y_name, sb_tensor y, const char *x_name, sb_tensor x);
// Checks the axis, which may be SB_ALL_AXES, and that y is absent or has the reduced shape of x.
// `name` is that of x. Returns the sizes of x before, along and after the axis.
sb_reduction sb_check_reduction(sb_call *call, sb_tensor y, sb_tensor x, const char *name,
                                int axis);

// Returns float32 scratch [outer, 1, inner].
sb_tensor sb_per_row(sb_call *call, sb_reduction shape);
// Writes the means of dense x.
void sb_run_mean(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape);
// Sums a[rows, n], or a * b for a dense b, into y[n], which may be absent or strided.
void sb_run_sum_of_rows(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b);

// Returns float64 scratch in the shape of a: an F64_ operation on a, and on b if that is present.
sb_tensor sb_float64_apply(sb_call *call, uint32_t operation, sb_tensor a, sb_tensor b);
// Returns float64 scratch [outer, 1, inner]: the sums of dense a[outer, n, inner], or of a * b if b
// is present.
sb_tensor sb_float64_sum(sb_call *call, sb_tensor a, sb_tensor b);
