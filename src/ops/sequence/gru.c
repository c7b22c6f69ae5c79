// The GRU. Each step is a matmul with the hidden weights, and then the cell of cl/sequence/gru.cl.
#include "ops/matmul/linear.h"
#include "ops/sequence/recurrent.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/matmul/matmul.h"

static void launch_cell(sb_call *call, const sb_recurrence *r, sb_task task) {
    sb_launch_grid(call, task, (sb_grid){.rows = r->batch, .columns = r->units, .iterations = 16});
}

void sb_run_gru(sb_call *call, const sb_recurrence *r) {
    const sb_rnn_states *s = &r->states;
    sb_tensor from_hidden = sb_scratch(call, SB_FLOAT32, SB_SHAPE(r->batch, 3 * r->units));
    sb_run_linear(call, sb_slice(s->gates, 2, 0, 3 * r->units), r->x, r->weights.input,
                  r->weights.input_bias);
    for (int64_t t = 0; t < r->steps && sb_call_ok(call); t++) {
        sb_run_linear(call, from_hidden, sb_select(s->hidden, 0, t), r->weights.hidden,
                      r->weights.hidden_bias);
        launch_cell(call, r,
                    SB_TASK(gru_forward_step, .gates = {&s->gates}, .hidden = {&s->hidden},
                            .order = {&r->order}, .from_hidden = {&from_hidden}, .step = t));
    }
}

void sb_run_gru_backward(sb_call *call, const sb_recurrence *r, const sb_rnn_flow *d_inputs,
                         const sb_rnn_weights *d_weights, const sb_rnn_flow *d_outputs) {
    const sb_rnn_states *s = &r->states;
    sb_tensor d_from_input =
        sb_scratch(call, SB_FLOAT32, SB_SHAPE(r->steps, r->batch, 3 * r->units));
    sb_tensor d_from_hidden = sb_scratch(call, SB_FLOAT32, 3, d_from_input.shape);
    sb_tensor carry = sb_scratch(call, SB_FLOAT32, SB_SHAPE(r->batch, r->units));
    sb_run_copy_or_zero(call, carry, d_outputs->hidden);
    for (int64_t t = r->steps - 1; t >= 0 && sb_call_ok(call); t--) {
        launch_cell(call, r,
                    SB_TASK(gru_backward_step, .d_from_input = {&d_from_input},
                            .d_from_hidden = {&d_from_hidden}, .carry = {&carry},
                            .d_outputs = {&d_outputs->sequence}, .gates = {&s->gates},
                            .hidden = {&s->hidden}, .order = {&r->order}, .step = t));
        sb_run_gemm(call, (sb_matmul_args){.c = carry,
                                           .a = sb_select(d_from_hidden, 0, t),
                                           .b = r->weights.hidden,
                                           .alpha = 1,
                                           .beta = 1});
    }
    sb_run_copy(call, d_inputs->hidden, carry);
    sb_run_linear_backward(call, d_inputs->sequence, d_weights->input, d_weights->input_bias,
                           d_from_input, r->x, r->weights.input);
    sb_run_linear_backward(call, SB_NONE, d_weights->hidden, d_weights->hidden_bias, d_from_hidden,
                           sb_slice(s->hidden, 0, 0, r->steps), r->weights.hidden);
}
