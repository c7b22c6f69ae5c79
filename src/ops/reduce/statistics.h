// What the statistics share with distances and logsumexp.
#pragma once

#include "runtime/kernels/launch.h"

// Checks a reduction from x to the output `name`, both of any float type. Returns x as dense
// [outer, n, inner], in the working type of y.
sb_tensor sb_check_lines(sb_call *call, const char *name, sb_tensor y, sb_tensor x, int axis);
// Returns the p-norms of float32 or float64 x, as scratch that keeps the axis with size 1.
sb_tensor sb_p_norms(sb_call *call, sb_tensor x, int axis, double p);
