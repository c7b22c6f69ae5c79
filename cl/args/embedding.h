// Arguments of embedding.cl.
#pragma once

#include "indices.h"

typedef struct gather_args {
    launch_plan plan;
    tensor_arg rows, table, indices;
    index_bounds bounds;
    i64 indices_per_row; // add_gathered_rows only
} gather_args;

typedef struct addressed_rows_args {
    launch_plan plan;
    tensor_arg rows;      // [n, width]
    tensor_arg x;         // has an offset of 0, and its rows are dense
    tensor_arg addresses; // [n]: of a row in x, or negative for a row of zeros
} addressed_rows_args;

// The index at position i adds row (first_position + i) / repeat.
typedef struct scatter_source {
    u32 first_position, repeat;
} scatter_source;

typedef struct scatter_args {
    launch_plan plan;
    tensor_arg table, rows;
    tensor_arg indices;   // [count]; sorted under the GPU schedule
    tensor_arg positions; // GPU schedule: where each index was before the sort
    index_bounds bounds;
    scatter_source source;
    i64 count, width;
    i64 owners, strip_width; // CPU schedule
} scatter_args;
