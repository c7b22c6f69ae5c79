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
