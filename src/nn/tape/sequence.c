// Stacks of recurrent layers on the tape.
#include "nn/support.h"

typedef struct pass {
    bool gru;
    sb_rnn_options options;
    sb_rnn_states states;
} pass;

// The inputs are x and then the members of sb_rnn_layer.
static sb_status pass_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs, *d_out = step->d_outputs;
    const pass *p = step->saved;
    return (p->gru ? sb_gru_backward : sb_lstm_backward)(
        step->context, &(sb_rnn_flow){d_in[0], d_in[5], d_in[6]},
        &(sb_rnn_weights){d_in[1], d_in[2], d_in[3], d_in[4]},
        &(sb_rnn_flow){d_out[0], d_out[1], d_out[2]}, &p->states, in[0],
        &(sb_rnn_weights){in[1], in[2], in[3], in[4]}, &p->options);
}

static sb_rnn_outputs record_pass(sb_tape *tape, sb_node x, const sb_rnn_layer *layer, pass p) {
    sb_tape_entry entry = {pass_backward,
                           {x, layer->input_weight, layer->hidden_weight, layer->input_bias,
                            layer->hidden_bias, layer->initial_hidden, layer->initial_cell},
                           SB_SAVED(p)};
    sb_tensor in[SB_TAPE_MAX_INPUTS];
    for (int i = 0; i < SB_TAPE_MAX_INPUTS; i++)
        in[i] = sb_tape_value(tape, entry.inputs[i]);
    int64_t steps = in[0].shape[0], batch = in[0].shape[1], units = in[2].shape[1];
    p.states.hidden = sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(steps + 1, batch, units));
    p.states.gates = sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(steps, batch, 4 * units));
    // The outputs are views of the states, unless the steps are taken in another order.
    entry.outputs[0] = sb_slice(p.states.hidden, 0, 1, steps);
    entry.outputs[1] = sb_select(p.states.hidden, 0, steps);
    if (!p.gru) {
        p.states.cell = sb_tape_like(tape, p.states.hidden);
        entry.outputs[2] = sb_select(p.states.cell, 0, steps);
    }
    sb_rnn_flow outputs = {0};
    if (p.options.reverse || sb_is_present(p.options.lengths))
        outputs.sequence = entry.outputs[0] = sb_tape_like(tape, entry.outputs[0]);
    sb_status status = (p.gru ? sb_gru : sb_lstm)(
        sb_tape_context(tape), &outputs, &p.states, &(sb_rnn_flow){in[0], in[5], in[6]},
        &(sb_rnn_weights){in[1], in[2], in[3], in[4]}, &p.options);
    sb_node first = sb_tape_record(tape, status, &entry);
    return first == SB_NO_NODE ? (sb_rnn_outputs){0}
                               : (sb_rnn_outputs){first, first + 1, p.gru ? SB_NO_NODE : first + 2};
}

sb_rnn_outputs sb_tape_recurrent(sb_tape *tape, sb_node x, const sb_rnn_layer *layers,
                                 const sb_rnn_stack *stack) {
    sb_rnn_stack s = stack ? *stack : (sb_rnn_stack){0};
    if (!layers || s.layers < 0)
        return (sb_rnn_outputs){sb_tape_refuse(
            tape, "sb_tape_recurrent: the layers are NULL, or their count is negative")};
    sb_rnn_outputs top = {x};
    for (int level = 0; level == 0 || level < s.layers; level++) {
        x = top.sequence;
        if (level > 0 && sb_is_nonzero(s.dropout)) {
            x = sb_tape_dropout(tape, x, s.dropout, s.source);
            s.source.offset += (uint64_t)sb_element_count(sb_tape_value(tape, x));
        }
        top = record_pass(tape, x, layers++, (pass){s.gru, {s.lengths, false}});
        if (!s.bidirectional)
            continue;
        sb_rnn_outputs back = record_pass(tape, x, layers++, (pass){s.gru, {s.lengths, true}});
        top.sequence = sb_tape_join(tape, (sb_node[]){top.sequence, back.sequence}, 2, -1);
        top.last_hidden = sb_tape_join(tape, (sb_node[]){top.last_hidden, back.last_hidden}, 2, -1);
        if (!s.gru)
            top.last_cell = sb_tape_join(tape, (sb_node[]){top.last_cell, back.last_cell}, 2, -1);
    }
    return top;
}
