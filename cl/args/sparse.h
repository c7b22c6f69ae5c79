// Arguments of the kernels for sparse matrices, and for the offsets that divide their entries.
#pragma once

#include "types.h"

typedef struct check_offsets_args {
    launch_plan plan;
    tensor_arg checked, offsets, fault;
    i64 row_stride, column_stride; // of the offsets
    i64 limit;
    i32 is_int64;
    i32 op; // from sb_expect_fault
} check_offsets_args;

typedef struct count_sorted_args {
    launch_plan plan;
    tensor_arg counts, sorted;
    i64 length;      // of a row of `sorted`
    i32 first_bound; // that of column 0
    i32 first_count; // is added to each count
} count_sorted_args;

typedef struct sparse_matmul_args {
    launch_plan plan;
    tensor_arg y;     // [m, n]
    tensor_arg slots; // [slots, n]: the sums of all blocks but each row's first
    tensor_arg offsets, columns, values;
    tensor_arg order; // optional: where each entry lies in `columns` and `values`
    tensor_arg x;     // [k, n]
    i64 m, k;
    i64 first_slot; // of a round of add_sparse_blocks
} sparse_matmul_args;

typedef struct sampled_matmul_args {
    launch_plan plan;
    tensor_arg values, rows, columns;
    tensor_arg a; // [m, k]
    tensor_arg b; // [n, k], the transpose
    i64 m, n, k;
    i64 first_k, end_k; // of this round
} sampled_matmul_args;
