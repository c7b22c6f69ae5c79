// Arguments of scan.cl.
#pragma once

#include "types.h"

// Both tensors are [outer, n, inner]. For a backward scan they start at their last element along n.
typedef struct scan_args {
    launch_plan plan;
    tensor_arg y, x;
    i64 n; // for packed rows, the count of all elements
    i64 chunks, chunk_length;
    i64 is_backward;
} scan_args;
