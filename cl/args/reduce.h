// Arguments of fold.cl.
#ifndef SB_CL_ARGS_FOLD_H
#define SB_CL_ARGS_FOLD_H

#include "types.h"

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
