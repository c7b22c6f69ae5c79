// sb_gather_along and sb_scatter_along without their checks, for other ops. The axis counts from
// the first, and the values have the shape of the indices.
#pragma once

#include "runtime/kernels/launch.h"

void sb_run_gather_along(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor indices, int axis,
                         int flags);
void sb_run_scatter_along(sb_call *call, sb_tensor x, sb_tensor indices, sb_tensor values, int axis,
                          int flags);
