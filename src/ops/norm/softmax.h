// Softmax in steps, for rows that sb_launch_rows does not take. The order is that of the row
// kernels. Operands are dense [outer, n, inner], with n above zero.
#pragma once

#include "runtime/kernels/launch.h"

typedef enum sb_softmax_kind { SB_PLAIN_SOFTMAX, SB_LOG_SOFTMAX } sb_softmax_kind;
// Says what becomes of a row that is all -infinity, as under a full mask.
typedef enum sb_empty_rows { SB_EMPTY_ROWS_NAN, SB_EMPTY_ROWS_ZERO } sb_empty_rows;

// Holds each row's maximum, and the sum of its exponentials.
typedef struct sb_row_statistics {
    sb_tensor maxima, totals;
} sb_row_statistics;
// Writes exp(x - maximum) to the float32 y.
sb_row_statistics sb_run_exponentials(sb_call *call, sb_tensor y, sb_tensor x,
                                      sb_empty_rows empty_rows);
void sb_run_softmax_in_steps(sb_call *call, sb_tensor y, sb_tensor x, sb_empty_rows empty_rows);
void sb_run_softmax_backward_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                      sb_softmax_kind kind);
