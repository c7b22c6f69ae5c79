#pragma once

#include "schedule/reduce/reduce.h"

void sb_check_epsilon(sb_call *call, float epsilon);
// Layer normalisation of the dense x[rows, n] without a weight or a bias, into dense float32. The
// gradient's dx is optional and may be dy, and it gives the rows' statistics, as dense [rows, 1].
void sb_run_normalize(sb_call *call, sb_tensor y, sb_tensor x, float epsilon);
sb_terms sb_run_normalize_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float epsilon);
// y = 1 / sqrt(squares / count + epsilon)
void sb_run_rstd(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count, float epsilon);
// x, or where that is absent a constant with those bits.
sb_tensor sb_or_constant(sb_call *call, sb_tensor x, uint32_t bits);
