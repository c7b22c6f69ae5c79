// Arguments of resampling.cl and convolution_deformable.cl. All tensors are dense.
#pragma once

#include "types.h"

// These have the values of sb_outside.
enum { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION };

typedef struct grid_scalars {
    i32 width, height, depth; // a flat image has a depth of 0
    i32 tap_bits;             // an axis has 2^tap_bits taps
    i32 outside, aligns_corners;
    i32 slope_axis; // the coordinate by which the weights are differentiated, or -1
} grid_scalars;

typedef struct filter_scalars {
    real_arg step;           // between two outputs, in inputs
    real_arg reach, stretch; // the radius of the filter, and the factor by which it is widened
    i32 inputs, is_cubic;
} filter_scalars;

typedef struct deformation_scalars {
    i32 height, width;
    i32 slope_axis; // 0 or 1 to differentiate the weights by the offset down or across, or -1
} deformation_scalars;

typedef struct blend_args {
    launch_plan plan;
    tensor_arg y;                // [batch, channels, outputs]
    tensor_arg x;                // [batch, channels, inputs]
    tensor_arg indices, weights; // [batch, taps, outputs]; a tap at the index `inputs` is left out
    i64 channels, inputs, taps;
} blend_args;
