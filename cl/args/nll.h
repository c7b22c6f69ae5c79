// Arguments of nll.cl. All tensors are dense.
#pragma once

#include "types.h"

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
