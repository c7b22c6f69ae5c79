// Arguments of probe.cl.
#pragma once

#include "types.h"

// What the probe leaves in its tensor `facts`.
enum {
    FACT_RELAXED, // whether relaxed math is on
    FACT_STATE,   // of a generator after the long loop; wrong where a driver cuts loops short
    FACT_SUM,     // two chains over the operands' second half
    FACT_DOT,
    FACT_COUNT
};

typedef struct probe_args {
    launch_plan plan;
    tensor_arg results; // [PROBE_RESULTS, n]
    tensor_arg facts;
    tensor_arg operands; // [3, n]
    i64 n;
    i32 short_loop, long_loop;
} probe_args;
