// Arguments of segments.cl. struct sb_segments describes the three tables.
#pragma once

#include "types.h"

typedef struct reduce_segments_args {
    launch_plan plan;
    tensor_arg y, indices;               // [segments, width]; the indices are those of maxima
    tensor_arg partial, partial_indices; // [rows, width], for the next pass
    tensor_arg x, lengths, segment_ids, positions;
    i64 spacing; // between the rows that this pass reduces
} reduce_segments_args;

typedef struct neighbours_args {
    launch_plan plan;
    tensor_arg sources, lengths, segment_ids, positions;
    i32 backward;
    i32 unused;
} neighbours_args;
