// Arguments of indices.cl.
#pragma once

#include "types.h"

// An index selects a row if it is at least 0, below the limit, and not the one to ignore.
typedef struct index_bounds {
    i64 limit, ignore;
} index_bounds;

typedef struct check_indices_args {
    launch_plan plan;
    tensor_arg fault, indices;
    index_bounds bounds;
    i32 op; // from sb_expect_fault
    i32 unused;
} check_indices_args;

typedef struct offsets_args {
    launch_plan plan;
    tensor_arg y; // [outer, middle, inner]
    i64 middle;
    u32 start, outer_step, middle_step, inner_step; // modulo 2^32
} offsets_args;

typedef struct arange_args {
    launch_plan plan;
    tensor_arg y;
    i64 stride;      // of y
    u64 start, step; // in two's complement
    u32 type, unused;
} arange_args;

typedef struct where_scalars {
    u32 test; // WHERE_ flags
} where_scalars;
