// Arguments of factorization.cl. All tensors are dense, with the problem as their first axis.
#pragma once

#include "float64.h"

// factorization.cl says what the operands mean to each of these algorithms.
enum {
    LINALG_CHOLESKY,
    LINALG_LU,
    LINALG_SWAP_ROWS,
    LINALG_SUBSTITUTE,
    LINALG_HOUSEHOLDER,
    LINALG_REFLECT,
    LINALG_SIGNS,
    LINALG_MIRROR,
    LINALG_JACOBI,
    LINALG_SORT,
};

#define DOT_CHAINS 8     // part of the order
#define JACOBI_SWEEPS 40 // part of the order

typedef struct factorization_args {
    launch_plan plan;
    tensor_arg a, b, floats, ints;
    step_range range;
    i64 rows, columns;                  // of a
    i64 b_size, float_count, int_count; // the elements of b, floats and ints for one problem
    i64 width;
    u32 algorithm;
    u32 option; // true or false, with a meaning for each algorithm
} factorization_args;
