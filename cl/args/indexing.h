// Arguments of indexing.cl, indexing_writes.cl, sort.cl and select.cl.
#ifndef SB_CL_ARGS_INDEXING_H
#define SB_CL_ARGS_INDEXING_H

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

typedef struct gather_args {
    launch_plan plan;
    tensor_arg rows, table, indices;
    index_bounds bounds;
    i64 indices_a_row; // add_gathered_rows only
} gather_args;

// The index at position i adds row (first_position + i) / repeat.
typedef struct scatter_source {
    u32 first_position, repeat;
} scatter_source;

typedef struct scatter_args {
    launch_plan plan;
    tensor_arg table, rows;
    tensor_arg indices; // [count]; sorted under the GPU schedule
    tensor_arg places;  // GPU schedule: where each index was before the sort
    index_bounds bounds;
    scatter_source source;
    i64 count, width;
    i64 owners, strip_width; // CPU schedule
} scatter_args;

// Row i of values[count, width] goes to x. Its element j lands at addresses[i] + j * column_stride,
// or at addresses[i] + columns[j] where a row of x has no single stride.
typedef struct index_write_args {
    launch_plan plan;
    tensor_arg x, values;
    tensor_arg addresses; // [count]: in elements from the start of the buffer; negative to skip
    tensor_arg columns;   // [width], optional
    tensor_arg order;     // GPU schedule: the rows in the stable order of their addresses
    i64 count, column_stride;
    u32 types;     // of x
    u32 operation; // a WRITE_ constant
} index_write_args;

typedef struct line_strides {
    i64 outer, n, inner;
} line_strides;

// Moves values[outer, n, inner] to or from x[outer, limit, inner], where the indices say.
typedef struct lines_args {
    launch_plan plan;
    tensor_arg x, values, indices, fault;
    line_strides x_strides, values_strides, indices_strides;
    i64 n, limit;
    u32 types;     // of x and of the indices
    u32 operation; // a WRITE_ constant
    i32 op;        // from sb_expect_fault
    i32 from_end;  // whether a negative index counts from the end
} lines_args;

// The digit of one pass. Keys above the ceiling sort as the ceiling, which puts all indices out of
// range last.
typedef struct radix_digit {
    u32 ceiling, shift;
} radix_digit;

typedef struct sort_args {
    launch_plan plan;
    tensor_arg sorted_keys, sorted_payload, keys;
    tensor_arg payload; // without one, each key carries its own place
    tensor_arg counts;  // [RADIX, tiles]
    tensor_arg totals;  // [RADIX]
    i64 n, tiles;
    radix_digit digit;
} sort_args;

// Sorts each chunk of keys[rows, n], and keeps the first of it in [rows, chunks, keep]. A short
// last chunk is filled up with keys that come last.
typedef struct select_args {
    launch_plan plan;
    tensor_arg kept_places;
    tensor_arg kept_keys; // optional: unsigned
    tensor_arg keys;      // unsigned, or floats
    tensor_arg places;    // in their rows; without them, each key's is its own
    i64 n, chunks;
    i32 chunk_length, keep;
    i32 are_floats;
    u32 flip;     // of floats: all ones for a descending order
    i32 row_bits; // GPU schedule: a chunk takes 2^row_bits slots
    i32 unused;
} select_args;

#endif
