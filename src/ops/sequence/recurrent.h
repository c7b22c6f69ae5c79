// The interface between recurrent.c and the two kinds of cell, lstm.c and gru.c.
#pragma once

#include "runtime/kernels/launch.h"

#include <samebits/recurrent.h>

// Sequences here are in the order in which the steps are taken, so a row's idle steps come last.
typedef struct sb_recurrence {
    int64_t steps, batch, inputs, units;
    sb_tensor x;
    sb_rnn_states states; // dense
    sb_rnn_weights weights;
    sb_tensor order; // [steps, batch], optional: the row of the caller's x, or -1 at an idle step
} sb_recurrence;

// The caller has put the initial state at step 0 of r->states.
void sb_run_lstm(sb_call *call, const sb_recurrence *r);
void sb_run_gru(sb_call *call, const sb_recurrence *r);

// The tensors of d_outputs must be dense.
void sb_run_lstm_backward(sb_call *call, const sb_recurrence *r, const sb_rnn_flow *d_inputs,
                          const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs);
void sb_run_gru_backward(sb_call *call, const sb_recurrence *r, const sb_rnn_flow *d_inputs,
                         const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs);
