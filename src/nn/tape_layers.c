// Layers on the tape.
#include "nn/support.h"

static sb_status linear_backward(const sb_tape_step *step) {
    return sb_linear_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                              step->d_inputs[2], step->d_outputs[0], step->inputs[0],
                              step->inputs[1]);
}

sb_node sb_tape_linear(sb_tape *tape, sb_node x, sb_node weight, sb_node bias) {
    sb_tensor shape = sb_tape_value(tape, x);
    if (shape.rank > 0)
        shape.shape[shape.rank - 1] = sb_tape_value(tape, weight).shape[0];
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = sb_linear(sb_tape_context(tape), y, sb_tape_value(tape, x),
                                 sb_tape_value(tape, weight), sb_tape_value(tape, bias));
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){.backward = linear_backward, .inputs = {x, weight, bias}, .outputs = {y}});
}

static sb_status embedding_backward(const sb_tape_step *step) {
    return sb_embedding_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                 step->inputs[1], *(const int64_t *)step->saved);
}

sb_node sb_tape_embedding(sb_tape *tape, sb_node table, sb_tensor indices, int64_t padding) {
    sb_node index_node = sb_tape_constant(tape, indices);
    sb_tensor rows = sb_tape_value(tape, table), shape = sb_tape_value(tape, index_node);
    for (int d = 1; d < rows.rank && shape.rank < SB_MAX_RANK; d++)
        shape.shape[shape.rank++] = rows.shape[d];
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = sb_embedding(sb_tape_context(tape), y, rows, indices);
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){embedding_backward, {table, index_node}, {y}, SB_SAVED(padding)});
}

typedef struct dropout_mask {
    float p;
    sb_random source;
} dropout_mask;

static sb_status dropout_backward(const sb_tape_step *step) {
    const dropout_mask *mask = step->saved;
    return sb_dropout(step->context, step->d_inputs[0], step->d_outputs[0], mask->p, mask->source);
}

sb_node sb_tape_dropout(sb_tape *tape, sb_node x, float p, sb_random source) {
    const dropout_mask mask = {p, source};
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_dropout(sb_tape_context(tape), y, sb_tape_value(tape, x), p, source);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){dropout_backward, {x}, {y}, SB_SAVED(mask)});
}

typedef struct softmax_rule {
    int axis;
    bool logarithm;
} softmax_rule;

static sb_status softmax_backward(const sb_tape_step *step) {
    const softmax_rule *rule = step->saved;
    return (rule->logarithm ? sb_log_softmax_backward : sb_softmax_backward)(
        step->context, step->d_inputs[0], step->d_outputs[0], step->outputs[0], rule->axis);
}

static sb_node record_softmax(sb_tape *tape, sb_node x, softmax_rule rule) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = (rule.logarithm ? sb_log_softmax : sb_softmax)(
        sb_tape_context(tape), y, sb_tape_value(tape, x), rule.axis);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){softmax_backward, {x}, {y}, SB_SAVED(rule)});
}

sb_node sb_tape_softmax(sb_tape *tape, sb_node x, int axis) {
    return record_softmax(tape, x, (softmax_rule){axis, false});
}
sb_node sb_tape_log_softmax(sb_tape *tape, sb_node x, int axis) {
    return record_softmax(tape, x, (softmax_rule){axis, true});
}

static sb_status layer_norm_backward(const sb_tape_step *step) {
    return sb_layer_norm_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                                  step->d_inputs[2], step->d_outputs[0], step->inputs[0],
                                  step->inputs[1], *(const float *)step->saved);
}

sb_node sb_tape_layer_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias, float epsilon) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status =
        sb_layer_norm(sb_tape_context(tape), y, sb_tape_value(tape, x), sb_tape_value(tape, weight),
                      sb_tape_value(tape, bias), epsilon);
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){layer_norm_backward, {x, weight, bias}, {y}, SB_SAVED(epsilon)});
}

static sb_status rms_norm_backward(const sb_tape_step *step) {
    return sb_rms_norm_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                                step->d_outputs[0], step->inputs[0], step->inputs[1],
                                *(const float *)step->saved);
}

sb_node sb_tape_rms_norm(sb_tape *tape, sb_node x, sb_node weight, float epsilon) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_rms_norm(sb_tape_context(tape), y, sb_tape_value(tape, x),
                                   sb_tape_value(tape, weight), epsilon);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){rms_norm_backward, {x, weight}, {y}, SB_SAVED(epsilon)});
}

// The inputs are in the order of sb_lstm_inputs.
static sb_status lstm_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs, *d_out = step->d_outputs;
    return sb_lstm_backward(step->context, &(sb_lstm_flow){d_in[0], d_in[5], d_in[6]},
                            &(sb_lstm_weights){d_in[1], d_in[2], d_in[3], d_in[4]},
                            &(sb_lstm_flow){d_out[0], d_out[1], d_out[2]}, step->saved, in[0],
                            &(sb_lstm_weights){in[1], in[2], in[3], in[4]});
}

sb_lstm_outputs sb_tape_lstm(sb_tape *tape, sb_lstm_inputs inputs) {
    sb_tensor x = sb_tape_value(tape, inputs.x);
    const sb_lstm_weights weights = {
        sb_tape_value(tape, inputs.input_weight), sb_tape_value(tape, inputs.hidden_weight),
        sb_tape_value(tape, inputs.input_bias), sb_tape_value(tape, inputs.hidden_bias)};
    int64_t steps = x.shape[0], batch = x.shape[1], units = weights.hidden.shape[1];
    sb_lstm_states states;
    states.hidden = sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(steps + 1, batch, units));
    states.cell = sb_tape_like(tape, states.hidden);
    states.gates = sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(steps, batch, 4 * units));
    sb_status status =
        sb_lstm(sb_tape_context(tape), &states, x, sb_tape_value(tape, inputs.initial_hidden),
                sb_tape_value(tape, inputs.initial_cell), &weights);
    const sb_tape_entry entry = {
        lstm_backward,
        {inputs.x, inputs.input_weight, inputs.hidden_weight, inputs.input_bias, inputs.hidden_bias,
         inputs.initial_hidden, inputs.initial_cell},
        {sb_slice(states.hidden, 0, 1, steps), sb_select(states.hidden, 0, steps),
         sb_select(states.cell, 0, steps)},
        SB_SAVED(states)};
    sb_node first = sb_tape_record(tape, status, &entry);
    return first == SB_NO_NODE ? (sb_lstm_outputs){0}
                               : (sb_lstm_outputs){first, first + 1, first + 2};
}
