// Arguments of reduce.cl and the other kernels of its family.
#pragma once

#include "rows.h"

// These are the operations of reductions and scans.
enum { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_ANY, REDUCE_ALL, REDUCE_MAXIMUM, REDUCE_MINIMUM };

// These strides lead a column kernel to an element's mean and inverse standard deviation.
typedef struct statistic_strides {
    i64 outer, n, inner;
} statistic_strides;

// A float32 pass reduces x[outer, n, inner] into y[outer, chunks, inner].
typedef struct reduce_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y, x;
    tensor_arg factors, means, inverses; // as TERMS needs them; for rows, [outer]
    tensor_arg plain_sums;               // optional, where TERMS has a second sum: that of x
    tensor_arg indices;                  // extremes, optional: the index along n of each result
    tensor_arg x_indices;                // extremes, in later passes: the indices that x came with
    statistic_strides statistics;
    i64 row_stride; // of x, in reduce_short.cl and reduce_strided.cl
    i32 flip;       // extremes: all ones for the minimum
    i32 leaves;     // of columns: those of one work-item, a power of two
} reduce_args;

// In a typed pass over x[outer, n, inner], chunk c has up to `length` terms along n: those at
// c * chunk_step + k * term_step.
typedef struct typed_reduce_args {
    launch_plan plan;
    tensor_arg y, x;
    tensor_arg indices;   // extremes, optional: the index along n of each result
    tensor_arg x_indices; // extremes, in later passes: the indices that x came with
    tensor_arg carries;   // scans of several chunks: the total of everything up to each chunk's end
    i64 n, chunks, length, chunk_step, term_step;
    u32 types;     // of y, x and indices, as in typed_scalars
    u32 operation; // a REDUCE_ constant
} typed_reduce_args;

// A float64 pass takes x[outer, n, inner] in chunks of TREE_CHUNK along n.
typedef struct tree_args {
    launch_plan plan;
    tensor_arg y, x;
    tensor_arg blocks; // scans: [outer, chunks, inner], each the longest aligned block ending there
    i64 n, chunks;
    u32 types;     // of x
    u32 operation; // F64_ADD, F64_MULTIPLY or F64_LOGADDEXP
} tree_args;
