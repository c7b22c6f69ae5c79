// Launches copies, casts and fills, on operands that are already checked.
#pragma once

#include "runtime/kernels/launch.h"

// Copies the bits of x into y, unless y is absent. Between types of different sizes it casts.
void sb_run_copy(sb_call *call, sb_tensor y, sb_tensor x);
void sb_run_cast(sb_call *call, sb_tensor y, sb_tensor x);
// Fills y with the bits of an element of its own type.
void sb_run_fill(sb_call *call, sb_tensor y, uint64_t bits);
// Fills y with an element of the type `from`, given by its bits and converted to y's type.
void sb_run_fill_converted(sb_call *call, sb_tensor y, uint64_t bits, sb_dtype from);
// Copies x, or fills with +0 where x is absent.
void sb_run_copy_or_zero(sb_call *call, sb_tensor y, sb_tensor x);
// Returns float32 scratch of rank 0 that holds those bits.
sb_tensor sb_constant(sb_call *call, uint32_t bits);
