// Arguments of softmax.cl, and of attention.cl, whose kernels are softmaxes too.
#pragma once

#include "map.h"
#include "random.h"
#include "rows.h"

typedef struct softmax_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y, x;
} softmax_args;

typedef struct softmax_backward_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg dx, dy, y;
} softmax_backward_args;

// Row r is the query first_query + r % queries of head r / queries. A causal query sees the keys up
// to its own number.
typedef struct attention_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg scores, gradient, mask;
    tensor_arg bound;                  // see skip.h
    map_axes mask_sizes, mask_strides; // along three axes of heads, and along the queries
    i64 queries, first_query;
    i64 head_words; // from one head's first random word to that of the next
    u64 seed, stream, offset;
    random_distribution dropout;
    i32 is_causal;
    i32 unused;
} attention_args;

typedef struct mark_large_args {
    launch_plan plan;
    tensor_arg flag, operand;
    i64 row_stride;
    i32 is_mask;
    i32 unused;
} mark_large_args;
