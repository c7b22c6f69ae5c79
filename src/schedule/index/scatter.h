#pragma once

#include "runtime/kernels/launch.h"

// The operands are dense, and a bad index is only skipped. Each of the rows serves `repeat`
// consecutive indices.
void sb_run_scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore);
