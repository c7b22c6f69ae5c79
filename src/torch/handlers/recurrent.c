// Handles one layer of an LSTM or a GRU in one direction. A GRU has no cell. The package's
// _handlers/recurrent_layer.py defines both ops, and gives their shapes.
#include "torch/tensors.h"

#define WEIGHTS(args)                                                                              \
    (&(sb_rnn_weights){.input = (args)->w_ih.tensor,                                               \
                       .hidden = (args)->w_hh.tensor,                                              \
                       .input_bias = (args)->b_ih.tensor,                                          \
                       .hidden_bias = (args)->b_hh.tensor})
#define OPTIONS(args)                                                                              \
    (&(sb_rnn_options){.lengths = (args)->lengths.tensor, .reverse = (args)->reverse.integer})

static sb_tensor new_floats(sb_aten_call *call, bool is_wanted, int rank, const int64_t *shape) {
    return is_wanted ? sb_aten_new(call, SB_FLOAT32, rank, shape) : SB_NONE;
}

static void return_flow(sb_aten_call *call, const sb_rnn_flow *flow) {
    sb_aten_return(call, flow->sequence);
    sb_aten_return(call, flow->hidden);
    sb_aten_return(call, flow->cell);
}

SB_ATEN_HANDLER(recurrent_layer, input, hidden, cell, w_ih, w_hh, b_ih, b_hh, lengths, reverse) {
    const sb_rnn_flow inputs = {
        .sequence = args->input.tensor, .hidden = args->hidden.tensor, .cell = args->cell.tensor};
    if (!sb_aten_require(call, inputs.sequence.rank == 3 && inputs.hidden.rank == 2, SB_CAUSE_SHAPE,
                         "the input must be [steps, batch, inputs], and a state [batch, units]"))
        return;
    const bool is_lstm = sb_is_present(inputs.cell);
    const int64_t steps = inputs.sequence.shape[0], batch = inputs.hidden.shape[0],
                  units = inputs.hidden.shape[1];
    const sb_rnn_flow outputs = {.sequence = new_floats(call, true, SB_SHAPE(steps, batch, units)),
                                 .hidden = new_floats(call, true, SB_SHAPE(batch, units)),
                                 .cell = new_floats(call, is_lstm, SB_SHAPE(batch, units))};
    const sb_rnn_states states = {
        .hidden = new_floats(call, true, SB_SHAPE(steps + 1, batch, units)),
        .cell = new_floats(call, is_lstm, SB_SHAPE(steps + 1, batch, units)),
        .gates = new_floats(call, true, SB_SHAPE(steps, batch, 4 * units))};
    SB_ATEN_RUN(call, is_lstm ? sb_lstm : sb_gru, &outputs, &states, &inputs, WEIGHTS(args),
                OPTIONS(args));
    return_flow(call, &outputs);
    sb_aten_return(call, states.hidden);
    sb_aten_return(call, states.cell);
    sb_aten_return(call, states.gates);
}

static sb_tensor new_gradient(sb_aten_call *call, const sb_aten_value *output_mask, int index,
                              const sb_aten_value *of) {
    const bool is_wanted = sb_aten_is_wanted(output_mask, index) && sb_is_present(of->tensor);
    return new_floats(call, is_wanted, of->tensor.rank, of->tensor.shape);
}

SB_ATEN_HANDLER(recurrent_layer_backward, input, hidden, cell, w_ih, w_hh, b_ih, b_hh, lengths,
                reverse, grad_output, grad_hidden, grad_cell, hiddens, cells, gates, output_mask) {
    const sb_aten_value *mask = &args->output_mask;
    const sb_rnn_flow d_inputs = {.sequence = new_gradient(call, mask, 0, &args->input),
                                  .hidden = new_gradient(call, mask, 1, &args->hidden),
                                  .cell = new_gradient(call, mask, 2, &args->cell)};
    const sb_rnn_weights d_weights = {.input = new_gradient(call, mask, 3, &args->w_ih),
                                      .hidden = new_gradient(call, mask, 4, &args->w_hh),
                                      .input_bias = new_gradient(call, mask, 5, &args->b_ih),
                                      .hidden_bias = new_gradient(call, mask, 6, &args->b_hh)};
    const sb_rnn_flow d_outputs = {.sequence = args->grad_output.tensor,
                                   .hidden = args->grad_hidden.tensor,
                                   .cell = args->grad_cell.tensor};
    const sb_rnn_states states = {
        .hidden = args->hiddens.tensor, .cell = args->cells.tensor, .gates = args->gates.tensor};
    SB_ATEN_RUN(call, sb_is_present(args->cell.tensor) ? sb_lstm_backward : sb_gru_backward,
                &d_inputs, &d_weights, &d_outputs, &states, args->input.tensor, WEIGHTS(args),
                OPTIONS(args));
    return_flow(call, &d_inputs);
    sb_aten_return(call, d_weights.input);
    sb_aten_return(call, d_weights.hidden);
    sb_aten_return(call, d_weights.input_bias);
    sb_aten_return(call, d_weights.hidden_bias);
}
