// Declares all that the reference shares with the kernels: the elementary functions and Philox,
// compiled over the host's own floats. Tests check them against MPFR and Random123.
#pragma once

#include <stdint.h>

// This declares sb_shared_exp, sb_shared_log and so on.
#define SB_SHARED_FUNCTIONS(EACH)                                                                  \
    EACH(exp) EACH(log) EACH(tanh) EACH(sigmoid) EACH(expm1) EACH(erf) EACH(sin) EACH(cos)
#define SB_DECLARE_UNARY(name) float sb_shared_##name(float x);
SB_SHARED_FUNCTIONS(SB_DECLARE_UNARY)

float sb_shared_pow(float a, float b);
float sb_shared_normal(uint32_t word);
// Applies an F64_ operation that is not plain arithmetic.
double sb_shared_float64(uint32_t operation, double a, double b, double c);
// Computes the sine and cosine of pi times x.
void sb_shared_sincospi(double x, double *sine, double *cosine);
// Replaces the counter with its block.
void sb_shared_philox(uint32_t counter[4], uint32_t key_low, uint32_t key_high);
