// Arguments of the losses. The first are for the cross-entropy of loss.cl, over dense logits
// x[rows, classes].
#pragma once

#include "rows.h"

typedef struct target_rule {
    i32 classes;
    i32 has_ignored_label, ignored_label;
    real_arg label_rate;     // 1 - smoothing
    real_arg smoothing_rate; // smoothing / classes
    i32 unused;
} target_rule;

typedef struct cross_entropy_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y; // what the kernel writes
    tensor_arg x, labels;
    tensor_arg weights;            // [classes], optional
    tensor_arg row_weights;        // [rows]
    tensor_arg all_weights, scale; // for the gradient; one element each
    target_rule rule;
} cross_entropy_args;

typedef struct target_scalars {
    target_rule rule;
} target_scalars;

// Arguments of nll.cl. All tensors are dense.
typedef struct nll_args {
    launch_plan plan;
    tensor_arg terms, term_weights; // [outer, inner]; without class weights, the latter are int32
    tensor_arg x;                   // [outer, classes, inner]
    tensor_arg labels, weights;
    i64 inner;
    i32 classes, ignored_label;
} nll_args;

typedef struct nll_scalars {
    i32 classes, ignored_label;
} nll_scalars;
