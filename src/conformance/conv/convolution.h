// The reference of convolution along two axes, which that along three axes also uses.
#pragma once

#include "conformance/reference.h"

// The bias and its gradient may be NULL.
typedef struct convolution_2d {
    int64_t x_shape[4], weight_shape[4], y_shape[4];
    sb_convolution_options options;
    scalar *x, *weight, *bias, *y, *dy, *dx, *d_weight, *d_bias;
} convolution_2d;

void EXPORTED(sb_solve_convolution)(const convolution_2d *g);
