// The operands that the schedules of normalisations share with their ops.
#pragma once

#include "schedule/layout.h"

// The mean and the inverse standard deviation, with which z = (x - mean) * inverse.
typedef struct sb_norm_statistics {
    sb_tensor mean, inverse;
} sb_norm_statistics;

typedef struct sb_norm_gradients {
    sb_tensor x, weight, bias;
} sb_norm_gradients;

// These act like sb_float32_input, sb_float32_output and sb_commit_output. An absent output becomes
// scratch of `count` elements.
sb_norm_statistics sb_statistics_input(sb_call *call, sb_norm_statistics s);
sb_norm_statistics sb_statistics_output(sb_call *call, sb_norm_statistics s, int64_t count);
void sb_commit_statistics(sb_call *call, sb_norm_statistics s, sb_norm_statistics dense);

// These act like sb_dense_output and sb_commit_output.
sb_norm_gradients sb_gradients_output(sb_call *call, sb_norm_gradients d);
void sb_commit_gradients(sb_call *call, sb_norm_gradients d, sb_norm_gradients dense);
