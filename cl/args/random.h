// Arguments of random.cl and samplers.cl.
#pragma once

#include "skip.h"

// These are the values of the variant's RANDOM_KIND.
#define RANDOM_BITS 0
#define RANDOM_UNIFORM 1
#define RANDOM_NORMAL 2
#define RANDOM_INTEGERS 3
#define RANDOM_DROPOUT 4
#define RANDOM_EXPONENTIAL 5
#define RANDOM_DROPOUT_OF_ONES 6

// These turn a word of the stream into a value. Each kind of sample uses one pair.
typedef struct random_distribution {
    real_arg scale, shift;            // uniform and normal; an exponential's rate is the scale
    u32 range, lowest;                // integers
    real_arg kept_scale, probability; // dropout
} random_distribution;

// y has plan.rows dense rows of n. They take consecutive words from `offset` on, except that each
// run of that many rows starts `run_words` after the run before.
typedef struct random_args {
    launch_plan plan;
    tensor_arg y;
    tensor_arg x;     // dropout only
    tensor_arg bound; // skip.h describes this and `needed`
    i64 n, needed, run, run_words;
    u64 seed, stream, offset;
    random_distribution rule;
} random_args;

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
