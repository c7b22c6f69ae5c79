// Arguments of the kernels of factorisations, whose tensors have the batch as their first axis.
//
// A working matrix is float64 and row-major. Its rows are `pitch` elements apart, and are padded to
// whole strips. A strip is the columns that a task keeps in registers side by side.
#pragma once

#include "float64.h"

// The kernels say what the operands mean to each of these algorithms.
enum {
    LINALG_CHOLESKY, // factorization.cl
    LINALG_LU,
    LINALG_SWAP_ROWS,
    LINALG_SUBSTITUTE,
    LINALG_HOUSEHOLDER, // factorization_qr.cl
    LINALG_REFLECT,
    LINALG_SIGNS,
    LINALG_MIRROR, // factorization_jacobi.cl
    LINALG_JACOBI,
    LINALG_MEASURE,
    LINALG_SORT,
};

// These are the flags of `options`.
#define LINALG_BACKWARD 1 // takes the rows or the reflectors from the last, or sorts falling
#define LINALG_UNIT_DIAGONAL 2

#define DOT_CHAINS 8     // part of the order
#define JACOBI_SWEEPS 40 // part of the order

// These sizes of the schedule depend on the lanes of a float64 vector.
#define STRIP_COLUMNS(lanes) ((lanes) > 1 ? 2 * (lanes) : 1)
#define ELIMINATION_TILE_ROWS(lanes) ((lanes) > 1 ? 4 : 1)
#define JACOBI_RUN(lanes) ((lanes) > 1 ? 32 : 1) // pairs of rows whose angles are found together
#define MOVE_ROWS(lanes) (lanes)

typedef struct factorization_args {
    launch_plan plan;
    tensor_arg a, b;         // working matrices
    tensor_arg floats, ints; // dense
    step_range range;
    i64 rows, columns; // of a
    i64 pitch, b_pitch;
    i64 a_size, b_size, float_count, int_count; // the elements of each tensor for one matrix
    i64 parts;                                  // the problems of lib/steps.h in one matrix
    i64 count;                                  // of pivots, reflectors, or rounds in a step
    i64 pairs_per_task;
    u32 algorithm, options;
} factorization_args;

typedef struct matrix_move_args {
    launch_plan plan;
    tensor_arg work; // a working matrix
    tensor_arg data; // [batch, rows, columns], of any float type and with any strides
    i64 rows, columns, pitch;
    i64 batch_stride, row_stride, column_stride; // of the data
    u32 type;                                    // of the data
    u32 stores;                                  // into the data
} matrix_move_args;
