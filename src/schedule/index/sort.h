#pragma once

#include "runtime/kernels/launch.h"

typedef struct sb_sorted {
    sb_tensor keys, payload;
} sb_sorted;
// A stable sort of dense [n] keys as unsigned integers capped at `ceiling`, into scratch. Without a
// payload, each key carries its place.
sb_sorted sb_run_sort(sb_call *call, sb_tensor keys, sb_tensor payload, uint32_t ceiling);
// The places of dense int64 keys in that order, as int32 scratch. A key is at most the ceiling, or
// has all bits set.
sb_tensor sb_run_wide_sort(sb_call *call, sb_tensor keys, uint64_t ceiling);

// For dense keys[rows, n], the places of the first `keep` in each row's stable order,
// as int32 scratch [rows, keep]. Absent where that is no quicker than sb_run_sort. The keys are
// unsigned int32, or float32 whose order is reversed by a `flip` of all ones.
sb_tensor sb_run_select(sb_call *call, sb_tensor keys, uint32_t flip, int64_t keep);
