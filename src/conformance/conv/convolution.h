// The reference of a convolution along two axes, from which that along three is made.
#pragma once

#include "conformance/reference.h"

// The bias and its gradient may be NULL.
typedef struct flat_convolution {
    int64_t x_shape[4], weight_shape[4], y_shape[4];
    sb_convolution_options options;
    scalar *x, *weight, *bias, *y, *dy, *dx, *d_weight, *d_bias;
} flat_convolution;

void EXPORTED(sb_solve_convolution)(const flat_convolution *g);
