// Batch normalisation in a few launches, for a GPU. x and dy are dense [batch, channels, plane].
// The other operands are as the op has checked them, and may have any strides.
//
// Each function returns false, and changes no operand, where the op's own steps suit the device,
// the type or the sizes better.
#pragma once

#include "schedule/norm/normalization.h"

// Also updates the running statistics. The batch's statistics are optional outputs.
bool sb_launch_batch_norm(sb_call *call, sb_tensor y, sb_norm_statistics statistics, sb_tensor x,
                          sb_tensor weight, sb_tensor bias, const sb_batch_norm_settings *settings);
bool sb_launch_batch_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                                   sb_tensor weight, sb_norm_statistics statistics, bool is_frozen);
