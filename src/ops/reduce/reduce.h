#pragma once

#include "schedule/layout.h"

sb_reduction sb_check_reduction(sb_call *call, sb_tensor y, sb_tensor x, const char *name,
                                int axis);
// The axis of an extreme is not empty, and its places fit their type.
void sb_check_extreme(sb_call *call, sb_tensor places, sb_tensor x, sb_reduction shape);
// y[n], which may be absent or strided, from a[rows, n], or from a * b with a dense b.
void sb_run_sum_of_rows(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b);
// Reorders the axes of checked operands by the strides of x, which often makes it dense and
// spares a copy. b is optional. Returns the shape of the reduction.
sb_reduction sb_in_memory_order(sb_call *call, sb_tensor *y, sb_tensor *x, sb_tensor *b, int axis);
// Float32 scratch [outer, 1, inner].
sb_tensor sb_per_row(sb_call *call, sb_reduction shape);
void sb_run_mean(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape);
