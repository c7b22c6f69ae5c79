#pragma once

#include "runtime/kernels/launch.h"

// For rows that sb_launch_rows does not take: the same order, an op at a time. The operands are
// dense [outer, n, inner], with n above zero.

// For each row: its maximum, and the sum of its exponentials.
typedef struct sb_row_statistics {
    sb_tensor maxima, totals;
} sb_row_statistics;
// Writes the exponentials to the float32 y.
sb_row_statistics sb_run_exponentials(sb_call *call, sb_tensor y, sb_tensor x,
                                      bool allows_empty_rows);
void sb_run_softmax_in_steps(sb_call *call, sb_tensor y, sb_tensor x, bool allows_empty_rows);
void sb_run_softmax_backward_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                      bool logarithm);
// Its last step, with any strides: y * (dy - row_dots).
void sb_run_softmax_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                             sb_tensor row_dots);
