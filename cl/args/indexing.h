// Arguments of indexing.cl, indexing_order.cl and indexing_writes.cl.
#pragma once

#include "types.h"

// These are the flags of map_follow_index.
enum {
    FOLLOW_FROM_VIEW = 1, // it starts at an element's own address, and not at one that it loads
    FOLLOW_FROM_END = 2,  // a negative index counts from the end
};

typedef struct index_scalars {
    u32 types, operation; // a sum of FOLLOW_ flags
    i64 limit, stride;    // of the axis that is indexed
    i64 ignore;
    i32 op; // from sb_expect_fault; with 0 a bad index is not reported
    i32 unused;
} index_scalars;

// These are the operations of the kernels of indexing_writes.cl.
enum {
    WRITE_REPLACE,
    WRITE_ADD,
    WRITE_TO_VALUES, // a gather
    WRITE_MULTIPLY,
    WRITE_MAXIMUM,
    WRITE_MINIMUM,
};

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

#define ORDER_TEAM 32 // work-items that share a key, or all of a smaller group

typedef struct order_args {
    launch_plan plan;
    tensor_arg order;  // [n]: where each key was
    tensor_arg sorted; // [n], optional
    tensor_arg keys;   // [n]: int32, or int64 in a variant with HAS_WIDE_KEYS
    i64 n;
} order_args;

typedef struct line_strides {
    i64 outer, n, inner;
} line_strides;

// follow_lines moves values[outer, n, inner] to or from x[outer, limit, inner], at the indices.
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
