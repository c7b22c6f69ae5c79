// Runs GEMM on cuBLAS or rocBLAS in plain float32, on the first device of that vendor's runtime.
#pragma once

#include "harness.h"

typedef struct vendor_blas vendor_blas;
// Returns NULL if the device's vendor has no such library installed.
const vendor_blas *load_vendor_blas(const sb_device_info *device);
const char *vendor_blas_name(const vendor_blas *blas);

// Describes c[m, n] = a b in row-major order. a and b may be stored transposed.
typedef struct gemm_operands {
    int m, n, k;
    bool transpose_a, transpose_b;
    float *a, *b, *c;
} gemm_operands;

// Returns the operands in the vendor's memory, as the other three functions take them.
gemm_operands upload_vendor_gemm(const vendor_blas *blas, gemm_operands on_host);
void run_vendor_gemm(const vendor_blas *blas, const gemm_operands *x);
void read_vendor_gemm(const vendor_blas *blas, const gemm_operands *x, float *c);
void release_vendor_gemm(const vendor_blas *blas, const gemm_operands *x);
