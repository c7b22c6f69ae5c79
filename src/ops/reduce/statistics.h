#pragma once

#include "runtime/kernels/launch.h"

// Checks a reduction from x to y of any float types. Returns x as dense [outer, n, inner], in the
// working type of y.
sb_tensor sb_check_lines(sb_call *call, const char *name, sb_tensor y, sb_tensor x, int axis);
// Scratch that keeps the axis. x is float32 or float64.
sb_tensor sb_p_norms(sb_call *call, sb_tensor x, int axis, double p);
