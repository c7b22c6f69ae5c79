// The stable order in which a GPU takes writes, so that those to one place follow each other.
#pragma once

#include "schedule/index/sort.h"

// Sorts dense int32 or int64 keys as unsigned numbers. The payload is where each key was, and only
// int32 keys come back themselves. Keys from the ceiling on come last, in any order.
sb_sorted sb_order_writes(sb_call *call, sb_tensor keys, uint64_t ceiling);
