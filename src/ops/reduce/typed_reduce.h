#pragma once

#include "runtime/kernels/launch.h"

// A whole public op, for a REDUCE_ constant. With `returns_indices`, y gets where the extreme lies.
sb_status sb_typed_reduce_op(sb_context *context, const char *op, uint32_t operation,
                             bool returns_indices, sb_tensor y, sb_tensor x, int axis);
sb_status sb_scan_op(sb_context *context, const char *op, uint32_t operation, sb_tensor y,
                     sb_tensor x, int axis);
