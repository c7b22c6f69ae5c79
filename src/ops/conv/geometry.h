// How windows slide over x[batch, channels, ...], for every convolution and pooling.
#pragma once

#include "runtime/kernels/launch.h"

enum { SB_MAX_SPATIAL_AXES = 3 };

// Tap t of output o reads the input o * stride - padding + t * dilation. An axis that x lacks has a
// window, a stride and a dilation of 1, and no padding.
typedef struct sb_geometry {
    int64_t window[SB_MAX_SPATIAL_AXES], stride[SB_MAX_SPATIAL_AXES];
    int64_t padding[SB_MAX_SPATIAL_AXES], dilation[SB_MAX_SPATIAL_AXES];
    sb_tensor output; // only its shape counts; an axis in which no window fits has size 0
} sb_geometry;

// These convert the options of the ops for one or two axes. Those of a convolution may be NULL.
sb_windows sb_convolution_windows(const sb_convolution_options *options);
sb_windows sb_pool_windows(const sb_pool_options *options);
// Returns whether the caller's struct may be read.
bool sb_check_windows(sb_call *call, const sb_windows *windows);
// Fills in the defaults and counts the windows. A convolution's window is that of its weight, and
// pooling has no weight. Any options are safe here, and the op checks their ranges.
sb_geometry sb_geometry_of(sb_tensor x, sb_tensor weight, const sb_windows *windows);
// Returns whether one more window, which is cut short, starts before the padding at the end of an
// axis with that many inputs. PyTorch's ceil_mode counts it.
bool sb_has_short_window(const sb_geometry *g, int axis, int64_t inputs);

// Returns the number of elements in one channel of one sample. x must have passed sb_check.
int64_t sb_plane_size(sb_tensor x);
// Checks that x and y have the same batch and channels, followed by one to three axes.
void sb_check_resized(sb_call *call, sb_tensor y, sb_tensor x);
