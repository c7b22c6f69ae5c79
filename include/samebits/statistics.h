// Norms, distances, moments and histograms. docs/compound.md gives their orders.
//
// Floats may each have any float type. An op computes in float64 if its first output is that, and
// else in float32. A reduction's y has the shape of x with the axis dropped, or kept with size 1.
#ifndef SAMEBITS_STATISTICS_H
#define SAMEBITS_STATISTICS_H

#include <samebits/tensor.h>

// log(sum(exp(x))), without overflow. An empty axis gives -infinity.
SB_API sb_status sb_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis);

// sum(|x|^p)^(1 / p). A p of 0 counts what is not zero, and an infinite one gives an extreme of
// |x|.
SB_API sb_status sb_p_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p);
// Scales down each line along the axis whose p-norm is above the limit. y has the shape of x.
SB_API sb_status sb_limit_norms(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p,
                                double limit);

// y[batch, m, n] has the p-norms of the differences between the rows of a[batch, m, width] and
// those of b[batch, n, width]. p is not negative.
SB_API sb_status sb_distances(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, double p);
// For the gradient of b, swap a and b, and transpose dy and y.
SB_API sb_status sb_distances_backward(sb_context *context, sb_tensor da, sb_tensor dy, sb_tensor y,
                                       sb_tensor a, sb_tensor b, double p);
// The same for a p of 2, as one matrix product. It is faster, and less accurate for near rows.
SB_API sb_status sb_distances_by_product(sb_context *context, sb_tensor y, sb_tensor a,
                                         sb_tensor b);

// What normalises x along the axis: its mean, and 1 / sqrt(variance + epsilon).
SB_API sb_status sb_moments(sb_context *context, sb_tensor mean, sb_tensor inverse_deviation,
                            sb_tensor x, int axis, double epsilon);
// The gradient of (x - mean) * inverse_deviation * weight, from those moments along the last axis.
// They and the optional weight broadcast to x. The weight's gradient is a sum of weight_terms.
SB_API sb_status sb_normalized_backward(sb_context *context, sb_tensor dx, sb_tensor weight_terms,
                                        sb_tensor dy, sb_tensor x, sb_tensor weight, sb_tensor mean,
                                        sb_tensor inverse_deviation);

// Which of so many equal bins from low to high each element is in, or `count` if it is in none. The
// last bin holds `high` too. The bins are SB_INT32 or SB_INT64, and it computes in the type of x.
SB_API sb_status sb_histogram_bins(sb_context *context, sb_tensor bins, sb_tensor x, double low,
                                   double high, int64_t count);
// y[n] = counts[n] / sum(counts) / the widths between edges[n + 1].
SB_API sb_status sb_histogram_density(sb_context *context, sb_tensor y, sb_tensor counts,
                                      sb_tensor edges);

#endif
