// Launches the pooling kernels. `planes` is the batch times the channels.
#pragma once

#include "runtime/kernels/launch.h"

void sb_run_pooling(sb_call *call, pool_args args, int64_t planes);
void sb_run_pooling_backward(sb_call *call, pool_args args, int64_t planes);
void sb_run_pooling_3d(sb_call *call, pool_args args, int64_t planes);
void sb_run_average_pool_3d_backward(sb_call *call, pool_args args, int64_t planes);
