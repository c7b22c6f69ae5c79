// What layer, RMS, group and batch normalisation share.
#pragma once

#include "ops/norm/normalization_steps.h"

// The axis of x along which the weight and the bias vary.
typedef enum sb_norm_axis { SB_NORM_LAST_AXIS, SB_NORM_CHANNELS } sb_norm_axis;

// An op checks its inputs first, and then the operands of its own pass. The last two checks return
// whether the call is still sound.
void sb_check_norm_inputs(sb_call *call, sb_tensor x, sb_tensor weight, sb_norm_axis axis,
                          double epsilon);
bool sb_check_norm_forward(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor bias,
                           sb_norm_axis axis);
bool sb_check_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                            sb_norm_axis axis);
// Checks the shape of an operand, and that it is float64 exactly if x is.
void sb_check_norm_operand(sb_call *call, const char *name, sb_tensor operand, int flags,
                           sb_tensor x, int rank, const int64_t *shape);
void sb_check_norm_statistics(sb_call *call, sb_norm_statistics s, int flags, sb_tensor x, int rank,
                              const int64_t *shape);

// Returns scratch of the type in which a normalisation of x computes.
sb_tensor sb_norm_scratch(sb_call *call, sb_tensor x, int rank, const int64_t *shape);
// Returns a view of a vector as [n, 1], or an absent vector as it is.
sb_tensor sb_as_column(sb_tensor vector);

// These two take dense x[rows, n], and have no weight or bias. The statistics have an element for
// each row, in any shape, and are optional.
// Normalises the rows into dense y, and writes the statistics.
void sb_run_normalize(sb_call *call, sb_tensor y, sb_norm_statistics statistics, sb_tensor x,
                      double epsilon);
// Uses the statistics, or else finds them with the epsilon, and returns them as dense [rows, 1]. dx
// is optional, and may be dy.
sb_norm_statistics sb_run_normalize_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                             sb_norm_statistics statistics, double epsilon);
