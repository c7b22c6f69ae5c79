// The parts of convolution.c from which the other convolutions are made.
#pragma once

#include "ops/conv/geometry.h"

// Checks the options and the shapes of a convolution along any number of axes. y may be dy.
sb_geometry sb_check_convolution(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x,
                                 sb_tensor weight, const sb_windows *windows);

// These two do the work of the public ops, and check shapes but not types.
typedef struct sb_convolution_gradients {
    sb_tensor x, weight, bias;
} sb_convolution_gradients;
void sb_run_convolution(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias,
                        const sb_convolution_options *options);
void sb_run_convolution_backward(sb_call *call, sb_convolution_gradients d, sb_tensor dy,
                                 sb_tensor x, sb_tensor weight,
                                 const sb_convolution_options *options);
// Checks the shapes of the gradients that are present.
void sb_check_convolution_gradients(sb_call *call, sb_convolution_gradients d, sb_tensor x,
                                    sb_tensor weight);

// These two do the same for float64, along any number of axes.
void sb_run_float64_convolution(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight,
                                sb_tensor bias, const sb_windows *windows);
void sb_run_float64_convolution_backward(sb_call *call, sb_convolution_gradients d, sb_tensor dy,
                                         sb_tensor x, sb_tensor weight, const sb_windows *windows);
