// Launches kernels that compute in float64.
#pragma once

#include "schedule/elementwise/map.h"
#include "schedule/layout.h"

// An elementary function runs at most this many loop iterations.
enum { SB_ELEMENTARY_ITERATIONS = 32 };

// Returns the variant of a kernel that uses cl/lib/float64/arithmetic.h. It has the device's own
// doubles if those pass the probe, and software floating point otherwise.
sb_task sb_in_float64(sb_call *call, sb_task task);
// Returns the float64 variant of a kernel with many operations. For some drivers that variant holds
// the given operation alone.
sb_task sb_for_float64_operation(sb_call *call, sb_task task, uint32_t operation);
// Returns the D_LANES of the float64 variants.
int64_t sb_float64_lanes(sb_call *call);
// Runs an F64_ operation on an output and up to three inputs of any float types.
void sb_map_float64(sb_call *call, uint32_t operation, const sb_map_operands *operands);
// Casts between float types through float64, with every NaN made canonical. y may be absent.
void sb_run_float_cast(sb_call *call, sb_tensor y, sb_tensor x);
// These return dense float64 scratch.
sb_tensor sb_float64_copy(sb_call *call, sb_tensor x);
sb_tensor sb_float64_constant(sb_call *call, int64_t value);
