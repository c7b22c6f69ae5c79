// Steps of float32 arithmetic that other ops run on operands which they have already checked.
#pragma once

#include "schedule/elementwise/map.h"

// Computes y = x / count, with the count rounded to float32.
void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count);
// Computes y = 1 / x.
void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x);
// Computes y = fma(x, factor, shift).
void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift);
// Computes y = a * b + c, with two roundings.
void sb_run_multiply_then_add(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c);
