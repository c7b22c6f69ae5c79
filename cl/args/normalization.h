// Arguments of normalization.cl.
#pragma once

#include "rows.h"

// What both passes of a normalisation share.
typedef struct normalize_rule {
    real_arg count; // the row's length
    real_arg epsilon;
    i32 centred; // layer norm, and not RMS norm
    i32 unused;
} normalize_rule;

typedef struct normalize_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y;
    tensor_arg means, inverses; // [rows], optional
    tensor_arg x, weight, bias;
    normalize_rule rule;
} normalize_args;

typedef struct normalize_backward_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg dx;              // optional
    tensor_arg means, inverses; // [rows]: inputs with GIVEN_STATISTICS, and otherwise outputs
    tensor_arg dy, x, weight;
    normalize_rule rule;
} normalize_backward_args;

// What both passes of batch norm share.
typedef struct batch_norm_rule {
    i64 batch, channels;
    real_arg count, unbiased_count; // of a channel's elements, and one less
    real_arg epsilon, momentum;
} batch_norm_rule;

typedef struct batch_norm_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y, x;
    tensor_arg means, inverses;                              // [channels]
    tensor_arg weight, bias, running_mean, running_variance; // [channels], optional
    tensor_arg sums, squares;                                // [batch, channels]
    batch_norm_rule rule;
} batch_norm_args;

typedef struct batch_norm_backward_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg dx, d_weight, d_bias; // optional
    tensor_arg dy, x, weight;
    tensor_arg means, inverses; // [channels]
    tensor_arg sums_gz, sums_g; // [batch, channels]
    batch_norm_rule rule;
    i64 is_frozen;
} batch_norm_backward_args;

typedef struct group_norm_args {
    launch_plan plan;
    tensor_arg y, dx, d_weight, d_bias; // optional
    tensor_arg x, dy;
    tensor_arg sums_gz, sums_g; // [batch, channels], optional
    tensor_arg weight, bias;    // optional
    tensor_arg means, inverses; // [batch, groups]
    i64 batch, channels, plane;
    i64 planes;     // of a group
    real_arg count; // of a group's elements in one sample
    real_arg epsilon;
} group_norm_args;
