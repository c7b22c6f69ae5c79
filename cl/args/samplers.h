// Arguments of samplers.cl.
#pragma once

#include "types.h"

// These have the values of sb_distribution.
enum {
    SAMPLE_UNIFORM,
    SAMPLE_NORMAL,
    SAMPLE_LOG_NORMAL,
    SAMPLE_CAUCHY,
    SAMPLE_EXPONENTIAL,
    SAMPLE_GEOMETRIC,
    SAMPLE_GAMMA,
    SAMPLE_POISSON,
    SAMPLE_BINOMIAL
};
#define SAMPLE_ATTEMPTS 64 // part of the order

typedef struct sample_args {
    launch_plan plan;
    tensor_arg y, b;
    u64 seed, stream, offset;
    u32 operation, unused; // a SAMPLE_ constant
} sample_args;
