// Arguments of ctc.cl. All tensors are dense.
#pragma once

#include "float64.h"

enum { CTC_PATHS, CTC_LOSS, CTC_POSTERIORS, CTC_GRADIENT };

// With vectors, the functions of this many states or classes are computed in one loop.
#define CTC_RUN(lanes) ((lanes) > 1 ? 128 : 1)

// A sample has 2 * max_labels + 1 states: its labels, with a blank before, between and after them.
typedef struct ctc_args {
    launch_plan plan;
    tensor_arg x;            // [batch, frames, classes]
    tensor_arg alpha, beta;  // [batch, frames, states], as logarithms; beta is optional
    tensor_arg loss, d_loss; // [batch]
    tensor_arg dx;           // as x
    tensor_arg labels;       // [batch, max_labels]
    tensor_arg frame_counts, label_counts;
    step_range range;
    i64 frames, classes, max_labels;
    i32 blank;
    u32 stage;
} ctc_args;
