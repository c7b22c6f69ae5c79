// What the kernels of factorisations share. Each takes factorization_args through lib/steps.h.
#pragma once

#include "../lib/steps.h"

#include "../args/factorization.h"
#include "lanes.h"

#define STRIP STRIP_COLUMNS(D_LANES)

// These are the operands of one matrix of the batch.
typedef struct {
    global f64 *a, *b, *floats;
    global int *ints;
    long rows, columns, pitch, b_pitch, count;
    bool is_backward;
} operands;

#define OPERANDS_OF(matrix)                                                                        \
    {                                                                                              \
        .a = DATA(a) + (matrix)*args.a_size, .b = DATA(b) + (matrix)*args.b_size,                  \
        .floats = DATA(floats) + (matrix)*args.float_count,                                        \
        .ints = DATA(ints) + (matrix)*args.int_count, .rows = args.rows, .columns = args.columns,  \
        .pitch = args.pitch, .b_pitch = args.b_pitch, .count = args.count,                         \
        .is_backward = (args.options & LINALG_BACKWARD) != 0                                       \
    }

INLINE global f64 *row_of(operands m, long i) {
    return m.a + i * m.pitch;
}

// Returns the dot products of x with each column of y[count, D_LANES], whose rows are `pitch`
// apart. Term j goes to the chain j mod DOT_CHAINS, and the chains are added pairwise.
INLINE f64_lanes chained_dots(global const f64 *x, global const f64 *y, long pitch, long count) {
    f64_lanes sums[2 * DOT_CHAINS];
    D_UNROLL
    for (int chain = 0; chain < DOT_CHAINS; chain++)
        sums[chain] = EACH_LANE(D(0.0f));
    long j = 0;
    IN_ORDER
    for (; j + DOT_CHAINS <= count; j += DOT_CHAINS) {
        D_UNROLL
        for (int chain = 0; chain < DOT_CHAINS; chain++, y += pitch)
            sums[chain] = d_fma(EACH_LANE(x[j + chain]), LANES_AT(y), sums[chain]);
    }
    D_UNROLL
    for (int chain = 0; chain < DOT_CHAINS - 1; chain++, y += pitch)
        if (j + chain < count)
            sums[chain] = d_fma(EACH_LANE(x[j + chain]), LANES_AT(y), sums[chain]);
    D_UNROLL
    for (int k = 0; k < DOT_CHAINS - 1; k++)
        sums[DOT_CHAINS + k] = d_add(sums[2 * k], sums[2 * k + 1]);
    return sums[2 * DOT_CHAINS - 2];
}
