// The launches of stable sorts. Keys are dense, and compare as unsigned integers.
#pragma once

#include "runtime/kernels/launch.h"

typedef struct sb_sorted {
    sb_tensor keys, payload;
} sb_sorted;
// Sorts int32 keys[n], capped at `ceiling`, into scratch. The payload defaults to their indices.
sb_sorted sb_run_sort(sb_call *call, sb_tensor keys, sb_tensor payload, uint32_t ceiling);
// Returns the indices that sort int64 keys, as int32 scratch. A key is at most the ceiling, or has
// all bits set.
sb_tensor sb_run_wide_sort(sb_call *call, sb_tensor keys, uint64_t ceiling);
// Returns the indices of the first `keep` in each sorted row of keys[rows, n], as int32 scratch
// [rows, keep], or SB_NONE where sb_run_sort is as quick. The keys are int32, or float32 whose
// order a `flip` of all ones reverses.
sb_tensor sb_run_select(sb_call *call, sb_tensor keys, uint32_t flip, int64_t keep);
// Returns whether sb_run_find_rank takes rows of n keys, and is quicker than sorting them.
bool sb_finds_ranks(const sb_call *call, int64_t n);
// Returns the index of the key that a stable sort of each row of int32 keys[rows, n] puts at
// ranks[rows, 1], as int32 scratch of that shape. The keys have at most that many bits.
sb_tensor sb_run_find_rank(sb_call *call, sb_tensor keys, int key_bits, sb_tensor ranks);
