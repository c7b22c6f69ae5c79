// The entries and checks of the LSTM and the GRU. Lengths and direction only reorder rows, so they
// are handled here, and the cells always run forward.
#include "ops/sequence/recurrent.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/index/embedding.h"
#include "schedule/layout.h"

typedef enum cell_kind { GRU = 3, LSTM = 4 } cell_kind; // Each is its number of gates.

static void check_cell(sb_call *call, cell_kind kind, const char *name, sb_tensor cell) {
    sb_require(call, kind == LSTM || !sb_is_present(cell), "%s is given, and a GRU has no cell",
               name);
}

#define FLOW_NAMES(flow) ((const char *const[]){flow ".sequence", flow ".hidden", flow ".cell"})
#define WEIGHT_NAMES(weights)                                                                      \
    ((const char *const[]){weights ".input", weights ".hidden", weights ".input_bias",             \
                           weights ".hidden_bias"})

static void check_flow(sb_call *call, cell_kind kind, const char *const *names,
                       const sb_rnn_flow *flow, int flags, const sb_recurrence *r, int64_t width) {
    flags |= SB_OPTIONAL;
    sb_check_floats(call, names[0], flow->sequence, flags, SB_SHAPE(r->steps, r->batch, width));
    sb_check_floats(call, names[1], flow->hidden, flags, SB_SHAPE(r->batch, r->units));
    sb_check_floats(call, names[2], flow->cell, flags, SB_SHAPE(r->batch, r->units));
    check_cell(call, kind, names[2], flow->cell);
}

static void check_weights(sb_call *call, cell_kind kind, const char *const *names,
                          const sb_rnn_weights *weights, int flags, const sb_recurrence *r) {
    int64_t rows = kind * r->units;
    sb_check_floats(call, names[0], weights->input, flags, SB_SHAPE(rows, r->inputs));
    sb_check_floats(call, names[1], weights->hidden, flags, SB_SHAPE(rows, r->units));
    sb_check_floats(call, names[2], weights->input_bias, flags | SB_OPTIONAL, SB_SHAPE(rows));
    sb_check_floats(call, names[3], weights->hidden_bias, flags | SB_OPTIONAL, SB_SHAPE(rows));
}

static sb_recurrence check_layer(sb_call *call, cell_kind kind, const sb_rnn_states *states,
                                 int state_flags, sb_tensor x, const sb_rnn_weights *weights,
                                 const sb_rnn_options *options) {
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_rank(call, "x", x, 3, 3);
    sb_require(call, !sb_tensor_error(&weights->hidden), "weights.hidden is not usable: %s",
               sb_tensor_error(&weights->hidden));
    sb_check_rank(call, "weights.hidden", weights->hidden, 2, 2);
    if (!sb_call_ok(call))
        return (sb_recurrence){0};
    sb_recurrence r = {.steps = x.shape[0],
                       .batch = x.shape[1],
                       .inputs = x.shape[2],
                       .units = weights->hidden.shape[1],
                       .x = x,
                       .states = *states,
                       .weights = *weights};
    check_weights(call, kind, WEIGHT_NAMES("weights"), weights, SB_IN, &r);
    const sb_rnn_states expected = sb_rnn_state_shapes(x, weights->hidden);
    sb_check_floats(call, "states.hidden", states->hidden, state_flags, 3, expected.hidden.shape);
    sb_check_floats(call, "states.cell", states->cell,
                    state_flags | (kind == GRU ? SB_OPTIONAL : 0), 3, expected.cell.shape);
    check_cell(call, kind, "states.cell", states->cell);
    sb_check_floats(call, "states.gates", states->gates, state_flags, 3, expected.gates.shape);
    if (options) {
        sb_check_indices(call, "lengths", options->lengths, SB_OPTIONAL);
        sb_check_shape(call, "lengths", options->lengths, SB_SHAPE(r.batch));
    }
    sb_require_cause(call, SB_CAUSE_SHAPE, r.steps * r.batch < INT32_MAX,
                     "x has shape %s, and 2^31 rows or more", sb_shape_text(x).text);
    return r;
}

// The order is its own inverse, so this also brings a sequence back to the caller's.
static void reorder(sb_call *call, const sb_recurrence *r, sb_tensor to, sb_tensor from) {
    if (!sb_is_present(r->order) || !sb_is_present(to)) {
        sb_run_copy(call, to, from);
        return;
    }
    sb_tensor dense = sb_dense_output(call, to);
    sb_run_gather(call, dense, sb_rows_view(sb_dense_input(call, from)), r->order,
                  SB_IGNORE_NOTHING);
    sb_commit_output(call, to, dense);
}

static sb_tensor in_step_order(sb_call *call, const sb_recurrence *r, sb_tensor sequence) {
    if (!sb_is_present(r->order) || !sb_is_present(sequence))
        return sequence;
    sb_tensor ordered = sb_scratch(call, SB_FLOAT32, 3, sequence.shape);
    reorder(call, r, ordered, sequence);
    return ordered;
}

static void choose_order(sb_call *call, sb_recurrence *r, const sb_rnn_options *options) {
    if (!options || (!options->reverse && !sb_is_present(options->lengths)))
        return;
    sb_tensor lengths = sb_indices_input(call, options->lengths, r->steps + 1, SB_IGNORE_NOTHING);
    if (!sb_is_present(lengths))
        lengths = sb_constant(call, (uint32_t)r->steps);
    r->order = sb_scratch(call, SB_INT32, SB_SHAPE(r->steps, r->batch));
    sb_map(call,
           SB_MAP_WITH(map_step_order, .steps = (uint32_t)r->steps, .batch = (uint32_t)r->batch,
                       .reverse = options->reverse),
           SB_TENSORS(r->order, sb_insert_axis(sb_iota(call, r->steps), 1), sb_iota(call, r->batch),
                      lengths));
    r->x = in_step_order(call, r, r->x);
}

static sb_status forward(sb_context *context, cell_kind kind, const sb_rnn_flow *outputs,
                         const sb_rnn_states *states, const sb_rnn_flow *inputs,
                         const sb_rnn_weights *weights, const sb_rnn_options *options) {
    sb_call call = sb_call_begin(context, kind == LSTM ? "sb_lstm" : "sb_gru");
    if (!outputs || !states || !inputs || !weights) {
        sb_require(&call, false, "a struct other than the options is NULL");
        return sb_call_end(&call);
    }
    sb_recurrence r = check_layer(&call, kind, states, SB_OUT, inputs->sequence, weights, options);
    check_flow(&call, kind, FLOW_NAMES("inputs"), inputs, SB_IN, &r, r.inputs);
    check_flow(&call, kind, FLOW_NAMES("outputs"), outputs, SB_OUT, &r, r.units);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);

    choose_order(&call, &r, options);
    r.states = (sb_rnn_states){.hidden = sb_dense_output(&call, states->hidden),
                               .cell = sb_dense_output(&call, states->cell),
                               .gates = sb_dense_output(&call, states->gates)};
    sb_run_copy_or_zero(&call, sb_select(r.states.hidden, 0, 0), inputs->hidden);
    if (kind == LSTM)
        sb_run_copy_or_zero(&call, sb_select(r.states.cell, 0, 0), inputs->cell);
    (kind == LSTM ? sb_run_lstm : sb_run_gru)(&call, &r);

    reorder(&call, &r, outputs->sequence, sb_slice(r.states.hidden, 0, 1, r.steps));
    sb_run_copy(&call, outputs->hidden, sb_select(r.states.hidden, 0, r.steps));
    sb_run_copy(&call, outputs->cell, sb_select(r.states.cell, 0, r.steps));
    sb_commit_output(&call, states->hidden, r.states.hidden);
    sb_commit_output(&call, states->cell, r.states.cell);
    sb_commit_output(&call, states->gates, r.states.gates);
    return sb_call_end(&call);
}

static sb_status backward(sb_context *context, cell_kind kind, const sb_rnn_flow *d_inputs,
                          const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                          const sb_rnn_states *states, sb_tensor x, const sb_rnn_weights *weights,
                          const sb_rnn_options *options) {
    sb_call call = sb_call_begin(context, kind == LSTM ? "sb_lstm_backward" : "sb_gru_backward");
    if (!d_inputs || !d_weights || !d_outputs || !states || !weights) {
        sb_require(&call, false, "a struct other than the options is NULL");
        return sb_call_end(&call);
    }
    sb_recurrence r = check_layer(&call, kind, states, SB_IN, x, weights, options);
    check_flow(&call, kind, FLOW_NAMES("d_inputs"), d_inputs, SB_OUT, &r, r.inputs);
    check_weights(&call, kind, WEIGHT_NAMES("d_weights"), d_weights, SB_OUT | SB_OPTIONAL, &r);
    check_flow(&call, kind, FLOW_NAMES("d_outputs"), d_outputs, SB_IN, &r, r.units);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);

    choose_order(&call, &r, options);
    r.states = (sb_rnn_states){.hidden = sb_dense_input(&call, states->hidden),
                               .cell = sb_dense_input(&call, states->cell),
                               .gates = sb_dense_input(&call, states->gates)};
    const sb_rnn_flow upstream = {
        .sequence = sb_dense_input(&call, in_step_order(&call, &r, d_outputs->sequence)),
        .hidden = sb_dense_input(&call, d_outputs->hidden),
        .cell = sb_dense_input(&call, d_outputs->cell)};
    sb_rnn_flow results = *d_inputs;
    bool reorders = sb_is_present(r.order) && sb_is_present(results.sequence);
    if (reorders)
        results.sequence = sb_scratch(&call, SB_FLOAT32, 3, x.shape);
    (kind == LSTM ? sb_run_lstm_backward : sb_run_gru_backward)(&call, &r, &results, d_weights,
                                                                &upstream);
    if (reorders)
        reorder(&call, &r, d_inputs->sequence, results.sequence);
    return sb_call_end(&call);
}

sb_status sb_lstm(sb_context *context, const sb_rnn_flow *outputs, const sb_rnn_states *states,
                  const sb_rnn_flow *inputs, const sb_rnn_weights *weights,
                  const sb_rnn_options *options) {
    return forward(context, LSTM, outputs, states, inputs, weights, options);
}

sb_status sb_lstm_backward(sb_context *context, const sb_rnn_flow *d_inputs,
                           const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                           const sb_rnn_states *states, sb_tensor x, const sb_rnn_weights *weights,
                           const sb_rnn_options *options) {
    return backward(context, LSTM, d_inputs, d_weights, d_outputs, states, x, weights, options);
}

sb_status sb_gru(sb_context *context, const sb_rnn_flow *outputs, const sb_rnn_states *states,
                 const sb_rnn_flow *inputs, const sb_rnn_weights *weights,
                 const sb_rnn_options *options) {
    return forward(context, GRU, outputs, states, inputs, weights, options);
}

sb_status sb_gru_backward(sb_context *context, const sb_rnn_flow *d_inputs,
                          const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs,
                          const sb_rnn_states *states, sb_tensor x, const sb_rnn_weights *weights,
                          const sb_rnn_options *options) {
    return backward(context, GRU, d_inputs, d_weights, d_outputs, states, x, weights, options);
}
