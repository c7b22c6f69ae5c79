// The sum over each channel, which is also the gradient of a convolution's bias.
#pragma once

#include "schedule/reduce/reduce.h"

// Sums the terms of dense [batch, channels, ...] into dense float32 y[channels]: first each plane,
// and then the batch. The terms have a statistic for each plane, or for each channel if a plane is
// one element. plain_sums is as in sb_run_sum_of_terms.
void sb_run_channel_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms);
