// The LSTM. Products that do not depend on the step before run once for the whole sequence, through
// the linear layer; cl/lstm.cl has the recurrence.
#include "ops/recurrent.h"

enum { ITEM_TILES = 8, CELL_TURNS = 2048 };

// How the CPU schedule cuts up the recurrence.
typedef struct cpu_plan {
    int64_t rows, units, steps;
    sb_range range;
} cpu_plan;

// A step's products have a depth of 4 * units in all, forward and backward.
static cpu_plan plan_on_cpu(const sb_call *call, const sb_recurrence *r) {
    int64_t width = (int64_t)2 * sb_target_of(call)->lanes,
            cores = sb_target_of(call)->compute_units;
    int64_t down = sb_blocks_of(r->batch, sb_tile_rows(call)),
            across = sb_blocks_of(r->units, width);
    int64_t tile_turns = sb_tile_turns(4 * r->units) + CELL_TURNS;
    int64_t affordable = sb_larger(sb_turn_budget(call) / tile_turns, 1);
    // Units are shared out only where rows cannot fill the cores and a step outweighs a launch.
    int64_t panels = sb_smaller(
        down < cores && r->units >= 256 ? sb_blocks_of(across, cores) : across, affordable);
    int64_t tiles = sb_clamped(down / (8 * cores), 1, sb_smaller(ITEM_TILES, affordable / panels));
    int64_t steps = panels < across ? 1 : sb_clamped(affordable / panels / tiles, 1, r->steps);
    return (cpu_plan){tiles * sb_tile_rows(call),
                      panels * width,
                      steps,
                      {sb_blocks_of(down, tiles) * sb_blocks_of(across, panels),
                       steps * tiles * panels * tile_turns}};
}

static sb_range gpu_range(const sb_call *call, int64_t rows, int64_t columns, int64_t depth) {
    int64_t edge = (int64_t)THREAD_TILE * sb_target_of(call)->side;
    return (sb_range){sb_blocks_of(rows, edge) * sb_blocks_of(columns, edge), sb_tile_turns(depth)};
}

#define SHAPE_ARGUMENT SB_LONG(r->steps, r->batch, r->units, 0)
#define PLAN_ARGUMENT SB_LONG(r->batch, r->units, plan.rows, plan.units)

static void recur_forward(sb_call *call, const sb_recurrence *r) {
    const sb_rnn_states *s = &r->states;
    sb_tensor weight = r->weights.hidden;
    if (!sb_call_ok(call) || sb_element_count(s->gates) == 0)
        return;
    // [gate, unit, k]
    sb_tensor by_gate =
        sb_strided(weight, 0, SB_SHAPE(4, r->units, r->units),
                   SB_STRIDES(r->units * weight.strides[0], weight.strides[0], weight.strides[1]));
    if (sb_target_of(call)->gpu) {
        weight = sb_dense_input(call, sb_transpose(by_gate, 0, 1));
        for (int64_t t = 0; t < r->steps; t++)
            sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_forward_step"},
                      gpu_range(call, r->batch, 4 * r->units, r->units),
                      SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(t), SB_TENSOR(weight),
                                   SB_TENSOR(s->gates), SB_TENSOR(s->hidden), SB_TENSOR(s->cell),
                                   SB_TENSOR(r->order)));
        return;
    }
    // Packing keeps one copy of a broadcast matrix, and the kernel needs four.
    by_gate = by_gate.strides[0] == 0 ? sb_dense_input(call, by_gate) : by_gate;
    weight =
        sb_pack_panels(call, sb_transpose(by_gate, 1, 2), (int64_t)2 * sb_target_of(call)->lanes);
    cpu_plan plan = plan_on_cpu(call, r);
    for (int64_t t = 0; t < r->steps; t += plan.steps)
        sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_forward_steps"}, plan.range,
                  SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(t, sb_smaller(t + plan.steps, r->steps)),
                               PLAN_ARGUMENT, SB_TENSOR(weight), SB_TENSOR(s->gates),
                               SB_TENSOR(s->hidden), SB_TENSOR(s->cell), SB_TENSOR(r->order)));
}

static void recur_backward(sb_call *call, const sb_recurrence *r, sb_tensor d_gates,
                           sb_tensor d_cell, const sb_rnn_flow *d_outputs) {
    if (!sb_call_ok(call) || sb_element_count(d_gates) == 0)
        return;
    sb_tensor weight = r->weights.hidden;
#define BACKWARD_ARGUMENTS                                                                         \
    SB_TENSOR(weight), SB_TENSOR(d_gates), SB_TENSOR(d_cell), SB_TENSOR(d_outputs->sequence),      \
        SB_TENSOR(d_outputs->hidden), SB_TENSOR(r->states.gates), SB_TENSOR(r->states.cell),       \
        SB_TENSOR(r->order)
    if (sb_target_of(call)->gpu) {
        weight = sb_dense_input(call, weight);
        for (int64_t t = r->steps - 1; t >= 0; t--)
            sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_backward_step"},
                      gpu_range(call, r->batch, r->units, 4 * r->units),
                      SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(t), BACKWARD_ARGUMENTS));
        return;
    }
    weight =
        sb_pack_panels(call, sb_insert_axis(weight, 0), (int64_t)2 * sb_target_of(call)->lanes);
    cpu_plan plan = plan_on_cpu(call, r);
    for (int64_t end = r->steps; end > 0; end -= plan.steps)
        sb_launch(call, (sb_kernel){&sb_program_lstm, "lstm_backward_steps"}, plan.range,
                  SB_ARGUMENTS(SHAPE_ARGUMENT, SB_LONG(sb_larger(end - plan.steps, 0), end),
                               PLAN_ARGUMENT, BACKWARD_ARGUMENTS));
}

static sb_tensor combined_bias(sb_call *call, const sb_rnn_weights *weights) {
    if (!sb_is_present(weights->input_bias) || !sb_is_present(weights->hidden_bias))
        return sb_is_present(weights->input_bias) ? weights->input_bias : weights->hidden_bias;
    sb_tensor bias = sb_scratch(call, SB_FLOAT32, 1, weights->input_bias.shape);
    sb_run_elementwise(call, "map_add",
                       SB_TENSORS(bias, weights->input_bias, weights->hidden_bias));
    return bias;
}

void sb_run_lstm(sb_call *call, const sb_recurrence *r) {
    sb_run_linear(call, r->states.gates, r->x, r->weights.input, combined_bias(call, &r->weights));
    recur_forward(call, r);
}

void sb_run_lstm_backward(sb_call *call, const sb_recurrence *r, const sb_rnn_flow *d_inputs,
                          const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs) {
    sb_tensor d_gates = sb_scratch(call, SB_FLOAT32, 3, r->states.gates.shape);
    sb_tensor d_cell = sb_scratch(call, SB_FLOAT32, SB_SHAPE(r->batch, r->units));
    sb_run_copy_or_zero(call, d_cell, d_outputs->cell);
    recur_backward(call, r, d_gates, d_cell, d_outputs);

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
