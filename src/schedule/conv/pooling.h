#pragma once

#include "runtime/kernels/launch.h"

void sb_run_pooling(sb_call *call, pool_args args, int64_t planes);
void sb_run_pooling_backward(sb_call *call, pool_args args, int64_t planes);
