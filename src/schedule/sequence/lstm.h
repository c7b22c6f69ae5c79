// The launcher of an LSTM's recurrence.
#pragma once

#include "runtime/kernels/launch.h"

// The input's terms of the gates are a linear layer on x[steps * batch, inputs].
typedef struct sb_projection {
    sb_tensor x, weight, bias;
} sb_projection;

// These run all steps. The caller sets the sizes in `args`, and its tensors apart from the weights
// and the projection's. The hidden weight is [4 * units, units], with any strides.
void sb_run_lstm_steps(sb_call *call, lstm_args args, sb_tensor weight, sb_projection input);
void sb_run_lstm_steps_backward(sb_call *call, lstm_backward_args args, sb_tensor weight);
