// Convolution, pooling, normalisation, resizing and detection, with PyTorch's definitions. x is
// [batch, channels, height, width], or [batch, channels, length] for the one-dimensional forms,
// which use the first of each pair of options.
#ifndef SAMEBITS_VISION_H
#define SAMEBITS_VISION_H

#include <samebits/ops.h>

// All zero, or NULL, is the plain convolution: a stride, dilation or group count of 0 stands for 1.
typedef struct sb_convolution_options {
    int32_t stride[2], padding[2], dilation[2], groups;
} sb_convolution_options;

// Convolution and pooling also take float64 for all their floats, slowly: see
// docs/reference/numerics.md.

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

// ---- Along three axes, for x[batch, channels, depth, height, width] ----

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

// ---- Normalisation ----
// If x is float64, all float operands must be.

// PyTorch's usual momentum and epsilon are 0.1 and 1e-5.
typedef struct sb_batch_norm_options {
    sb_tensor running_mean, running_variance; // [channels]; optional unless frozen
    float momentum, epsilon;
    // A frozen layer normalises with the running statistics. Any other uses those of the batch, and
    // its forward pass updates the running ones.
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
// Finds the whole batch's statistics from those of its parts, which are [parts, channels]. Both ops
// update the running statistics that the settings have.
SB_API sb_status sb_combine_batch_statistics(sb_context *context, sb_tensor mean,
                                             sb_tensor inverse_deviation, sb_tensor means,
                                             sb_tensor inverse_deviations, sb_tensor counts,
                                             const sb_batch_norm_settings *settings);
// Normalises a part with the whole batch's statistics.
SB_API sb_status sb_batch_norm_from_statistics(sb_context *context, sb_tensor y, sb_tensor x,
                                               sb_tensor weight, sb_tensor bias, sb_tensor mean,
                                               sb_tensor inverse_deviation);
// Finds a part's sums of dy and of dy * (x - mean), and its shares of the other two gradients. All
// four are [channels] and optional.
SB_API sb_status sb_batch_norm_backward_sums(sb_context *context, sb_tensor sum_dy,
                                             sb_tensor sum_dy_centred, sb_tensor d_weight,
                                             sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                             sb_tensor mean, sb_tensor inverse_deviation);
// Finds a part's dx from the totals of those two sums over all parts.
SB_API sb_status sb_batch_norm_backward_from_sums(sb_context *context, sb_tensor dx, sb_tensor dy,
                                                  sb_tensor x, sb_tensor weight, sb_tensor mean,
                                                  sb_tensor inverse_deviation, sb_tensor sum_dy,
                                                  sb_tensor sum_dy_centred, sb_tensor counts);

// Computes starts[planes, outputs], the indices at which the windows of fractional pooling start
// along an axis of that size. shifts[planes] are random numbers in [0, 1), of any float type.
SB_API sb_status sb_fractional_starts(sb_context *context, sb_tensor starts, sb_tensor shifts,
                                      int64_t size, int64_t window);

// ---- Padding and interpolation, along the one to three axes after [batch, channels] ----

typedef struct sb_padding {
    bool repeats_edge; // else it reflects, by less than the axis's size
    int64_t before[3]; // the shape of y decides what comes after; a negative amount crops
} sb_padding;

// sb_pad takes any type, and copies bits unchanged. Its gradient takes float32 or float64.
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

// The shape of y decides the sizes. An axis has 1 to 2^30 inputs, and at most 2^30 outputs.
// SB_CUBIC also takes SB_UINT8 for both, and then works in fixed point, as PyTorch does.
SB_API sb_status sb_interpolate(sb_context *context, sb_tensor y, sb_tensor x,
                                const sb_interpolation *how);
// dx may have one more axis, in front, with an entry for each combination of taps. It then gets
// their shares of the gradient separately, for a caller that adds other gradients in between.
// dx and dy may have 16-bit floats.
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

// Resizes float32 or float64, with weights that are computed in float64. It is slower than the ops
// above, and has an order of its own. An axis has 1 to 2^20 elements.
SB_API sb_status sb_resize(sb_context *context, sb_tensor y, sb_tensor x, const sb_resizing *how);
SB_API sb_status sb_resize_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                    const sb_resizing *how);

// ---- Sampling at points, along the two or three axes after [batch, channels] ----

typedef enum sb_outside { SB_OUTSIDE_ZEROS, SB_OUTSIDE_BORDER, SB_OUTSIDE_REFLECTION } sb_outside;

// NULL stands for the linear mode, with zeros outside.
typedef struct sb_grid_sampling {
    sb_interpolation_mode mode; // any but SB_NEAREST_EXACT
    sb_outside outside;
    bool aligns_corners;
} sb_grid_sampling;

// grid[batch, outputs..., axes] has a coordinate from -1 to 1 for each axis, from the last. An axis
// has 1 to 2^20 inputs. Both gradients are optional. The floats may all be float64.
SB_API sb_status sb_grid_sample(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor grid,
                                const sb_grid_sampling *how);
SB_API sb_status sb_grid_sample_backward(sb_context *context, sb_tensor dx, sb_tensor d_grid,
                                         sb_tensor dy, sb_tensor x, sb_tensor grid,
                                         const sb_grid_sampling *how);

// ---- Detection, with torchvision's definitions ----

// Non-maximum suppression of boxes[n, 4], each (left, top, right, bottom), with scores[n]. A box is
// suppressed if its intersection over union with a better box that stays is above the threshold. Of
// equal scores, the earlier is better. `count`, of rank 0, gets the number of boxes that stay.
// indices[n] gets those boxes from the best on, and then the others.
SB_API sb_status sb_nms(sb_context *context, sb_tensor indices, sb_tensor count, sb_tensor boxes,
                        sb_tensor scores, double threshold);

typedef struct sb_roi_align_options {
    float scale;     // pixels of x for each unit of a region's coordinates
    int32_t samples; // along each axis of a bin; 0 stands for one for each pixel, rounded up
    bool aligned;    // Pixels have their centres at halves, and a region may be smaller than one.
} sb_roi_align_options;

// regions[n, 5] holds an index into the batch of x, and then left, top, right and bottom. y is [n,
// channels, bins down, bins across], and gets the mean of each bin's bilinear samples. A bad index
// is reported as in indexing.h. An axis has 1 to 2^20 pixels.
SB_API sb_status sb_roi_align(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor regions,
                              const sb_roi_align_options *options);
SB_API sb_status sb_roi_align_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor regions, const sb_roi_align_options *options);
// Takes the maximum of each bin instead. `indices` has the shape of y, and holds the row-major
// index of each maximum in its channel of x, or -1 if the bin has none.
SB_API sb_status sb_roi_pool(sb_context *context, sb_tensor y, sb_tensor indices, sb_tensor x,
                             sb_tensor regions, float scale);
SB_API sb_status sb_roi_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                      sb_tensor indices, sb_tensor regions);

// A convolution along two axes in which each tap of each output pixel reads x at an offset of its
// own. offsets is [batch, offset groups * window * 2, y's height, y's width], down before across.
// The optional mask, with half as many channels, multiplies the samples. The op works on a copy of
// x for each tap, which must have fewer than 2^31 elements.
SB_API sb_status sb_deformable_convolution(sb_context *context, sb_tensor y, sb_tensor x,
                                           sb_tensor weight, sb_tensor bias, sb_tensor offsets,
                                           sb_tensor mask, const sb_convolution_options *options);
// Each gradient is optional.
typedef struct sb_deformable_gradients {
    sb_tensor x, weight, bias, offsets, mask;
} sb_deformable_gradients;
SB_API sb_status sb_deformable_convolution_backward(sb_context *context,
                                                    const sb_deformable_gradients *gradients,
                                                    sb_tensor dy, sb_tensor x, sb_tensor weight,
                                                    sb_tensor offsets, sb_tensor mask,
                                                    const sb_convolution_options *options);

#endif
