// Launches the CPU's kernels for a convolution in which each channel has one filter of its own.
#pragma once

#include "runtime/kernels/launch.h"

// Images are [batch, channels, height, width].
typedef struct sb_depthwise {
    sb_tensor pixels;  // y, or dy; with any strides
    sb_tensor image;   // dense, and not padded
    sb_tensor weights; // [channels, taps down, taps across], or their gradient
    depthwise_axis down, across;
} sb_depthwise;
// Returns whether these kernels take the layer and its gradients. Otherwise it runs as a matmul.
bool sb_suits_depthwise(const sb_call *call, const sb_depthwise *d);
void sb_run_depthwise(sb_call *call, sb_depthwise d, sb_tensor bias);
void sb_run_depthwise_weight_gradient(sb_call *call, sb_depthwise d);
