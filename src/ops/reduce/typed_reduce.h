#pragma once

#include "runtime/kernels/launch.h"

// A whole public op, for a FOLD_ constant. With `wants_places`, y gets where the extreme lies.
sb_status sb_fold_op(sb_context *context, const char *op, uint32_t operation, bool wants_places,
                     sb_tensor y, sb_tensor x, int axis);
sb_status sb_scan_op(sb_context *context, const char *op, uint32_t operation, sb_tensor y,
                     sb_tensor x, int axis);
