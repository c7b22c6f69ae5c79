// The launcher of an LSTM's recurrence.
#pragma once

#include "runtime/kernels/launch.h"

// These run all steps. The caller sets the sizes in `args`, and its tensors apart from `weights`.
// The hidden weight is [4 * units, units], with any strides.
void sb_run_lstm_steps(sb_call *call, lstm_args args, sb_tensor weight);
void sb_run_lstm_steps_backward(sb_call *call, lstm_backward_args args, sb_tensor weight);
