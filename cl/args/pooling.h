// Arguments of pooling.cl and pooling_3d.cl. All tensors are dense.
#pragma once

#include "types.h"

typedef struct pool_axis {
    i32 inputs, outputs;
    i32 window; // 0 if adaptive
    i32 stride, padding, dilation;
    i32 counts_padding; // in the divisor of an average
} pool_axis;

// pooling.cl ignores `deep`, the dilations and the divisor.
typedef struct pool_args {
    launch_plan plan;
    tensor_arg to, from; // y and x, or dx and dy
    tensor_arg indices;  // like y; present for a maximum, and absent for an average
    pool_axis deep, down, across;
    i32 divisor; // of an average; 0 stands for the count of its terms
} pool_args;
