// C[batch, m, n] from A[batch, m, k] and B[batch, k, n]. With k split into slices, slice s of each
// product goes to its own matrix, and fold_slices adds those in order.
//
// shape: m, n, k, and the k of one slice. Strides: batch, row, column, and for C the slice.
#include "lib/grid.h"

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

#if SB_GPU
#include "gpu/matmul.h"
#else
#include "cpu/matmul.h"
#endif

// The grid is [batch * m, n]. sums is [slices, batch * m, n]; carry, if present, holds the total of
// earlier slices.
KERNEL fold_slices(long4 grid, long m, long slices, TENSOR(const real, sums),
                   TENSOR(const real, carry), FINISH_ARGUMENTS) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        index_pair row = split_index(i, m);
        const finish f = FINISH(row.outer, 0);
        FOR_EACH_SPAN (j, mine) {
            long at = i * grid.s1 + j, count = grid.s1 - j;
            vreal t = PRESENT(carry) ? load_span(DATA(carry) + at, count) : V(0.0f);
            for (long slice = 0; slice < slices; slice++)
                t = v_add(t, load_span(DATA(sums) + slice * grid.s0 * grid.s1 + at, count));
            finish_span(&f, row.inner, j, count, t);
        }
    }
}
