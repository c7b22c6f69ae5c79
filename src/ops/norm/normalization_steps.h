// The sums and element-wise steps of all normalisations. Each has a kernel for float32 and the
// 16-bit floats, and the same order as a formula of other ops for float64. The type of its first
// output decides. Operands are already checked, and broadcast to that output.
#pragma once

#include "runtime/rounding.h"
#include "schedule/norm/normalization.h"
#include "schedule/reduce/reduce.h"

// These return x, or if it is absent a float32 constant that leaves a product or a sum unchanged.
sb_tensor sb_or_one(sb_call *call, sb_tensor x);
sb_tensor sb_or_minus_zero(sb_call *call, sb_tensor x);

// Acts like sb_run_sum_of_terms.
void sb_norm_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                 sb_reduction shape);
// Sums dense x[rows, n] into y[n], which may be absent or strided.
void sb_norm_sum_rows(sb_call *call, sb_tensor y, sb_tensor x);
// Computes y = x / count.
void sb_norm_divide(sb_call *call, sb_tensor y, sb_tensor x, int64_t count);
// Computes y = x * weight. The weight is optional, here and below, and so is the bias.
void sb_norm_scale(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight);
// Computes y = z * weight + bias, with two roundings.
void sb_norm_scale_then_shift(sb_call *call, sb_tensor y, sb_tensor z, sb_tensor weight,
                              sb_tensor bias);
// Computes the inverse standard deviation y = 1 / sqrt(squares / count + epsilon).
void sb_norm_inverse(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count, double epsilon);
// Moves a running statistic, if it is present, toward sum / count.
void sb_norm_update(sb_call *call, sb_tensor running, sb_tensor sum, int64_t count,
                    double momentum);
// Computes y = fma(z, weight, bias).
void sb_norm_output(sb_call *call, sb_tensor y, sb_tensor x, sb_norm_statistics statistics,
                    sb_tensor weight, sb_tensor bias);

// These have one value for each mean. g is the gradient that is normalised away.
typedef struct sb_norm_slopes {
    sb_tensor mean_g, mean_gz, gain;
} sb_norm_slopes;
// Computes dx = gain * fma(-z, mean_gz, g - mean_g).
void sb_norm_input_gradient(sb_call *call, sb_tensor dx, sb_tensor g, sb_tensor x,
                            sb_norm_statistics statistics, sb_norm_slopes slopes);
// The slopes of batch norm come in with sums in place of their means, and without the gain. This
// copies those sums to d_weight and d_bias, and completes the slopes.
void sb_norm_channel_gradients(sb_call *call, sb_tensor d_weight, sb_tensor d_bias,
                               sb_norm_slopes slopes, sb_tensor inverse, sb_tensor weight,
                               int64_t count);
