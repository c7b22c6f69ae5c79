// cuBLAS or rocBLAS in plain float32, on the first device of that vendor's runtime.
#pragma once

#include "compare.h"

// NULL where the device's vendor has no such library installed.
typedef struct vendor_blas vendor_blas;
const vendor_blas *load_vendor_blas(const sb_device_info *device);
const char *vendor_blas_name(const vendor_blas *blas);

// c[m, n] = a b in row-major order, with the operands in the vendor's memory.
typedef struct vendor_product {
    const vendor_blas *blas;
    int m, n, k;
    bool transpose_a, transpose_b;
    float *a, *b, *c;
} vendor_product;

// These end the program if a call fails.
void upload_vendor_product(vendor_product *p, const float *a, const float *b);
void run_vendor_product(const vendor_product *p);
void read_vendor_product(const vendor_product *p, float *c);
void release_vendor_product(vendor_product *p);
