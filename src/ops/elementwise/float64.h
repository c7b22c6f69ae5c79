#pragma once

#include "schedule/elementwise/map.h"

// A whole public op. An operation is an F64_ constant.
sb_status sb_float64_map_op(sb_context *context, const char *op, uint32_t operation,
                            const char *const *names, const sb_map_operands *operands);
