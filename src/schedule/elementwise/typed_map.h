// Launches the element-wise kernels over any types, of cl/lib/typed_map.h.
#pragma once

#include "schedule/elementwise/map.h"

// These launch a typed MAP function, and fill in the `types` of the task's scalars.
void sb_map_typed(sb_call *call, sb_task task, const sb_map_operands *operands);
void sb_map_typed_looping(sb_call *call, sb_task task, const sb_map_operands *operands,
                          int64_t iterations);
// Packs the types of the first `count` operands, for the member `types` of a kernel's arguments.
uint32_t sb_types_of(const sb_map_operands *operands, int count);
// Returns the variant of a kernel that uses cl/lib/typed.h. It is the general one, unless there are
// enough elements to repay a build for these types and this operation.
sb_task sb_for_types(const sb_call *call, sb_task task, uint32_t types, uint32_t operation,
                     int64_t elements);
