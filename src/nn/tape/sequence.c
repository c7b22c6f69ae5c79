// Attention, recurrent layers and the layers over ragged batches on the tape.
#include "nn/tape/record.h"

#include <string.h>

static sb_status attention_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs;
    return sb_masked_attention_backward(step->context, d_in[0], d_in[1], d_in[2], d_in[3],
                                        step->d_outputs[0], in[0], in[1], in[2], step->saved);
}

sb_node sb_tape_masked_attention(sb_tape *tape, sb_node q, sb_node k, sb_node v, sb_node mask,
                                 const sb_attention_options *options) {
    sb_attention_options o = options ? *options : (sb_attention_options){0};
    if (sb_is_present(sb_tape_value(tape, mask)))
        o.mask = sb_tape_value(tape, mask);
    const sb_tensor queries = sb_tape_value(tape, q), values = sb_tape_value(tape, v);
    const sb_tensor y = sb_tape_like(tape, sb_attention_shape(queries, values));
    return SB_RECORD(
        tape, sb_attention(sb_tape_context(tape), y, queries, sb_tape_value(tape, k), values, &o),
        .backward = attention_backward, .inputs = {q, k, v, mask}, .outputs = {y}, SB_SAVED(o));
}

sb_node sb_tape_attention(sb_tape *tape, sb_node q, sb_node k, sb_node v,
                          const sb_attention_options *options) {
    return sb_tape_masked_attention(tape, q, k, v, SB_NO_NODE, options);
}

// ---- Recurrent layers ----

// One layer in one direction. Its inputs on the tape are x and then the members of sb_rnn_layer.
typedef struct rnn_pass {
    bool is_gru;
    sb_rnn_options options;
    sb_rnn_states states;
} rnn_pass;

static sb_rnn_flow flow_of(const sb_tensor *inputs) {
    return (sb_rnn_flow){.sequence = inputs[0], .hidden = inputs[5], .cell = inputs[6]};
}

static sb_rnn_weights weights_of(const sb_tensor *inputs) {
    return (sb_rnn_weights){
        .input = inputs[1], .hidden = inputs[2], .input_bias = inputs[3], .hidden_bias = inputs[4]};
}

static sb_status rnn_backward(const sb_tape_step *step) {
    const rnn_pass *pass = step->saved;
    const sb_tensor *d_out = step->d_outputs;
    const sb_rnn_flow d_inputs = flow_of(step->d_inputs),
                      d_outputs = {.sequence = d_out[0], .hidden = d_out[1], .cell = d_out[2]};
    const sb_rnn_weights weights = weights_of(step->inputs), d_weights = weights_of(step->d_inputs);
    return (pass->is_gru ? sb_gru_backward : sb_lstm_backward)(
        step->context, &d_inputs, &d_weights, &d_outputs, &pass->states, step->inputs[0], &weights,
        &pass->options);
}

static sb_rnn_outputs record_rnn(sb_tape *tape, sb_node x, const sb_rnn_layer *layer,
                                 rnn_pass pass) {
    sb_tape_entry entry = {.backward = rnn_backward,
                           .inputs = {x, layer->input_weight, layer->hidden_weight,
                                      layer->input_bias, layer->hidden_bias, layer->initial_hidden,
                                      layer->initial_cell},
                           SB_SAVED(pass)};
    sb_tensor values[SB_TAPE_MAX_INPUTS];
    for (int i = 0; i < SB_TAPE_MAX_INPUTS; i++)
        values[i] = sb_tape_value(tape, entry.inputs[i]);
    const sb_rnn_flow inputs = flow_of(values);
    const sb_rnn_weights weights = weights_of(values);
    const sb_rnn_states shapes = sb_rnn_state_shapes(inputs.sequence, weights.hidden);
    const int64_t steps = inputs.sequence.shape[0];
    pass.states.hidden = sb_tape_like(tape, shapes.hidden);
    pass.states.gates = sb_tape_like(tape, shapes.gates);
    // The outputs are views of the states, unless the steps are taken in another order.
    entry.outputs[0] = sb_slice(pass.states.hidden, 0, 1, steps);
    entry.outputs[1] = sb_select(pass.states.hidden, 0, steps);
    if (!pass.is_gru) {
        pass.states.cell = sb_tape_like(tape, shapes.cell);
        entry.outputs[2] = sb_select(pass.states.cell, 0, steps);
    }
    sb_rnn_flow outputs = {0};
    if (pass.options.reverse || sb_is_present(pass.options.lengths))
        outputs.sequence = entry.outputs[0] = sb_tape_like(tape, entry.outputs[0]);
    const sb_status status = (pass.is_gru ? sb_gru : sb_lstm)(
        sb_tape_context(tape), &outputs, &pass.states, &inputs, &weights, &pass.options);
    const sb_node first = sb_tape_record(tape, status, &entry);
    if (first == SB_NO_NODE)
        return (sb_rnn_outputs){0};
    return (sb_rnn_outputs){.sequence = first,
                            .last_hidden = first + 1,
                            .last_cell = pass.is_gru ? SB_NO_NODE : first + 2};
}

// Tests the bits, because a comparison would depend on the caller's flush-to-zero mode.
static bool is_nonzero(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits << 1 != 0;
}

sb_rnn_outputs sb_tape_recurrent(sb_tape *tape, sb_node x, const sb_rnn_layer *layers,
                                 const sb_rnn_stack *stack) {
    sb_rnn_stack s = stack ? *stack : (sb_rnn_stack){0};
    if (!layers || s.layers < 0) {
        sb_tape_refuse(tape, SB_CAUSE_VALUE,
                       "sb_tape_recurrent: the layers are NULL, or their count is negative");
        return (sb_rnn_outputs){0};
    }
    sb_rnn_outputs y = {.sequence = x};
    for (int level = 0; level == 0 || level < s.layers; level++) {
        x = y.sequence;
        if (level > 0 && is_nonzero(s.dropout)) {
            x = sb_tape_dropout(tape, x, s.dropout, s.source);
            s.source.offset += (uint64_t)sb_element_count(sb_tape_value(tape, x));
        }
        rnn_pass pass = {.is_gru = s.gru, .options.lengths = s.lengths};
        y = record_rnn(tape, x, layers++, pass);
        if (!s.bidirectional)
            continue;
        pass.options.reverse = true;
        const sb_rnn_outputs reversed = record_rnn(tape, x, layers++, pass);
        y.sequence = sb_tape_join(tape, (sb_node[]){y.sequence, reversed.sequence}, 2, -1);
        y.last_hidden = sb_tape_join(tape, (sb_node[]){y.last_hidden, reversed.last_hidden}, 2, -1);
        if (!s.gru)
            y.last_cell = sb_tape_join(tape, (sb_node[]){y.last_cell, reversed.last_cell}, 2, -1);
    }
    return y;
}

// ---- Ragged batches ----

typedef sb_status segment_op(sb_context *, sb_tensor y, sb_tensor x, const sb_segments *);

// The backward pass of each layer uses the segments and at most one other member.
typedef struct ragged_layer {
    const sb_segments *segments;
    segment_op *gradient;
    sb_tensor indices;
    int window;
} ragged_layer;

static sb_tensor row_for_each_segment(sb_tape *tape, sb_tensor x, const sb_segments *segments) {
    return sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(sb_segments_count(segments), x.shape[1]));
}

static sb_status segment_sum_backward(const sb_tape_step *step) {
    const ragged_layer *l = step->saved;
    return l->gradient(step->context, step->d_inputs[0], step->d_outputs[0], l->segments);
}

static sb_node record_segment_sum(sb_tape *tape, segment_op *op, segment_op *gradient, sb_node x,
                                  const sb_segments *segments) {
    const ragged_layer layer = {.segments = segments, .gradient = gradient};
    const sb_tensor value = sb_tape_value(tape, x), y = row_for_each_segment(tape, value, segments);
    return SB_RECORD(tape, op(sb_tape_context(tape), y, value, segments),
                     .backward = segment_sum_backward, .inputs = {x}, .outputs = {y},
                     SB_SAVED(layer));
}

sb_node sb_tape_segment_sum(sb_tape *tape, sb_node x, const sb_segments *segments) {
    return record_segment_sum(tape, sb_segment_sum, sb_segment_sum_backward, x, segments);
}

sb_node sb_tape_segment_mean(sb_tape *tape, sb_node x, const sb_segments *segments) {
    return record_segment_sum(tape, sb_segment_mean, sb_segment_mean_backward, x, segments);
}

static sb_status segment_max_backward(const sb_tape_step *step) {
    const ragged_layer *l = step->saved;
    return sb_segment_max_backward(step->context, step->d_inputs[0], step->d_outputs[0], l->indices,
                                   l->segments);
}

sb_node sb_tape_segment_max(sb_tape *tape, sb_node x, const sb_segments *segments) {
    const sb_tensor value = sb_tape_value(tape, x), y = row_for_each_segment(tape, value, segments);
    const ragged_layer layer = {.segments = segments,
                                .indices = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape)};
    return SB_RECORD(tape, sb_segment_max(sb_tape_context(tape), y, layer.indices, value, segments),
                     .backward = segment_max_backward, .inputs = {x}, .outputs = {y},
                     SB_SAVED(layer));
}

static sb_status segment_softmax_backward(const sb_tape_step *step) {
    const ragged_layer *l = step->saved;
    return sb_segment_softmax_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                       step->outputs[0], l->segments);
}

sb_node sb_tape_segment_softmax(sb_tape *tape, sb_node x, const sb_segments *segments) {
    const ragged_layer layer = {.segments = segments};
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    return SB_RECORD(tape, sb_segment_softmax(sb_tape_context(tape), y, value, segments),
                     .backward = segment_softmax_backward, .inputs = {x}, .outputs = {y},
                     SB_SAVED(layer));
}

static sb_status parametric_attention_backward(const sb_tape_step *step) {
    const ragged_layer *l = step->saved;
    return sb_parametric_attention_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                                            step->d_outputs[0], step->inputs[0], step->inputs[1],
                                            l->segments);
}

sb_node sb_tape_parametric_attention(sb_tape *tape, sb_node x, sb_node query,
                                     const sb_segments *segments) {
    const ragged_layer layer = {.segments = segments};
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    const sb_status status = sb_parametric_attention(sb_tape_context(tape), y, value,
                                                     sb_tape_value(tape, query), segments);
    return SB_RECORD(tape, status, .backward = parametric_attention_backward, .inputs = {x, query},
                     .outputs = {y}, SB_SAVED(layer));
}

static sb_status seq2col_backward(const sb_tape_step *step) {
    const ragged_layer *l = step->saved;
    return sb_seq2col_backward(step->context, step->d_inputs[0], step->d_outputs[0], l->window,
                               l->segments);
}

sb_node sb_tape_seq2col(sb_tape *tape, sb_node x, int window, const sb_segments *segments) {
    const ragged_layer layer = {.segments = segments, .window = window};
    const sb_tensor value = sb_tape_value(tape, x),
                    y = sb_tape_like(tape, sb_seq2col_shape(value, window));
    return SB_RECORD(tape, sb_seq2col(sb_tape_context(tape), y, value, window, segments),
                     .backward = seq2col_backward, .inputs = {x}, .outputs = {y}, SB_SAVED(layer));
}
