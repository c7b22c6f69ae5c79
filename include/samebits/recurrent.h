// Recurrent layers, with PyTorch's gates and weights. One call is one layer in one direction, over
// x[steps, batch, inputs]; sb_tape_recurrent stacks them.
#ifndef SAMEBITS_RECURRENT_H
#define SAMEBITS_RECURRENT_H

#include <samebits/ops.h>

// An LSTM has the four gates i, f, g, o, and a GRU the three gates r, z, n.
typedef struct sb_rnn_weights {
    sb_tensor input;                   // [gates * units, inputs]
    sb_tensor hidden;                  // [gates * units, units]
    sb_tensor input_bias, hidden_bias; // [gates * units], optional
} sb_rnn_weights;

// Holds a layer's inputs or outputs, or their gradients. All are optional but the input sequence,
// and an absent state is zero. A GRU has no cell.
typedef struct sb_rnn_flow {
    sb_tensor sequence;     // [steps, batch, inputs or units]
    sb_tensor hidden, cell; // [batch, units]
} sb_rnn_flow;

// The forward pass keeps these for the backward pass, in the order in which it takes the steps.
typedef struct sb_rnn_states {
    sb_tensor hidden, cell; // [steps + 1, batch, units]: before each step, and after the last
    sb_tensor gates;        // [steps, batch, 4 * units], for a GRU too
} sb_rnn_states;

// Options that are all zero, or NULL, take every step from first to last.
typedef struct sb_rnn_options {
    // [batch], optional. Past its length a row is not read, keeps its state, and gives
    // +0. A length out of range counts as 0, and is reported like a bad index.
    sb_tensor lengths;
    bool reverse; // from each row's last step to its first
} sb_rnn_options;

SB_API sb_status sb_lstm(sb_context *context, const sb_rnn_flow *outputs,
                         const sb_rnn_states *states, const sb_rnn_flow *inputs,
                         const sb_rnn_weights *weights, const sb_rnn_options *options);
SB_API sb_status sb_gru(sb_context *context, const sb_rnn_flow *outputs,
                        const sb_rnn_states *states, const sb_rnn_flow *inputs,
                        const sb_rnn_weights *weights, const sb_rnn_options *options);

// Every tensor of d_inputs and d_weights is optional.
SB_API sb_status sb_lstm_backward(sb_context *context, const sb_rnn_flow *d_inputs,
                                  const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                                  const sb_rnn_states *states, sb_tensor x,
                                  const sb_rnn_weights *weights, const sb_rnn_options *options);
SB_API sb_status sb_gru_backward(sb_context *context, const sb_rnn_flow *d_inputs,
                                 const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                                 const sb_rnn_states *states, sb_tensor x,
                                 const sb_rnn_weights *weights, const sb_rnn_options *options);

#endif
