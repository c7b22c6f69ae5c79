#pragma once

#include "runtime/kernels/launch.h"

// All steps of the recurrence. The caller sets the tensors but `weights`, and the sizes. The weight
// is [4 * units, units], with any strides.
void sb_run_lstm_steps(sb_call *call, lstm_args args, sb_tensor weight);
void sb_run_lstm_steps_backward(sb_call *call, lstm_backward_args args, sb_tensor weight);
