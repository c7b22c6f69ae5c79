// What the benchmarks of single ops share. Every function here ends the program if it fails.
#pragma once

#include "common/messages.h"

typedef struct bench {
    sb_context *context;
    const char *filter; // only benchmarks whose names contain this are run
    bool as_json, on_cpu;
} bench;

// main.c runs these suites, each of which has a file of its own.
void bench_gemms(const bench *b);
void bench_plain_kernels(const bench *b);
void bench_copy_rate(const bench *b);
void bench_overhead(const bench *b);

// ---- compare.c ----

// `run` does the work on samebits, and returns when it is done. So does a baseline's.
typedef struct workload {
    const char *name;
    double amount;    // of work in one run
    const char *unit; // of amount / 1e9 a second
    void (*run)(void *state);
    void *state;
} workload;

typedef struct baseline {
    const char *name;
    void (*run)(void *state);
    bool is_slow; // and so gets fewer rounds
} baseline;

// Times both sides in alternate rounds, and prints the median of the ratios.
void compare(const bench *b, const workload *work, baseline other);
// Checks that two results differ by at most `tolerance` times the largest magnitude.
void must_agree(const char *other, const float *ours, const float *theirs, size_t count,
                double tolerance);

// ---- device.c ----

void must(const sb_context *context, sb_status status);
void must_succeed(const char *function, int code);
// MUST enqueues an op, and RUN also waits for it.
#define MUST(context, op, ...) must(context, (op)(context, __VA_ARGS__))
#define RUN(context, op, ...) (MUST(context, op, __VA_ARGS__), must(context, sb_finish(context)))

// What these return lives until release_operands.
sb_tensor new_tensor(const bench *b, sb_dtype dtype, int rank, const int64_t *shape);
sb_tensor random_tensor(const bench *b, int64_t rows, int64_t columns, uint64_t stream);
float *host_copy(const bench *b, sb_tensor x);
void release_operands(void);

// Builds a kernel of the benchmark's own. VECTOR is a vector of vector_width floats there.
cl_kernel plain_kernel(const bench *b, const char *text, const char *name);
int vector_width(const bench *b);
void must_launch(sb_context *context, cl_kernel kernel, size_t items, size_t group);
