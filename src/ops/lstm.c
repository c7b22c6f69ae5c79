// The LSTM. Products that do not depend on the step before run once for the whole sequence, through
// the linear layer; cl/lstm.cl has the recurrence.
#include "ops/internal.h"

typedef struct lstm_shape {
    int64_t steps, batch, inputs, units;
} lstm_shape;

enum { ITEM_TILES = 8, CELL_TURNS = 2048 };

// How the CPU schedule cuts up the recurrence.
typedef struct cpu_plan {
    int64_t rows, units, steps;
    sb_range range;
} cpu_plan;

// A step's products have a depth of 4 * units in all, forward and backward.
static cpu_plan plan_on_cpu(const sb_call *call, lstm_shape shape) {
    int64_t width = (int64_t)2 * sb_target_of(call)->lanes,
            cores = sb_target_of(call)->compute_units;
    int64_t down = sb_blocks_of(shape.batch, TILE_ROWS), across = sb_blocks_of(shape.units, width);
    int64_t tile_turns = sb_tile_turns(4 * shape.units) + CELL_TURNS;
    int64_t affordable = sb_larger(sb_turn_budget(call) / tile_turns, 1);
    // Units are shared out only where rows cannot fill the cores and a step outweighs a launch.
    int64_t panels = sb_smaller(
        down < cores && shape.units >= 256 ? sb_blocks_of(across, cores) : across, affordable);
    int64_t tiles = sb_clamped(down / (8 * cores), 1, sb_smaller(ITEM_TILES, affordable / panels));
    int64_t steps = panels < across ? 1 : sb_clamped(affordable / panels / tiles, 1, shape.steps);
    return (cpu_plan){tiles * TILE_ROWS,
                      panels * width,
                      steps,
                      {sb_blocks_of(down, tiles) * sb_blocks_of(across, panels),
                       steps * tiles * panels * tile_turns}};
}

static sb_range gpu_range(const sb_call *call, int64_t rows, int64_t columns, int64_t depth) {
    int64_t edge = (int64_t)THREAD_TILE * sb_target_of(call)->side;
    return (sb_range){sb_blocks_of(rows, edge) * sb_blocks_of(columns, edge), sb_tile_turns(depth)};
}

#define SHAPE_ARGUMENT SB_LONG(shape.steps, shape.batch, shape.units, 0)
#define PLAN_ARGUMENT SB_LONG(shape.batch, shape.units, plan.rows, plan.units)

static void recur_forward(sb_call *call, lstm_shape shape, const sb_lstm_states *s,
                          sb_tensor weight) {
    if (!sb_call_ok(call) || sb_element_count(s->gates) == 0)
        return;
    // [gate, unit, k]
    sb_tensor by_gate = {weight.buffer,
                         weight.offset,
                         SB_FLOAT32,
                         3,
                         {4, shape.units, shape.units},
                         {shape.units * weight.strides[0], weight.strides[0], weight.strides[1]},
                         NULL};
    if (sb_target_of(call)->gpu) {
        weight = sb_dense_input(call, sb_transpose(by_gate, 0, 1));
        for (int64_t t = 0; t < shape.steps; t++)
            sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_forward_step"},
                      gpu_range(call, shape.batch, 4 * shape.units, shape.units),
                      SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(t), SB_TENSOR(weight),
                                   SB_TENSOR(s->gates), SB_TENSOR(s->hidden), SB_TENSOR(s->cell)));
        return;
    }
    // Packing keeps one copy of a broadcast matrix, and the kernel needs four.
    by_gate = by_gate.strides[0] == 0 ? sb_dense_input(call, by_gate) : by_gate;
    weight =
        sb_pack_panels(call, sb_transpose(by_gate, 1, 2), (int64_t)2 * sb_target_of(call)->lanes);
    cpu_plan plan = plan_on_cpu(call, shape);
    for (int64_t t = 0; t < shape.steps; t += plan.steps)
        sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_forward_steps"}, plan.range,
                  SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(t, sb_smaller(t + plan.steps, shape.steps)),
                               PLAN_ARGUMENT, SB_TENSOR(weight), SB_TENSOR(s->gates),
                               SB_TENSOR(s->hidden), SB_TENSOR(s->cell)));
}

static void recur_backward(sb_call *call, lstm_shape shape, sb_tensor d_gates, sb_tensor d_cell,
                           const sb_lstm_flow *d_outputs, const sb_lstm_states *states,
                           sb_tensor weight) {
    if (!sb_call_ok(call) || sb_element_count(d_gates) == 0)
        return;
    sb_tensor d_hidden = sb_dense_input(call, d_outputs->sequence),
              d_last = sb_dense_input(call, d_outputs->hidden);
    sb_tensor gates = sb_dense_input(call, states->gates),
              cell = sb_dense_input(call, states->cell);
#define BACKWARD_ARGUMENTS                                                                         \
    SB_TENSOR(weight), SB_TENSOR(d_gates), SB_TENSOR(d_cell), SB_TENSOR(d_hidden),                 \
        SB_TENSOR(d_last), SB_TENSOR(gates), SB_TENSOR(cell)
    if (sb_target_of(call)->gpu) {
        weight = sb_dense_input(call, weight);
        for (int64_t t = shape.steps - 1; t >= 0; t--)
            sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_backward_step"},
                      gpu_range(call, shape.batch, shape.units, 4 * shape.units),
                      SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(t), BACKWARD_ARGUMENTS));
        return;
    }
    weight =
        sb_pack_panels(call, sb_insert_axis(weight, 0), (int64_t)2 * sb_target_of(call)->lanes);
    cpu_plan plan = plan_on_cpu(call, shape);
    for (int64_t end = shape.steps; end > 0; end -= plan.steps)
        sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_backward_steps"}, plan.range,
                  SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(sb_larger(end - plan.steps, 0), end),
                               PLAN_ARGUMENT, BACKWARD_ARGUMENTS));
}

static void check_float(sb_call *call, const char *name, sb_tensor x, int flags, int rank,
                        const int64_t *shape) {
    sb_check(call, name, x, SB_FLOAT32, flags);
    sb_check_shape(call, name, x, rank, shape);
}

static void check_weights(sb_call *call, const char *const names[4], const sb_lstm_weights *weights,
                          int flags, lstm_shape shape) {
    check_float(call, names[0], weights->input, flags, SB_SHAPE(4 * shape.units, shape.inputs));
    check_float(call, names[1], weights->hidden, flags, SB_SHAPE(4 * shape.units, shape.units));
    check_float(call, names[2], weights->input_bias, flags | SB_OPTIONAL,
                SB_SHAPE(4 * shape.units));
    check_float(call, names[3], weights->hidden_bias, flags | SB_OPTIONAL,
                SB_SHAPE(4 * shape.units));
}

static lstm_shape check_layer(sb_call *call, const sb_lstm_states *states, int state_flags,
                              sb_tensor x, const sb_lstm_weights *weights) {
    static const char *const names[] = {"weights.input", "weights.hidden", "weights.input_bias",
                                        "weights.hidden_bias"};
    sb_require(call, states && weights, "the states or the weights are NULL");
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_rank(call, "x", x, 3, 3);
    sb_require(call, !sb_tensor_flaw(&weights->hidden), "weights.hidden is not usable: %s",
               sb_tensor_flaw(&weights->hidden));
    if (!sb_call_ok(call) || !states || !weights)
        return (lstm_shape){0};
    sb_check_rank(call, names[1], weights->hidden, 2, 2);
    lstm_shape shape = {x.shape[0], x.shape[1], x.shape[2],
                        sb_call_ok(call) ? weights->hidden.shape[1] : 0};
    check_weights(call, names, weights, SB_IN, shape);
    check_float(call, "states.hidden", states->hidden, state_flags,
                SB_SHAPE(shape.steps + 1, shape.batch, shape.units));
    check_float(call, "states.cell", states->cell, state_flags,
                SB_SHAPE(shape.steps + 1, shape.batch, shape.units));
    check_float(call, "states.gates", states->gates, state_flags,
                SB_SHAPE(shape.steps, shape.batch, 4 * shape.units));
    return shape;
}

static sb_tensor combined_bias(sb_call *call, const sb_lstm_weights *weights) {
    if (!sb_is_present(weights->input_bias) || !sb_is_present(weights->hidden_bias))
        return sb_is_present(weights->input_bias) ? weights->input_bias : weights->hidden_bias;
    sb_tensor bias = sb_scratch(call, SB_FLOAT32, 1, weights->input_bias.shape);
    sb_run_elementwise(call, "map_add",
                       SB_TENSORS(bias, weights->input_bias, weights->hidden_bias));
    return bias;
}

sb_status sb_lstm(sb_context *context, const sb_lstm_states *states, sb_tensor x,
                  sb_tensor initial_hidden, sb_tensor initial_cell,
                  const sb_lstm_weights *weights) {
    sb_call call = sb_call_begin(context, "sb_lstm");
    lstm_shape shape = check_layer(&call, states, SB_OUT, x, weights);
    check_float(&call, "initial_hidden", initial_hidden, SB_OPTIONAL,
                SB_SHAPE(shape.batch, shape.units));
    check_float(&call, "initial_cell", initial_cell, SB_OPTIONAL,
                SB_SHAPE(shape.batch, shape.units));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);

    sb_lstm_states dense = {sb_dense_output(&call, states->hidden),
                            sb_dense_output(&call, states->cell),
                            sb_dense_output(&call, states->gates)};
    sb_run_copy_or_zero(&call, sb_select(dense.hidden, 0, 0), initial_hidden);
    sb_run_copy_or_zero(&call, sb_select(dense.cell, 0, 0), initial_cell);
    sb_run_linear(&call, dense.gates, x, weights->input, combined_bias(&call, weights));
    recur_forward(&call, shape, &dense, weights->hidden);
    sb_commit_output(&call, states->hidden, dense.hidden);
    sb_commit_output(&call, states->cell, dense.cell);
    sb_commit_output(&call, states->gates, dense.gates);
    return sb_call_end(&call);
}

static void check_flow(sb_call *call, const char *const names[3], const sb_lstm_flow *flow,
                       int flags, lstm_shape shape, int64_t width) {
    check_float(call, names[0], flow->sequence, flags, SB_SHAPE(shape.steps, shape.batch, width));
    check_float(call, names[1], flow->hidden, flags, SB_SHAPE(shape.batch, shape.units));
    check_float(call, names[2], flow->cell, flags, SB_SHAPE(shape.batch, shape.units));
}

sb_status sb_lstm_backward(sb_context *context, const sb_lstm_flow *d_inputs,
                           const sb_lstm_weights *d_weights, const sb_lstm_flow *d_outputs,
                           const sb_lstm_states *states, sb_tensor x,
                           const sb_lstm_weights *weights) {
    static const char *const input_names[] = {"d_inputs.sequence", "d_inputs.hidden",
                                              "d_inputs.cell"};
    static const char *const output_names[] = {"d_outputs.sequence", "d_outputs.hidden",
                                               "d_outputs.cell"};
    static const char *const weight_names[] = {"d_weights.input", "d_weights.hidden",
                                               "d_weights.input_bias", "d_weights.hidden_bias"};
    sb_call call = sb_call_begin(context, "sb_lstm_backward");
    lstm_shape shape = check_layer(&call, states, SB_IN, x, weights);
    sb_require(&call, d_inputs && d_weights && d_outputs, "a struct of gradients is NULL");
    if (!sb_call_ok(&call) || !d_inputs || !d_weights || !d_outputs)
        return sb_call_end(&call);
    check_flow(&call, input_names, d_inputs, SB_OUT | SB_OPTIONAL, shape, shape.inputs);
    check_weights(&call, weight_names, d_weights, SB_OUT | SB_OPTIONAL, shape);
    check_flow(&call, output_names, d_outputs, SB_OPTIONAL, shape, shape.units);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);

    sb_tensor d_gates = sb_scratch(&call, SB_FLOAT32, 3, states->gates.shape);
    sb_tensor d_cell = sb_scratch(&call, SB_FLOAT32, SB_SHAPE(shape.batch, shape.units));
    sb_run_copy_or_zero(&call, d_cell, d_outputs->cell);
    recur_backward(&call, shape, d_gates, d_cell, d_outputs, states, weights->hidden);

    sb_tensor d_bias =
        sb_is_present(d_weights->input_bias) ? d_weights->input_bias : d_weights->hidden_bias;
    sb_run_linear_backward(&call, d_inputs->sequence, d_weights->input, d_bias, d_gates, x,
                           weights->input);
    sb_run_linear_backward(&call, SB_NONE, d_weights->hidden, SB_NONE, d_gates,
                           sb_slice(states->hidden, 0, 0, shape.steps), weights->hidden);
    if (sb_is_present(d_weights->input_bias))
        sb_run_copy(&call, d_weights->hidden_bias, d_bias);
    sb_run_copy(&call, d_inputs->cell, d_cell);
    if (shape.steps > 0)
        sb_run_matmul(&call, d_inputs->hidden, sb_select(d_gates, 0, 0), weights->hidden);
    else
        sb_run_copy_or_zero(&call, d_inputs->hidden, d_outputs->hidden);
    return sb_call_end(&call);
}
