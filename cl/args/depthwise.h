// Arguments of depthwise.cl.
#pragma once

#include "types.h"

#define BAND_ELEMENTS 4096 // half of a core's L1 cache

// Tap t of pixel p reads the image at first + p * stride + t * dilation, or a zero outside it.
typedef struct depthwise_axis {
    i64 inputs, pixels;
    i64 first, stride, taps, dilation;
} depthwise_axis;

typedef struct image_strides {
    i64 batch, channel, row, column;
} image_strides;

typedef struct depthwise_args {
    launch_plan plan;
    tensor_arg pixels;  // y, or dy
    tensor_arg image;   // dense
    tensor_arg weights; // dense [channels, taps down, taps across], or their gradient
    tensor_arg bias;
    i64 batch, channels;
    image_strides pixel_strides;
    depthwise_axis down, across;
    i64 band_pixels; // the rows of pixels that one band serves
    i64 pitch;       // from one row of a band to the next
} depthwise_args;
