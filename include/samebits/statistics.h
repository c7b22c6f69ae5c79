// Declares norms, distances, moments and histograms. docs/reference/numerics.md gives their orders.
//
// Float operands may have any float type. An op computes in float64 if its first output is float64,
// and else in float32. A reduction's y has the shape of x with the axis dropped, or kept with size
// 1.
#ifndef SAMEBITS_STATISTICS_H
#define SAMEBITS_STATISTICS_H

#include <samebits/tensor.h>

// ---- Statistics ----

// Computes log(sum(exp(x))) without overflow. An empty axis gives -infinity.
SB_API sb_status sb_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Computes sum(|x|^p)^(1 / p). A p of 0 counts nonzeros, and an infinite p gives an extreme of |x|.
SB_API sb_status sb_p_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p);
// Scales down each line along the axis whose p-norm is above the limit. y has the shape of x.
SB_API sb_status sb_limit_norms(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p,
                                double limit);
// Computes what normalises x along the axis: its mean, and 1 / sqrt(variance + epsilon).
SB_API sb_status sb_moments(sb_context *context, sb_tensor mean, sb_tensor inverse_deviation,
                            sb_tensor x, int axis, double epsilon);
// Computes the gradient of (x - mean) * inverse_deviation * weight along the last axis. The moments
// and the optional weight broadcast to x. The weight's gradient is a sum of weight_terms.
SB_API sb_status sb_normalized_backward(sb_context *context, sb_tensor dx, sb_tensor weight_terms,
                                        sb_tensor dy, sb_tensor x, sb_tensor weight, sb_tensor mean,
                                        sb_tensor inverse_deviation);

// ---- Distances ----

// y[batch, m, n] gets the p-norms of the differences between the rows of a[batch, m, width] and
// those of b[batch, n, width]. p must not be negative.
SB_API sb_status sb_distances(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, double p);
// For the gradient of b, swap a and b, and transpose dy and y.
SB_API sb_status sb_distances_backward(sb_context *context, sb_tensor da, sb_tensor dy, sb_tensor y,
                                       sb_tensor a, sb_tensor b, double p);
// Computes sb_distances for a p of 2 by one matmul: faster, but less accurate for near rows.
SB_API sb_status sb_distances_by_product(sb_context *context, sb_tensor y, sb_tensor a,
                                         sb_tensor b);

// ---- Histogram ----

// Finds each element's bin among `count` equal ones from low to high, in the type of x. The last
// bin includes `high`, and an element in no bin gets `count`. `bins` is SB_INT32 or SB_INT64.
SB_API sb_status sb_histogram_bins(sb_context *context, sb_tensor bins, sb_tensor x, double low,
                                   double high, int64_t count);
// Computes y[n] = counts[n] / sum(counts) / the widths between edges[n + 1].
SB_API sb_status sb_histogram_density(sb_context *context, sb_tensor y, sb_tensor counts,
                                      sb_tensor edges);

#endif
