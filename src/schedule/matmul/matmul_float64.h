// Matrix multiplication in float64.
#pragma once

#include "runtime/kernels/launch.h"

// Computes c[..., m, n] = a[..., m, k] b[..., k, n]. All three have the same leading dimensions.
void sb_run_float64_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b);
