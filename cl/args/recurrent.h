// Arguments of lstm.cl and gru.cl, over T steps, a batch of B and H units. All tensors are dense.
#pragma once

#include "types.h"

typedef struct step_order_scalars {
    u32 steps, batch, reverse;
} step_order_scalars;

typedef struct lstm_extent {
    i64 steps, batch, units;
    i64 first_step, end_step; // of this launch; the GPU schedule takes one step
} lstm_extent;

typedef struct lstm_args {
    launch_plan plan;
    tensor_arg gates;        // [T, B, 4, H]: the input projection, replaced by i, f, g and o
    tensor_arg hidden, cell; // [T + 1, B, H]: the state before each step and after the last
    tensor_arg order;        // [T, B], optional: negative where a row idles, as it does to the end
    tensor_arg weights;      // in the layout that the kernel states
    // CPU schedule, optional: with x[T, B, inputs], the kernel projects the input itself
    tensor_arg x, input_weights, bias;
    i64 inputs;
    lstm_extent extent;
} lstm_args;

typedef struct lstm_backward_args {
    launch_plan plan;
    tensor_arg d_gates;
    tensor_arg d_cell;   // [B, H], carried from step to step
    tensor_arg d_hidden; // [T, B, H], optional
    tensor_arg d_last;   // [B, H], optional
    tensor_arg gates, cell, order, weights;
    lstm_extent extent;
} lstm_backward_args;

typedef struct gru_args {
    launch_plan plan;
    // [T, B, 4, H]: the input's terms of r, z and n, replaced by those gates and n's hidden term
    tensor_arg gates;
    tensor_arg hidden, order; // as for the LSTM
    tensor_arg from_hidden;   // [B, 3, H]: the hidden state's terms at this step
    i64 step;
} gru_args;

typedef struct gru_backward_args {
    launch_plan plan;
    tensor_arg d_from_input, d_from_hidden; // [T, B, 3, H]
    // [B, H]: the gradient of the state after the step, replaced by the part of it that goes
    // straight to the state before.
    tensor_arg carry;
    tensor_arg d_outputs; // [T, B, H], optional
    tensor_arg gates, hidden, order;
    i64 step;
} gru_backward_args;
