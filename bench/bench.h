// What the benchmarks of single ops share.
#ifndef SB_BENCH_BENCH_H
#define SB_BENCH_BENCH_H

#include "compare.h"

typedef void (*sgemm_function)(int, int, int, int, int, int, float, const float *, int,
                               const float *, int, float, float *, int);

typedef void (*sgemv_function)(int, int, int, int, float, const float *, int, const float *, int,
                               float, float *, int);

typedef struct bench {
    sb_context *context;
    const char *filter;
    bool as_json;
    sgemm_function sgemm; // OpenBLAS's, or NULL
    sgemv_function sgemv;
} bench;

sb_tensor random_tensor(const bench *b, int64_t rows, int64_t columns, uint64_t stream);
float *host_copy(const bench *b, sb_tensor x);

void bench_products(const bench *b);
// Against OpenCL kernels that keep no order.
void bench_plain_kernels(const bench *b);

#endif
