#pragma once

#include "runtime/kernels/launch.h"

// As the public ops, with an axis that counts from the first and values of the indices' shape.
void sb_run_gather_along(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor indices, int axis,
                         int flags);
void sb_run_scatter_along(sb_call *call, sb_tensor x, sb_tensor indices, sb_tensor values, int axis,
                          int flags);
