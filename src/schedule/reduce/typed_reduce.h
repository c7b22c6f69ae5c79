#pragma once

#include "schedule/layout.h"

// `operation` is a REDUCE_ constant. An extreme's y has the type of x, or is absent; its places are
// optional, and of any integer type.
void sb_run_typed_reduce(sb_call *call, sb_tensor y, sb_tensor places, sb_tensor x,
                         sb_reduction shape, uint32_t operation);
// For any but REDUCE_ANY and REDUCE_ALL. y may be x.
void sb_run_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape, uint32_t operation);
