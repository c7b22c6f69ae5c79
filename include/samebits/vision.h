// Declares convolution, pooling, normalisation, resizing and detection, with PyTorch's definitions.
// x is [batch, channels, height, width], or [batch, channels, length] for the one-dimensional
// forms, which use the first of each pair of options. A tap is one of the inputs that an output
// reads. The conventions of ops.h hold here too.
//
// docs/reference/numerics.md gives the orders of convolution, pooling and normalisation, and
// defines the notation of the formulas here.
#ifndef SAMEBITS_VISION_H
#define SAMEBITS_VISION_H

#include <samebits/ops.h>

// ---- Convolution and pooling ----
// Convolutions take 16-bit floats. Convolution and pooling also take float64 for all their floats,
// which is slow, and is meant for checking gradients.

// All zero, or NULL, is the plain convolution: a stride, dilation or group count of 0 stands for 1.
typedef struct sb_convolution_options {
    int32_t stride[2], padding[2], dilation[2], groups;
} sb_convolution_options;

// Returns the size of the output along one axis of a convolution or pooling, or 0 if no window
// fits. shapes.h has whole shapes.
SB_API int64_t sb_window_count(int64_t size, int64_t window, int32_t stride, int32_t padding,
                               int32_t dilation);

// The weight is [out, channels / groups, window...], and the optional bias is [out]. With their
// padding, x and y must each have fewer than 2^31 elements.
SB_API sb_status sb_convolution(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                                sb_tensor bias, const sb_convolution_options *options);
// Each of the three outputs is optional.
SB_API sb_status sb_convolution_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                         sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                         sb_tensor weight, const sb_convolution_options *options);

// A stride of 0 stands for the window. The padding is at most half the window.
typedef struct sb_pool_options {
    int32_t window[2], stride[2], padding[2];
    bool exclude_padding; // from the divisor of an average
} sb_pool_options;

// Without options, pooling is adaptive: the shape of y decides the windows.
// `places` has the shape of y, and holds the row-major index of each maximum in its channel of x.
SB_API sb_status sb_max_pool(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                             const sb_pool_options *options);
SB_API sb_status sb_max_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                      sb_tensor places, const sb_pool_options *options);
SB_API sb_status sb_average_pool(sb_context *context, sb_tensor y, sb_tensor x,
                                 const sb_pool_options *options);
SB_API sb_status sb_average_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                          const sb_pool_options *options);

// ---- Convolution and pooling in 3-D ----
// x is [batch, channels, depth, height, width]. The types are those of the ops above.

// A dilation or group count of 0 stands for 1. A stride of 0 stands for 1 in a convolution, and for
// the window in pooling.
typedef struct sb_windows {
    size_t size;       // sizeof(sb_windows), so that the struct can grow
    int32_t window[3]; // of pooling
    int32_t stride[3], padding[3], dilation[3];
    int32_t groups;       // of a convolution
    int32_t divisor;      // of an average; 0 stands for the count of its terms
    bool exclude_padding; // from that count
} sb_windows;

// These two work on a copy of x for each tap in depth, which must have fewer than 2^31 elements.
SB_API sb_status sb_convolution_3d(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                                   sb_tensor bias, const sb_windows *windows);
SB_API sb_status sb_convolution_3d_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                            sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                            sb_tensor weight, const sb_windows *windows);

// Without windows, pooling is adaptive. With them, the shape of y may count a last window that is
// cut short, as PyTorch's ceil_mode does. Only a maximum may have a dilation.
SB_API sb_status sb_max_pool_3d(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                                const sb_windows *windows);
SB_API sb_status sb_max_pool_3d_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor places);
SB_API sb_status sb_average_pool_3d(sb_context *context, sb_tensor y, sb_tensor x,
                                    const sb_windows *windows);
SB_API sb_status sb_average_pool_3d_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                             const sb_windows *windows);

// ---- Batch and group norm ----
// These ops take 16-bit floats. If x is float64, all float operands must be.

// PyTorch's usual momentum and epsilon are 0.1 and 1e-5.
typedef struct sb_batch_norm_options {
    sb_tensor running_mean, running_variance; // [channels]; optional unless frozen
    float momentum, epsilon;
    // A frozen layer is in evaluation mode, and normalises with the running statistics. Any other
    // uses those of the batch, and its forward pass updates the running ones.
    bool frozen;
} sb_batch_norm_options;

// x[batch, channels, ...] has any rank from 2. weight, bias and the three gradients are optional.
SB_API sb_status sb_batch_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                               sb_tensor bias, const sb_batch_norm_options *options);
SB_API sb_status sb_batch_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                        sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                        sb_tensor weight, const sb_batch_norm_options *options);

// x[batch, channels, ...] is normalised in that many groups of neighbouring channels. weight and
// bias are [channels]; they and the three gradients are optional.
SB_API sb_status sb_group_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                               sb_tensor bias, int64_t groups, float epsilon);
SB_API sb_status sb_group_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                        sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                        sb_tensor weight, int64_t groups, float epsilon);

// These are the options of the ops below. Their numbers are doubles, for the sake of float64.
typedef struct sb_batch_norm_settings {
    sb_tensor running_mean, running_variance;
    double momentum, epsilon;
    bool frozen;
} sb_batch_norm_settings;

// These forward passes also write the mean and 1 / sqrt(variance + epsilon), which are [channels]
// or [batch, groups]. The backward passes start from those, and so are faster. A frozen layer
// ignores both. All give the bits of the ops above, if the statistics are not 16-bit floats.
SB_API sb_status sb_batch_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor mean,
                                               sb_tensor inverse_deviation, sb_tensor x,
                                               sb_tensor weight, sb_tensor bias,
                                               const sb_batch_norm_settings *settings);
SB_API sb_status sb_batch_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                        sb_tensor d_weight, sb_tensor d_bias,
                                                        sb_tensor dy, sb_tensor x, sb_tensor weight,
                                                        sb_tensor mean, sb_tensor inverse_deviation,
                                                        const sb_batch_norm_settings *settings);
SB_API sb_status sb_group_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor mean,
                                               sb_tensor inverse_deviation, sb_tensor x,
                                               sb_tensor weight, sb_tensor bias, int64_t groups,
                                               double epsilon);
SB_API sb_status sb_group_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                        sb_tensor d_weight, sb_tensor d_bias,
                                                        sb_tensor dy, sb_tensor x, sb_tensor weight,
                                                        sb_tensor mean, sb_tensor inverse_deviation,
                                                        int64_t groups);

// ---- Batch normalisation in parts ----
// These are the steps for a batch that is split, as between processes. counts[parts] has each
// part's number of values in a channel, in any integer or float type.

// Finds a part's statistics and its biased variance, which are all [channels] and optional.
SB_API sb_status sb_batch_statistics(sb_context *context, sb_tensor mean,
                                     sb_tensor inverse_deviation, sb_tensor variance, sb_tensor x,
                                     const sb_batch_norm_settings *settings);

// Finds the whole batch's statistics from those of its parts, which are [parts, channels]. This op
// and the one above update the running statistics that the settings have.
//
// Below, part k has n[k] values in a channel, the mean m[k] and the inverse standard deviation
// r[k]. Each sum runs over the parts, and a part without values adds +0.
//
//     n       = sum(n[k])
//     mean    = sum(m[k] * n[k]) / n
//     v[k]    = max(1 / (r[k] * r[k]) - epsilon, +0)
//     squares = sum(fma(m[k] - mean, m[k] - mean, v[k]) * n[k])
//     r       = 1 / sqrt(squares / n + epsilon)
//
// The new variance for the running statistics is squares / (n - 1).
SB_API sb_status sb_combine_batch_statistics(sb_context *context, sb_tensor mean,
                                             sb_tensor inverse_deviation, sb_tensor means,
                                             sb_tensor inverse_deviations, sb_tensor counts,
                                             const sb_batch_norm_settings *settings);
// Normalises a part with the whole batch's statistics.
SB_API sb_status sb_batch_norm_from_statistics(sb_context *context, sb_tensor y, sb_tensor x,
                                               sb_tensor weight, sb_tensor bias, sb_tensor mean,
                                               sb_tensor inverse_deviation);

// Finds a part's two sums over each channel, and its contributions to the gradients of the weight
// and the bias. All four are [channels] and optional. Here r is the whole batch's
// inverse_deviation.
//
//     sum_dy         = sum(dy)
//     d_bias         = sum_dy
//     sum_dy_centred = dot(dy, x - mean)
//     d_weight       = sum_dy_centred * r
SB_API sb_status sb_batch_norm_backward_sums(sb_context *context, sb_tensor sum_dy,
                                             sb_tensor sum_dy_centred, sb_tensor d_weight,
                                             sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                             sb_tensor mean, sb_tensor inverse_deviation);

// Finds a part's dx from the totals of those two sums over all parts. With z = (x - mean) * r:
//
//     dx = (r * weight) * fma(-z, sum_dy_centred * r / n, dy - sum_dy / n)
SB_API sb_status sb_batch_norm_backward_from_sums(sb_context *context, sb_tensor dx, sb_tensor dy,
                                                  sb_tensor x, sb_tensor weight, sb_tensor mean,
                                                  sb_tensor inverse_deviation, sb_tensor sum_dy,
                                                  sb_tensor sum_dy_centred, sb_tensor counts);

// ---- Fractional pooling ----

// Computes starts[planes, outputs], the indices at which the windows of fractional pooling start
// along an axis of that size. shifts[planes] are random numbers in the interval from 0 up to 1, of
// any float type. The last window ends with the axis, and the others start here:
//
//     step      = (size - window) / (outputs - 1)
//     starts[i] = trunc((i + shift) * step) - trunc(shift * step)
SB_API sb_status sb_fractional_starts(sb_context *context, sb_tensor starts, sb_tensor shifts,
                                      int64_t size, int64_t window);

// ---- Padding and interpolation ----
// These ops work along the one to three axes after [batch, channels].

typedef struct sb_padding {
    bool repeats_edge; // else it reflects, by less than the axis's size
    int64_t before[3]; // the shape of y decides what comes after; a negative amount crops
} sb_padding;

// sb_pad takes any type, and copies bits unchanged. Its gradient takes float32 or float64, and
// undoes one axis at a time, from the last. Along that axis, each input gets the sequential sum of
// the gradients of its copies.
SB_API sb_status sb_pad(sb_context *context, sb_tensor y, sb_tensor x, const sb_padding *padding);
SB_API sb_status sb_pad_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                 const sb_padding *padding);

// Along each axis, an output has 1, 1, 2 or 4 taps.
typedef enum sb_interpolation_mode {
    SB_NEAREST,
    SB_NEAREST_EXACT,
    SB_LINEAR,
    SB_CUBIC,
} sb_interpolation_mode;

typedef struct sb_interpolation {
    sb_interpolation_mode mode;
    bool aligns_corners; // not for the nearest modes
    float steps[3];      // inputs for each output; 0 stands for what the sizes give
} sb_interpolation;

// The shape of y decides the sizes. An axis has 1 to 2^30 inputs, and at most 2^30 outputs. The
// step that the sizes give is inputs / outputs, or (inputs - 1) / (outputs - 1) with aligned
// corners.
//
// The op blends along one axis at a time, from the last. Output o lies at the position s, which
// with aligned corners is always o * step. Let i = floor(s) and t = s - i. The index of each tap is
// clamped to the axis.
//
//     mode              s                               result
//     SB_NEAREST        o * step                        the bits of x[i]
//     SB_NEAREST_EXACT  (o + 0.5) * step                the bits of x[i]
//     SB_LINEAR         max((o + 0.5) * step - 0.5, 0)  x[i] + (x[i + 1] - x[i]) * t
//     SB_CUBIC          (o + 0.5) * step - 0.5          the blend below
//
//     x[i - 1] * far(t + 1) + x[i] * near(t) + x[i + 1] * near(1 - t) + x[i + 2] * far(2 - t)
//     near(d) = (d * 1.25 - 2.25) * d * d + 1
//     far(d)  = ((d * -0.75 + 3.75) * d - 6) * d + 3
//
// SB_CUBIC also takes SB_UINT8 for x and y, and then works in fixed point, as PyTorch does. Each
// axis rounds its weights to 15 fractional bits, with halves away from zero, or to 14 bits if a
// weight would become 1. Each blend is an exact sum, which is rounded with halves up and clamped to
// a byte.
SB_API sb_status sb_interpolate(sb_context *context, sb_tensor y, sb_tensor x,
                                const sb_interpolation *how);

// Computes the gradient, and takes 16-bit floats. Each combination of one tap for each axis has its
// own share of the gradient. A share passes dy through the axes, from the first: a cubic tap
// multiplies the value g by its weight, and the two linear taps give g - g * t and g * t. Each
// input takes the sequential sum of those terms, in the row-major order of the outputs. The shares
// are then added, from the last combination to the first.
//
// dx may have one more axis, in front, with an entry for each combination. It then gets the shares
// separately, for a caller that adds other gradients in between.
SB_API sb_status sb_interpolate_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         const sb_interpolation *how);
// Computes one of those shares alone, with the shape of x. The combinations of taps count from 0,
// in row-major order.
SB_API sb_status sb_interpolate_backward_share(sb_context *context, sb_tensor share, sb_tensor dy,
                                               int64_t combination, const sb_interpolation *how);
// Computes the index that each tap reads, as places[taps, outputs], and its weight. The axis has
// that many inputs, and uses steps[0]. Both linear taps get the weight of the second.
SB_API sb_status sb_interpolation_taps(sb_context *context, sb_tensor places, sb_tensor weights,
                                       int64_t inputs, const sb_interpolation *how);

// Resizes with a linear or cubic filter that widens as an axis shrinks. An axis has 1 to 2^20
// elements.
//
// The op resizes one axis at a time, from the last. The filter is a triangle, or Keys's cubic with
// the parameter -0.5, and is stretched by the step where that is above 1. Each of an output's
// weights is divided by their sum. The outputs and the gradient then combine their taps as in
// sb_grid_sample, and the gradient takes the axes from the first.
SB_API sb_status sb_antialias(sb_context *context, sb_tensor y, sb_tensor x,
                              const sb_interpolation *how);
SB_API sb_status sb_antialias_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       const sb_interpolation *how);

typedef enum sb_filter { SB_FILTER_LINEAR, SB_FILTER_CUBIC, SB_FILTER_LANCZOS } sb_filter;

typedef struct sb_resizing {
    sb_filter filter;
    bool antialiases; // The filter then widens as an axis shrinks, and ends at the image's edge.
    bool aligns_corners;
    double steps[3]; // inputs for each output, up to 2^18; 0 stands for what the sizes give
} sb_resizing;

// Resizes float32 or float64, with weights that are computed in float64 and then rounded to the
// image's type. It is slower than the ops above. An axis has 1 to 2^20 elements.
//
// The op takes the axes and combines the taps as sb_antialias does. Output o lies at
// s = (o + 0.5) * step - 0.5, or at o * step with aligned corners and no antialiasing. The stretch
// is max(step, 1) with antialiasing, and else 1. The taps read the inputs i from
// floor(s - stretch * radius) + 1 on, at the distances d = abs((i - s) / stretch).
//
//     filter             radius  weight
//     SB_FILTER_LINEAR   1       1 - d
//     SB_FILTER_CUBIC    2       Keys's cubic, with -0.5 under antialiasing, and else -0.75
//     SB_FILTER_LANCZOS  3       sinc(d) * sinc(d / 3)
//
// Without antialiasing there are 2 * radius taps, whose indices are clamped to the axis. With it,
// the taps are the inputs on the axis with d < radius, and each weight is divided by their sum.
SB_API sb_status sb_resize(sb_context *context, sb_tensor y, sb_tensor x, const sb_resizing *how);
SB_API sb_status sb_resize_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                    const sb_resizing *how);

// ---- Sampling at points ----
// These ops work along the two or three axes after [batch, channels].

typedef enum sb_outside { SB_OUTSIDE_ZEROS, SB_OUTSIDE_BORDER, SB_OUTSIDE_REFLECTION } sb_outside;

// NULL stands for the linear mode, with zeros outside.
typedef struct sb_grid_sampling {
    sb_interpolation_mode mode; // any but SB_NEAREST_EXACT
    sb_outside outside;
    bool aligns_corners;
} sb_grid_sampling;

// grid[batch, outputs..., axes] has a coordinate from -1 to 1 for each axis, from the last. An axis
// has 1 to 2^20 inputs. The floats are all float32 or all float64.
//
// A coordinate becomes the position fma(coordinate, half the axis's length, its middle), whose
// fractional part is t. A linear axis has the weights 1 - t and t, and a cubic one those of Keys's
// cubic with the parameter -0.75. A tap's weight is the product of its axes' weights, from the
// outermost. The output starts from +0, and takes fma(weight, x, output) for each tap inside the
// image, in row-major order.
//
// Keys's cubic with the parameter a is this function of the distance d:
//
//     fma(fma(a + 2, d, -(a + 3)) * d, d, 1) where d < 1, else fma(fma(d - 5, d, 8), d, -4) * a
SB_API sb_status sb_grid_sample(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor grid,
                                const sb_grid_sampling *how);

// Both gradients are optional. An element of dx is the sequential sum of its terms dy * weight.
// That sum takes the first tap of every output, in the outputs' order, then the second tap of every
// output, and so on. For one coordinate of d_grid, the op repeats the forward pass with the
// derivative of that axis's weight in place of the weight, and takes the dot product of the result
// and dy over the channels.
SB_API sb_status sb_grid_sample_backward(sb_context *context, sb_tensor dx, sb_tensor d_grid,
                                         sb_tensor dy, sb_tensor x, sb_tensor grid,
                                         const sb_grid_sampling *how);

// ---- Detection ----
// These ops have torchvision's definitions, and take 16-bit floats.

// Computes the non-maximum suppression of boxes[n, 4], each (left, top, right, bottom), with
// scores[n]. `count`, of rank 0, gets the number of boxes that are kept. indices[n] gets those
// boxes from the best on, and then the others.
//
// The op goes through the boxes by decreasing score. NaN comes first, both zeros are the same
// score, and equal scores keep their order. A box is kept unless ratio > threshold for an earlier
// box that was kept. That comparison with the double is exact.
//
//     area    = (right - left) * (bottom - top)
//     overlap = max(min(right) - max(left), 0) * max(min(bottom) - max(top), 0)
//     ratio   = overlap / ((area_a + area_b) - overlap)
//
// The time is proportional to n times the number of boxes that are kept, and the memory to n.
SB_API sb_status sb_nms(sb_context *context, sb_tensor indices, sb_tensor count, sb_tensor boxes,
                        sb_tensor scores, double threshold);

typedef struct sb_roi_align_options {
    float scale;     // pixels of x for each unit of a region's coordinates
    int32_t samples; // along each axis of a bin; 0 stands for one for each pixel, rounded up
    bool aligned;    // Pixels have their centres at halves, and a region may be smaller than one.
} sb_roi_align_options;

// regions[n, 5] holds an index into the batch of x, and then left, top, right and bottom. y is
// [n, channels, bins down, bins across], and gets the mean of each bin's bilinear samples. A bad
// index is reported as in indexing.h. An axis has 1 to 2^20 pixels.
//
// A region's corners are first multiplied by the scale. If one is then NaN, or more than 2^20
// pixels from the origin, the region's outputs are NaN and it passes no gradient back. Along each
// axis, the corners are low and high, and shift is 0.5 for aligned regions and else 0:
//
//     start    = low - shift
//     length   = (high - shift) - start, but at least 1 unless aligned
//     size     = length / bins
//     n        = samples, or max(ceil(size), 0) if that option is 0
//     position = (start + bin * size) + ((i + 0.5) * size) / n, for sample i of the bin
//
// A sample below -1 or above the number of pixels is left out, and any other is clamped to the
// first and the last pixel. With t = position - floor(position), it gives the weight 1 - t to that
// pixel and t to the next, which at the edge is the same pixel.
//
// Each of a sample's four pixels has the product of its two weights. The first pixel is multiplied
// by that, and the others follow by fma, in row-major order. y is the sequential sum of the bin's
// samples in row-major order, divided by count = max(n_down * n_across, 1).
SB_API sb_status sb_roi_align(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor regions,
                              const sb_roi_align_options *options);

// Each row of pixels in dx starts from +0, and takes the regions in order, and their bins in
// row-major order. For a bin, w is the sequential sum of the weights that its rows of samples give
// to this row. Unless w is zero, each sample across the bin then sets
// dx = fma((w / count) * weight, dy, dx) at its left pixel, and then at its right one.
SB_API sb_status sb_roi_align_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor regions, const sb_roi_align_options *options);

// Takes the maximum of each bin instead. `indices` has the shape of y, and holds the row-major
// index of each maximum in its channel of x, or -1 if the bin has none.
//
// The corners are scaled and checked as in sb_roi_align, and rounded to whole pixels, with halves
// away from zero. With size = max(high - low + 1, 1) / bins, a bin starts at
// low + floor(bin * size) and ends before low + ceil((bin + 1) * size), within the image. An empty
// bin gives +0. Any other starts from the lowest finite float32 and takes each pixel that is
// greater, in row-major order, so it ignores NaNs. A pixel of dx is the sequential sum of the dy of
// its bins, in the row-major order of y.
SB_API sb_status sb_roi_pool(sb_context *context, sb_tensor y, sb_tensor indices, sb_tensor x,
                             sb_tensor regions, float scale);
SB_API sb_status sb_roi_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                      sb_tensor indices, sb_tensor regions);

// Computes a convolution along two axes in which each tap of each output pixel reads x at an offset
// of its own. offsets is [batch, offset groups * window * 2, y's height, y's width], down before
// across. The optional mask, with half as many channels, multiplies the samples. The op works on a
// copy of x for each tap, which must have fewer than 2^31 elements.
//
// A tap's position is that of a plain convolution plus its offset. With
// t = position - floor(position) along each axis, each of the four pixels around it has the weight
// ((1 - t or t) * (1 - t or t)) * mask. The sample starts from +0, and takes by fma those pixels
// that lie inside the image, in row-major order. A position that is NaN reads the first pixel four
// times, with the weight NaN. y is then a convolution with a 1 x 1 window, whose channels are the
// samples of each input channel at each tap.
SB_API sb_status sb_deformable_convolution(sb_context *context, sb_tensor y, sb_tensor x,
                                           sb_tensor weight, sb_tensor bias, sb_tensor offsets,
                                           sb_tensor mask, const sb_convolution_options *options);

// Each gradient is optional.
typedef struct sb_deformable_gradients {
    sb_tensor x, weight, bias, offsets, mask;
} sb_deformable_gradients;

// That 1 x 1 convolution gives the gradients of the weight and the bias, and d_samples.
//
// A pixel of x gets the sequential sum of its terms d_samples * weight: first as the upper left
// pixel of all samples in order, then as the upper right, the lower left and the lower right. The
// mask's gradient is the dot product, over an offset group's channels, of d_samples and the samples
// without their mask. An offset's gradient is the same dot product with the mask, and with -1 and 1
// in place of 1 - t and t along the offset's axis.
SB_API sb_status sb_deformable_convolution_backward(sb_context *context,
                                                    const sb_deformable_gradients *gradients,
                                                    sb_tensor dy, sb_tensor x, sb_tensor weight,
                                                    sb_tensor offsets, sb_tensor mask,
                                                    const sb_convolution_options *options);

#endif
