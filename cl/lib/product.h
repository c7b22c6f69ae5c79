// What the kernels of a matrix product share: C[batch, m, n] from A[batch, m, k] and B[batch, k,
// n]. With k split into slices, slice s of each product goes to its own matrix.
//
// shape: m, n, k, and the k of one slice. Strides: batch, row, column, and for C the slice.
#ifndef SB_CL_PRODUCT_H
#define SB_CL_PRODUCT_H

#include "grid.h"

// Where a program defines INDIRECT, these hold the offset of each row and each column of A.
#define A_TABLES TENSOR(const int, a_rows), TENSOR(const int, a_columns)

// What turns a finished sum t into an element of C.
typedef struct {
    global real *c;
    global const real *bias;
    long4 c_strides;
    long2 bias_strides;
    real alpha, beta;
    bool add_c, add_bias;
} finish;

#define FINISH_ARGUMENTS                                                                           \
    TENSOR(real, c), long4 c_strides, TENSOR(const real, bias), long2 bias_strides, real alpha,    \
        real beta, int mode
#define FINISH(batch, slice)                                                                       \
    {                                                                                              \
        DATA(c) + (batch)*c_strides.s0 + (slice)*c_strides.s3, DATA(bias), c_strides,              \
            bias_strides, alpha, beta, mode == FINISH_ADD_C, PRESENT(bias)                         \
    }

INLINE void finish_span(const finish *f, long i, long j, long count, vreal t) {
    global real *c = f->c + i * f->c_strides.s1 + j * f->c_strides.s2;
    if (f->add_c)
        t = v_fma((vreal)(f->alpha), t,
                  v_mul((vreal)(f->beta), load_strided_span(c, f->c_strides.s2, count)));
    else
        t = v_mul((vreal)(f->alpha), t);
    if (f->add_bias)
        t = v_add(t, load_strided_span(f->bias + i * f->bias_strides.s0 + j * f->bias_strides.s1,
                                       f->bias_strides.s1, count));
    store_strided_span(c, f->c_strides.s2, count, v_canonical(t));
}

// The block of C that a group computes.
typedef struct {
    long batch, slice, row, column, k, depth;
} block;

INLINE block my_block(long4 shape, long rows, long columns) {
    long down = blocks_of(shape.s0, rows), across = blocks_of(shape.s1, columns);
    index_pair group = split_index(group_index(), down * across);
    index_pair matrix = split_index(group.outer, blocks_of(shape.s2, shape.s3));
    // The longer side moves slowly, so that the smaller operand is the one read again.
    bool tall = shape.s0 > shape.s1;
    index_pair at = split_index(group.inner, tall ? across : down);
    long k = matrix.inner * shape.s3;
    block mine = {matrix.outer,
                  matrix.inner,
                  (tall ? at.outer : at.inner) * rows,
                  (tall ? at.inner : at.outer) * columns,
                  k,
                  smaller(shape.s3, shape.s2 - k)};
    return mine;
}

#endif
