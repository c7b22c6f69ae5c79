#pragma once

#include "runtime/kernels/launch.h"

// Keeps the bits, or casts between types of different sizes.
void sb_run_copy(sb_call *call, sb_tensor y, sb_tensor x);
void sb_run_cast(sb_call *call, sb_tensor y, sb_tensor x);
// With the bits of an element of y's type.
void sb_run_fill(sb_call *call, sb_tensor y, uint64_t bits);
// With the bits of an element of the type `from`.
void sb_run_fill_converted(sb_call *call, sb_tensor y, uint64_t bits, sb_dtype from);
// Copies x, or fills with +0 where x is absent.
void sb_run_copy_or_zero(sb_call *call, sb_tensor y, sb_tensor x);
// Scratch of rank 0.
sb_tensor sb_constant(sb_call *call, uint32_t bits);
