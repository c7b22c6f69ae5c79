#pragma once

#include "schedule/elementwise/map.h"

// A whole public op. `names` are the operands', output first, and end with NULL.
sb_status sb_map_op(sb_context *context, const char *op, sb_task task, const char *const *names,
                    const sb_map_operands *operands);

void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count);

// y = 1 / x.
void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x);
void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift);
