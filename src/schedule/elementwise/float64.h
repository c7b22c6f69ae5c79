#pragma once

#include "schedule/elementwise/map.h"
#include "schedule/layout.h"

// An upper estimate of the loop iterations in one elementary function.
enum { SB_ELEMENTARY_ITERATIONS = 32 };

// For a kernel that uses cl/lib/float64/arithmetic.h: the variant with the device's doubles, or
// without.
sb_task sb_in_float64(sb_call *call, sb_task task);
// The same for a kernel with many operations, which some drivers need built one at a time.
sb_task sb_for_float64_operation(sb_call *call, sb_task task, uint32_t operation);
// That variant's D_LANES.
int64_t sb_float64_lanes(sb_call *call);
// An F64_ operation, on an output and up to three inputs of any float types.
void sb_map_float64(sb_call *call, uint32_t operation, const sb_map_operands *operands);
// Between float types, by way of float64. It stores one NaN. y is optional.
void sb_run_float_cast(sb_call *call, sb_tensor y, sb_tensor x);
// Dense scratch.
sb_tensor sb_float64_copy(sb_call *call, sb_tensor x);
sb_tensor sb_float64_constant(sb_call *call, int64_t value);
