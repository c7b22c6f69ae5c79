#pragma once

#include "schedule/layout.h"

// The cumulative sum from dense x into dense float32 y, from either end.
void sb_run_cumulative_sum(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                           bool from_the_end);
