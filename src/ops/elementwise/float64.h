#pragma once

#include "schedule/elementwise/map.h"

// sb_check for any float type, and that shape.
void sb_check_any_float(sb_call *call, const char *name, sb_tensor x, int flags, int rank,
                        const int64_t *shape);

// A whole public op. An operation is an F64_ constant.
sb_status sb_float64_map_op(sb_context *context, const char *op, uint32_t operation,
                            const char *const *names, const sb_map_operands *operands);
