#pragma once

#include "runtime/kernels/launch.h"

// For dense keys[rows, n], the places of the first `keep` in each row's stable order,
// as int32 scratch [rows, keep]. Absent where that is no quicker than sb_run_sort. The keys are
// unsigned int32, or float32 whose order is reversed by a `flip` of all ones.
sb_tensor sb_run_select(sb_call *call, sb_tensor keys, uint32_t flip, int64_t keep);
