// The steps of batch normalisation that other files use. The sum over each channel is also the
// gradient of a convolution's bias.
#pragma once

#include "ops/norm/normalization.h"

// Sums the terms of dense [batch, channels, ...] into dense float32 or float64 y[channels]: first
// each plane, and then the batch. The terms have a statistic for each plane, or for each channel if
// a plane is one element. plain_sums is as in sb_run_sum_of_terms.
void sb_run_channel_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms);

// Returns a view of a dense tensor as [batch, channels, plane].
sb_tensor sb_by_channel(sb_tensor dense);

// Checks an operand [channels] of x.
void sb_check_channels(sb_call *call, const char *name, sb_tensor vector, int flags, sb_tensor x);
// `running_flags` say whether the op reads or writes running statistics that are not frozen.
bool sb_check_batch_norm(sb_call *call, sb_tensor x, sb_tensor weight,
                         const sb_batch_norm_settings *settings, int running_flags);

// Sums dy * z and dy into dense float32 or float64 vectors. x and dy are as sb_by_channel gives
// them, and the statistics are [channels].
void sb_run_gradient_sums(sb_call *call, sb_tensor sum_gz, sb_tensor sum_g, sb_tensor dy,
                          sb_tensor x, sb_norm_statistics statistics);

// These write a y or a dx of any strides, from such operands. A frozen layer's slopes have only the
// gain.
void sb_run_batch_norm_output(sb_call *call, sb_tensor y, sb_tensor x,
                              sb_norm_statistics statistics, sb_tensor weight, sb_tensor bias);
void sb_run_batch_norm_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                sb_norm_statistics statistics, sb_norm_slopes slopes);
