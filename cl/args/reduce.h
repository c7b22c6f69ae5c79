// Arguments of fold.cl.
#ifndef SB_CL_ARGS_FOLD_H
#define SB_CL_ARGS_FOLD_H

#include "rows.h"

// Where a column kernel finds the mean and the inverse deviation of an element.
typedef struct statistic_strides {
    i64 outer, n, inner;
} statistic_strides;

// One pass over x[outer, n, inner], into y[outer, chunks, inner].
typedef struct reduce_args {
    launch_plan plan;
    row_shape shape;
    tensor_arg y, x;
    tensor_arg factors, means, inverses; // as TERMS needs them; for rows, [outer]
    tensor_arg plain_sums;               // TERMS_NORMALISED, optional: like y
    tensor_arg places;                   // extremes, optional: where along n each result was found
    tensor_arg x_places;                 // extremes, in later passes: the same for x
    statistic_strides statistics;
    i32 flip; // extremes: all ones for the minimum
    i32 unused;
} reduce_args;

// One pass over x[outer, n, inner]. Chunk c has up to `length` terms along n: those at
// c * chunk_step + k * term_step.
typedef struct typed_reduce_args {
    launch_plan plan;
    tensor_arg y, x;
    tensor_arg places;   // extremes, optional: where along n each result was found
    tensor_arg x_places; // extremes, in later passes: the same for x
    tensor_arg carries;  // scans of several chunks: the fold of everything up to each chunk's end
    i64 n, chunks, length, chunk_step, term_step;
    u32 types;     // of y, x and places, as in typed_scalars
    u32 operation; // a REDUCE_ constant
} typed_reduce_args;

#endif
