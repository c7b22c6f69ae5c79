// Pairwise reductions and scans that compute in float64.
#pragma once

#include "runtime/kernels/launch.h"
#include "schedule/layout.h"

// Reduces dense floats x[outer, n, inner] with F64_ADD or F64_MULTIPLY. Returns float64 scratch of
// shape [outer, 1, inner].
sb_tensor sb_run_tree(sb_call *call, sb_tensor x, sb_reduction shape, uint32_t operation);
// Reduces each prefix of x with F64_ADD, F64_MULTIPLY or F64_LOGADDEXP, into a dense y of x's type.
void sb_run_tree_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                      uint32_t operation);
