// The parts of resampling.c with which other ops read an image between its pixels.
#pragma once

#include "runtime/kernels/launch.h"

enum { SB_MAX_SAMPLED_AXIS = 1 << 20 };

// Checks that float32 positions and int32 indices reach all of x[batch, channels, ...].
void sb_check_sampled_axes(sb_call *call, const char *name, sb_tensor x);

// The input that each tap reads, and its weight. Both are dense [batch, taps, outputs]. A tap whose
// index is the number of inputs is left out.
typedef struct sb_taps {
    sb_tensor indices, weights;
} sb_taps;
sb_taps sb_new_taps(sb_call *call, int64_t batch, int64_t count, int64_t outputs);

// Returns scratch [batch, channels, outputs] from dense x[batch, channels, inputs], which has the
// type of the weights: float32 or float64.
sb_tensor sb_blend(sb_call *call, sb_tensor x, sb_taps t);
// Returns the gradient of sb_blend.
sb_tensor sb_blend_backward(sb_call *call, sb_tensor dy, sb_taps t, int64_t inputs);

// Returns the taps of one axis, with a batch of 1. The weights may be wider than the image.
typedef sb_taps sb_axis_filter(sb_call *call, const void *options, int axis, int64_t inputs,
                               int64_t outputs);
// Resizes one axis at a time, from the last. The gradient takes them from the first.
void sb_blend_each_axis(sb_call *call, bool backward, sb_tensor to, sb_tensor from,
                        sb_axis_filter *filter, const void *options);

// ---- In float64 ----

sb_tensor sb_float64_blend(sb_call *call, sb_tensor x, sb_taps t);
// Returns the taps of points[batch, axes, outputs].
sb_taps sb_float64_grid_taps(sb_call *call, sb_tensor points, grid_scalars s);
// Rounds down numbers that are below 2^51 in magnitude.
sb_tensor sb_floor_of_positions(sb_call *call, sb_tensor x);
// Returns Keys's cubic with that parameter, at distances from 0 to 2.
sb_tensor sb_keys_cubic(sb_call *call, sb_tensor d, double parameter);
