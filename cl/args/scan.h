// Arguments of scan.cl.
#pragma once

#include "types.h"

// Both tensors are [outer, n, inner]. For a backward scan they start at their last element along n.
typedef struct scan_args {
    launch_plan plan;
    tensor_arg y, x;
    i64 n, chunks, chunk_length;
    i64 step;        // along n: inner, or its negative
    i64 lane_stride; // 1, unless short rows are taken as the columns
} scan_args;
