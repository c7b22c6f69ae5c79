// Declares recurrent layers, with PyTorch's gates and weights. One call is one layer in one
// direction, over x[steps, batch, inputs]; sb_tape_recurrent stacks them. The floats are float32.
// docs/reference/numerics.md gives the order of the LSTM, and the rules for padding steps.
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

// In one step of a GRU, a and b are each cut into three parts, one for each gate:
//
//     a = matmul(x[t], input_weight) + input_bias
//     b = matmul(h_before, hidden_weight) + hidden_bias
//     r = sigmoid(a_r + b_r)
//     z = sigmoid(a_z + b_z)
//     n = tanh(fma(r, b_n, a_n))
//     h = fma(z, h_before - n, n)
SB_API sb_status sb_gru(sb_context *context, const sb_rnn_flow *outputs,
                        const sb_rnn_states *states, const sb_rnn_flow *inputs,
                        const sb_rnn_weights *weights, const sb_rnn_options *options);

// In both backward ops, every tensor of d_inputs and d_weights is optional.
SB_API sb_status sb_lstm_backward(sb_context *context, const sb_rnn_flow *d_inputs,
                                  const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                                  const sb_rnn_states *states, sb_tensor x,
                                  const sb_rnn_weights *weights, const sb_rnn_options *options);

// The backward pass goes from the last step to the first, and `carry` starts as the gradient of the
// final state. The remaining gradients are those of two linear layers, with da and db as their dy.
//
//     dh    = d_sequence[t] + carry
//     da_n  = tanh_backward(dh * (1 - z), n)
//     db_n  = da_n * r
//     da_r  = db_r = sigmoid_backward(da_n * b_n, r)
//     da_z  = db_z = sigmoid_backward(dh * (h_before - n), z)
//     carry = dh * z + matmul(db, hidden_weight)
SB_API sb_status sb_gru_backward(sb_context *context, const sb_rnn_flow *d_inputs,
                                 const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                                 const sb_rnn_states *states, sb_tensor x,
                                 const sb_rnn_weights *weights, const sb_rnn_options *options);

#endif
