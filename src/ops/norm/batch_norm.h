#pragma once

#include "schedule/reduce/reduce.h"

// Dense float32 y[channels] from terms over dense [batch, channels, ...], with a statistic for each
// plane, or for each channel where a plane is one element. It takes each plane's sum, then the sum
// of those. plain_sums is as in sb_run_sum_of_terms.
void sb_run_channel_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms);
// Gives [batch, channels, length] a width of 1.
sb_tensor sb_as_image(sb_tensor x);
