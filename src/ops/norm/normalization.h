// What layer, RMS, group and batch normalisation share.
#pragma once

#include "schedule/reduce/reduce.h"

// The axis of x along which the weight and the bias vary.
typedef enum sb_norm_axis { SB_NORM_LAST_AXIS, SB_NORM_CHANNELS } sb_norm_axis;
typedef struct sb_norm_gradients {
    sb_tensor x, weight, bias;
} sb_norm_gradients;

// An op checks its inputs first, and then the operands of its own pass. The last two checks return
// whether the call is still sound.
void sb_check_norm_inputs(sb_call *call, sb_tensor x, sb_tensor weight, sb_norm_axis axis,
                          float epsilon);
bool sb_check_norm_forward(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor bias,
                           sb_norm_axis axis);
bool sb_check_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                            sb_norm_axis axis);

// Normalises the rows of dense x[rows, n] into dense float32 y, without a weight or a bias.
void sb_run_normalize(sb_call *call, sb_tensor y, sb_tensor x, float epsilon);
// Returns the rows' means and inverse standard deviations, as dense [rows, 1]. dx is optional, and
// may be dy.
sb_terms sb_run_normalize_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float epsilon);
// Computes the inverse standard deviation y = 1 / sqrt(squares / count + epsilon).
void sb_run_rstd(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count, float epsilon);
// These return x, or if it is absent a constant that leaves a product or a sum unchanged.
sb_tensor sb_or_one(sb_call *call, sb_tensor x);
sb_tensor sb_or_minus_zero(sb_call *call, sb_tensor x);
