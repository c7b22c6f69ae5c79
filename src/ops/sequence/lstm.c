// The LSTM. The gradients that do not depend on the step after are those of linear layers over the
// whole sequence. cl/sequence/lstm.cl has the recurrence.
#include "schedule/sequence/lstm.h"
#include "ops/index/indices.h"
#include "ops/matmul/linear.h"
#include "ops/sequence/recurrent.h"
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"
#include "schedule/matmul/matmul.h"

static lstm_extent extent_of(const sb_recurrence *r) {
    return (lstm_extent){.steps = r->steps, .batch = r->batch, .units = r->units};
}

static sb_tensor sum_of_biases(sb_call *call, const sb_rnn_weights *weights) {
    if (!sb_is_present(weights->input_bias) || !sb_is_present(weights->hidden_bias))
        return sb_is_present(weights->input_bias) ? weights->input_bias : weights->hidden_bias;
    sb_tensor bias = sb_scratch(call, SB_FLOAT32, 1, weights->input_bias.shape);
    sb_map(call, SB_MAP(map_add), SB_TENSORS(bias, weights->input_bias, weights->hidden_bias));
    return bias;
}

void sb_run_lstm(sb_call *call, const sb_recurrence *r) {
    const sb_projection input = {.x = sb_rows_input(call, r->x),
                                 .weight = r->weights.input,
                                 .bias = sum_of_biases(call, &r->weights)};
    const lstm_args args = {.gates = {&r->states.gates},
                            .hidden = {&r->states.hidden},
                            .cell = {&r->states.cell},
                            .order = {&r->order},
                            .extent = extent_of(r)};
    sb_run_lstm_steps(call, args, r->weights.hidden, input);
}

void sb_run_lstm_backward(sb_call *call, const sb_recurrence *r, const sb_rnn_flow *d_inputs,
                          const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs) {
    sb_tensor d_gates = sb_scratch(call, SB_FLOAT32, 3, r->states.gates.shape);
    sb_tensor d_cell = sb_scratch(call, SB_FLOAT32, SB_SHAPE(r->batch, r->units));
    sb_run_copy_or_zero(call, d_cell, d_outputs->cell);
    const lstm_backward_args args = {.d_gates = {&d_gates},
                                     .d_cell = {&d_cell},
                                     .d_hidden = {&d_outputs->sequence},
                                     .d_last = {&d_outputs->hidden},
                                     .gates = {&r->states.gates},
                                     .cell = {&r->states.cell},
                                     .order = {&r->order},
                                     .extent = extent_of(r)};
    sb_run_lstm_steps_backward(call, args, r->weights.hidden);

    sb_tensor d_bias =
        sb_is_present(d_weights->input_bias) ? d_weights->input_bias : d_weights->hidden_bias;
    sb_run_linear_backward(call, d_inputs->sequence, d_weights->input, d_bias, d_gates, r->x,
                           r->weights.input);
    sb_run_linear_backward(call, SB_NONE, d_weights->hidden, SB_NONE, d_gates,
                           sb_slice(r->states.hidden, 0, 0, r->steps), r->weights.hidden);
    if (sb_is_present(d_weights->input_bias))
        sb_run_copy(call, d_weights->hidden_bias, d_bias);
    sb_run_copy(call, d_inputs->cell, d_cell);
    if (r->steps == 0) {
        sb_run_copy_or_zero(call, d_inputs->hidden, d_outputs->hidden);
        return;
    }
    sb_run_matmul(call, d_inputs->hidden, sb_select(d_gates, 0, 0), r->weights.hidden);
    if (!sb_is_present(r->order))
        return;
    // A row without steps hands its gradient straight on.
    sb_tensor zero = sb_constant(call, 0);
    sb_run_where(call, WHERE_GREATER | WHERE_KEEP,
                 SB_TENSORS(d_inputs->hidden,
                            sb_is_present(d_outputs->hidden) ? d_outputs->hidden : zero, zero,
                            sb_insert_axis(sb_select(r->order, 0, 0), 1)));
}
