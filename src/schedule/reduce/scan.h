// The launches of the float32 cumulative sum.
#pragma once

#include "schedule/layout.h"

typedef enum sb_scan_direction { SB_SCAN_FORWARD, SB_SCAN_BACKWARD } sb_scan_direction;
// Writes the cumulative sums of dense x[outer, n, inner] to a dense float32 y.
void sb_run_cumulative_sum(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                           sb_scan_direction direction);
