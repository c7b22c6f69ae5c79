// Group normalisation in fused kernels, for a CPU. x and dy are dense [batch, channels, plane]. The
// other operands are as the op has checked them, and may have any strides.
#pragma once

#include "schedule/norm/normalization.h"

typedef struct sb_groups {
    sb_tensor x, weight;
    int64_t count;
    double epsilon;
} sb_groups;

// Returns whether these kernels suit the device, the type and the sizes better than the op's steps.
bool sb_fuses_group_norm(const sb_call *call, const sb_groups *groups);
// The statistics are optional outputs.
void sb_launch_group_norm(sb_call *call, sb_tensor y, sb_norm_statistics statistics,
                          const sb_groups *groups, sb_tensor bias);
// Finds the statistics unless they are given.
void sb_launch_group_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy,
                                   const sb_groups *groups, sb_norm_statistics statistics);
