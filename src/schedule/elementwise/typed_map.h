#pragma once

#include "schedule/elementwise/map.h"

// For a MAP function over elements of any type. This fills in the `types` of the task's scalars.
void sb_map_typed(sb_call *call, sb_task task, const sb_map_operands *operands);
void sb_map_typed_looping(sb_call *call, sb_task task, const sb_map_operands *operands,
                          int64_t iterations);
// The member `types` of a kernel's arguments, for the first `count` operands.
uint32_t sb_types_of(const sb_map_operands *operands, int count);
// For a kernel that uses cl/lib/typed.h on that many elements: the general variant, or one that is
// built for these types and this operation.
sb_task sb_for_types(const sb_call *call, sb_task task, uint32_t types, uint32_t operation,
                     int64_t elements);
