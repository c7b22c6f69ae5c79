// All that the reference shares with the kernels: the elementary functions and Philox, compiled
// over the host's own floats. Tests check them against MPFR and Random123.
#pragma once

#include <stdint.h>

float sb_shared_exp(float x);
float sb_shared_log(float x);
float sb_shared_tanh(float x);
float sb_shared_sigmoid(float x);
float sb_shared_expm1(float x);
float sb_shared_erf(float x);
float sb_shared_sin(float x);
float sb_shared_cos(float x);
float sb_shared_pow(float a, float b);
float sb_shared_normal(uint32_t word);
// An F64_ operation that is not plain arithmetic.
double sb_shared_float64(uint32_t operation, double a, double b, double c);
// Of pi times x.
void sb_shared_half_turns(double x, double *sine, double *cosine);
// Replaces the counter with its block.
void sb_shared_philox(uint32_t counter[4], uint32_t key_low, uint32_t key_high);
