// The pooling of float64, which pooling.c hands on after its checks.
#pragma once

#include "runtime/kernels/launch.h"

// The arguments give the windows and the divisor, and no tensors. With indices, it takes maxima.
void sb_run_float64_pooling(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x,
                            const pool_args *args);
void sb_run_float64_average_pool_backward(sb_call *call, sb_tensor dx, sb_tensor dy,
                                          const pool_args *args);
