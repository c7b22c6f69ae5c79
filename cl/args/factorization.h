// Arguments of factorization.cl. All tensors are dense, with the problem as their first axis.
#ifndef SB_CL_ARGS_FACTORIZATION_H
#define SB_CL_ARGS_FACTORIZATION_H

#include "steps.h"

// The algorithms of linalg.cl, which says what the operands are to each.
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
#define JACOBI_SWEEPS 40 // likewise

typedef struct linalg_args {
    launch_plan plan;
    tensor_arg a, b, numbers, places;
    step_range range;
    i64 rows, columns;                     // of a
    i64 b_size, number_count, place_count; // what one problem has of the others
    i64 width;
    u32 algorithm;
    u32 option; // a truth value
} linalg_args;

#endif
