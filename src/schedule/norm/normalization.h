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
