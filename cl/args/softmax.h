// Arguments of softmax.cl.
#pragma once

#include "rows.h"

// Row r is the query first_query + r % queries, and sees the keys up to its own number.
typedef struct causal_rule {
    i32 first_query;
    i32 queries; // 0 if every key is seen
} causal_rule;

typedef struct softmax_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y, x;
    tensor_arg bound; // skip.h describes this and `needed`
    i64 needed;
    causal_rule causal;
    i32 allows_empty_rows; // a row that is all -infinity gives +0
    i32 unused;
} softmax_args;

typedef struct softmax_backward_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg dx, dy, y;
    tensor_arg bound;
    i64 needed;
} softmax_backward_args;
