// Arguments of segments.cl. struct sb_segments describes the three tables.
#ifndef SB_CL_ARGS_TEXT_H
#define SB_CL_ARGS_TEXT_H

#include "types.h"

typedef struct fold_segments_args {
    launch_plan plan;
    tensor_arg y, found;               // [segments, width]; found is for maxima
    tensor_arg partial, partial_found; // [rows, width], for the next pass
    tensor_arg x, lengths, owners, places;
    i64 gap; // between the rows that this pass folds
} fold_segments_args;

typedef struct neighbours_args {
    launch_plan plan;
    tensor_arg sources, lengths, owners, places;
    i32 backward;
    i32 unused;
} neighbours_args;

#endif
