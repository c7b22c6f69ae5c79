// The GRU: for each step, a product with the hidden weights and then the cell of cl/gru.cl.
#include "ops/recurrent.h"

static void launch_cell(sb_call *call, const sb_recurrence *r, const char *name,
                        const sb_argument *arguments) {
    sb_launch_grid(call, (sb_kernel){&sb_program_gru, name}, (sb_grid){r->batch, r->units, 16, 0},
                   arguments);
}

void sb_run_gru(sb_call *call, const sb_recurrence *r) {
    const sb_rnn_states *s = &r->states;
    sb_tensor from_hidden = sb_scratch(call, SB_FLOAT32, SB_SHAPE(r->batch, 3 * r->units));
    sb_run_linear(call, sb_slice(s->gates, 2, 0, 3 * r->units), r->x, r->weights.input,
                  r->weights.input_bias);
    for (int64_t t = 0; t < r->steps && sb_call_ok(call); t++) {
        sb_run_linear(call, from_hidden, sb_select(s->hidden, 0, t), r->weights.hidden,
                      r->weights.hidden_bias);
        launch_cell(call, r, "gru_forward_step",
                    SB_ARGUMENTS(SB_LONG(t), SB_TENSOR(s->gates), SB_TENSOR(s->hidden),
                                 SB_TENSOR(from_hidden), SB_TENSOR(r->order)));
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
        launch_cell(call, r, "gru_backward_step",
                    SB_ARGUMENTS(SB_LONG(t), SB_TENSOR(d_from_input), SB_TENSOR(d_from_hidden),
                                 SB_TENSOR(carry), SB_TENSOR(d_outputs->sequence),
                                 SB_TENSOR(s->gates), SB_TENSOR(s->hidden), SB_TENSOR(r->order)));
        sb_run_product(call, (sb_product){carry, sb_select(d_from_hidden, 0, t), r->weights.hidden,
                                          .alpha = 1, .beta = 1});
    }
    sb_run_copy(call, d_inputs->hidden, carry);
    sb_run_linear_backward(call, d_inputs->sequence, d_weights->input, d_weights->input_bias,
                           d_from_input, r->x, r->weights.input);
    sb_run_linear_backward(call, SB_NONE, d_weights->hidden, d_weights->hidden_bias, d_from_hidden,
                           sb_slice(s->hidden, 0, 0, r->steps), r->weights.hidden);
}
