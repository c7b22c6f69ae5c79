// The linear layer without its checks, for the ops that contain one.
#pragma once

#include "runtime/kernels/launch.h"

void sb_run_linear(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias);
void sb_run_linear_backward(sb_call *call, sb_tensor dx, sb_tensor d_weight, sb_tensor d_bias,
                            sb_tensor dy, sb_tensor x, sb_tensor weight);
