// Declares norms, distances, moments and histograms. The formulas give each rounding, in the
// notation of docs/reference/numerics.md. In them, sign leaves a zero or a NaN as it is.
//
// Float operands may have any float type. An op computes in float64 if its first output is float64,
// and else in float32. A number such as p is first rounded to that type. A reduction's y has the
// shape of x with the axis dropped, or kept with size 1.
#ifndef SAMEBITS_STATISTICS_H
#define SAMEBITS_STATISTICS_H

#include <samebits/tensor.h>

// ---- Statistics ----

// Computes log(sum(exp(x - m))) + m with m = max(x), which does not overflow. If m is not finite,
// the result is m. An empty axis gives -infinity.
SB_API sb_status sb_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis);

// Computes pow(sum(pow(abs(x), p)), 1 / p), where 1 / p is computed in float64 and then rounded.
// Some values of p take other steps:
//
//     0          the number of nonzero elements
//     0.5        the sum is squared by one multiplication
//     1          sum(abs(x))
//     2          sb_norm
//     infinite   max(abs(x)), or min(abs(x)) for -infinity
SB_API sb_status sb_p_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p);

// Scales down each vector along the axis whose p-norm is above the limit. y has the shape of x. It
// is x * (limit / (norm + 1e-7)) for such a vector, and x * 1 for any other.
SB_API sb_status sb_limit_norms(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p,
                                double limit);
// Computes what normalises x along the axis: its mean, and 1 / sqrt(variance + epsilon).
SB_API sb_status sb_moments(sb_context *context, sb_tensor mean, sb_tensor inverse_deviation,
                            sb_tensor x, int axis, double epsilon);

// Computes the gradient of (x - mean) * inverse_deviation * weight along the last axis. The moments
// and the optional weight broadcast to x. The weight's gradient is a sum of weight_terms.
//
//     z            = (x - mean) * inverse_deviation
//     dz           = dy * weight
//     dx           = (dz - mean(dz) - z * mean(dz * z)) * inverse_deviation
//     weight_terms = dy * z
SB_API sb_status sb_normalized_backward(sb_context *context, sb_tensor dx, sb_tensor weight_terms,
                                        sb_tensor dy, sb_tensor x, sb_tensor weight, sb_tensor mean,
                                        sb_tensor inverse_deviation);

// ---- Distances ----

// y[batch, m, n] gets sb_p_norm of the difference d = a - b between each row of a[batch, m, width]
// and each row of b[batch, n, width]. p must not be negative.
SB_API sb_status sb_distances(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, double p);

// Computes the gradient of a, which is the sum of slope * dy over the rows of b, or +0 for a p of
// 0. For the gradient of b, swap a and b, and transpose dy and y. The slope is +0 where d is zero,
// and elsewhere it depends on p:
//
//     2          abs(d) / y * sign(d)
//     infinite   sign(d) where abs(d) equals y, else +0
//     any other  pow(abs(d) / y, p - 1) * sign(d)
SB_API sb_status sb_distances_backward(sb_context *context, sb_tensor da, sb_tensor dy, sb_tensor y,
                                       sb_tensor a, sb_tensor b, double p);

// Computes sb_distances for a p of 2 by one matrix multiplication, which is faster, but less
// accurate for rows that are close. It extends the rows to (-2 a, dot(a, a), 1) and
// (b, 1, dot(b, b)), and takes sqrt(max(matmul of those two, +0)).
SB_API sb_status sb_distances_by_product(sb_context *context, sb_tensor y, sb_tensor a,
                                         sb_tensor b);

// ---- Histogram ----

// Finds each element's bin among `count` equal ones from low to high. The bin is
// trunc((x - low) * count / (high - low)), in float64 if x is float64, and else in float32. The
// last bin includes `high`, and an element in no bin gets `count`. `bins` is SB_INT32 or SB_INT64.
SB_API sb_status sb_histogram_bins(sb_context *context, sb_tensor bins, sb_tensor x, double low,
                                   double high, int64_t count);
// Computes y[n] = counts[n] / sum(counts) / the widths between edges[n + 1].
SB_API sb_status sb_histogram_density(sb_context *context, sb_tensor y, sb_tensor counts,
                                      sb_tensor edges);

#endif
