#pragma once

#include "schedule/elementwise/map.h"

// A whole public op. `names` are the operands', output first, and end with NULL.
sb_status sb_map_op(sb_context *context, const char *op, sb_task task, const char *const *names,
                    const sb_map_operands *operands);
