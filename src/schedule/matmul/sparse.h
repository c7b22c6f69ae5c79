// Launches the products of cl/matmul/sparse.cl. All operands are dense, the floats are all float32
// or all float64, and the indices are int32.
#pragma once

#include "runtime/kernels/launch.h"

typedef struct sb_csr {
    sb_tensor offsets, columns, values;
    sb_tensor order; // optional: entry e is element order[e] of the columns and the values
} sb_csr;

// Computes y[m, n] = a x[k, n].
void sb_run_csr_matmul(sb_call *call, sb_tensor y, const sb_csr *a, sb_tensor x);
// Computes the given elements of a[m, k] times the transpose of b[n, k].
void sb_run_sampled_matmul(sb_call *call, sb_tensor values, sb_tensor rows, sb_tensor columns,
                           sb_tensor a, sb_tensor b);
