// The launcher of the grouped matmul.
#pragma once

#include "runtime/kernels/launch.h"

// The groups divide k if c has rank 3, and otherwise the rows of a and c. The ends are dense int32,
// and lie within that axis.
void sb_run_grouped_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b, sb_tensor ends);
