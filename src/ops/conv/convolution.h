#pragma once

#include "runtime/kernels/launch.h"

// As the public ops. These check the shapes.
typedef struct sb_convolution_gradients {
    sb_tensor x, weight, bias;
} sb_convolution_gradients;
void sb_run_convolution(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias,
                        const sb_convolution_options *options);
void sb_run_convolution_backward(sb_call *call, sb_convolution_gradients d, sb_tensor dy,
                                 sb_tensor x, sb_tensor weight,
                                 const sb_convolution_options *options);
