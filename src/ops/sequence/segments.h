// The tables of a ragged batch, and the parts of segments.c from which other ops are built.
#pragma once

#include "runtime/kernels/launch.h"

#include <samebits/text.h>

struct sb_segments {
    sb_context *context;
    int64_t count, rows, longest;
    sb_tensor storage;     // of the four below
    sb_tensor lengths;     // [count, 1]
    sb_tensor divisors;    // [count, 1]: the length as a float, and at least 1
    sb_tensor segment_ids; // [rows, 1]: each row's segment
    sb_tensor positions;   // [rows, 1]: each row's index in its segment
};

// Initialises the tables among a kernel's arguments.
#define SB_SEGMENT_TABLES(s)                                                                       \
    .lengths = {&(s)->lengths}, .segment_ids = {&(s)->segment_ids}, .positions = {&(s)->positions}

// Checks the segments, and that x is a float matrix with their rows or, if `pooled`, one row for
// each. Returns sb_call_ok.
bool sb_check_ragged(sb_call *call, const char *name, sb_tensor x, int flags,
                     const sb_segments *segments, bool pooled);

// x is dense, and y may have any strides.
void sb_run_segment_sum(sb_call *call, sb_tensor y, sb_tensor x, const sb_segments *segments);
// Takes each segment's maximum if `indices` is present, and otherwise its sum.
void sb_reduce_segments(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x,
                        const sb_segments *segments);
// Returns scratch [rows, width], in which each row is its segment's row of `pooled`.
sb_tensor sb_spread(sb_call *call, sb_tensor pooled, const sb_segments *segments);
