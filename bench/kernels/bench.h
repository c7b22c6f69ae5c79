// What the benchmarks of single ops share.
#pragma once

#include "compare.h"
#include "vendor_blas.h"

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
    const vendor_blas *vendor_blas;
} bench;

sb_tensor random_tensor(const bench *b, int64_t rows, int64_t columns, uint64_t stream);
float *host_copy(const bench *b, sb_tensor x);
// A kernel of the benchmark's own, on the context's queue. VECTOR is the schedule's float vector.
cl_kernel plain_kernel(const bench *b, const char *text, const char *name);
void must_launch(sb_context *context, cl_kernel kernel, size_t items, size_t group);

void bench_copy_rate(const bench *b);
void bench_overhead(const bench *b);
void bench_products(const bench *b);
// Against OpenCL kernels that keep no order.
void bench_plain_kernels(const bench *b);
