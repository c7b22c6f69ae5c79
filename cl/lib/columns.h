// The pairwise sum of up to COLUMN_CHUNK rows, for one vector of columns.
#ifndef SB_CL_COLUMNS_H
#define SB_CL_COLUMNS_H

#include "memory.h"

INLINE vreal column_terms(global const real *a, global const real *b, bool products, long at,
                          long count) {
    PREFETCH(a + at + 8 * LINE);
    vreal value = load_span(a + at, count);
    return products ? v_mul(value, load_span(b + at, count)) : value;
}

INLINE vreal column_chunk_sum(global const real *a, global const real *b, bool products, long inner,
                              int rows, long count) {
    vreal sums[COLUMN_CHUNK];
    UNROLL
    for (int r = 0; r < COLUMN_CHUNK; r++)
        sums[r] = r < rows ? column_terms(a, b, products, r * inner, count) : V_MINUS_ZERO;
    UNROLL
    for (int step = 1; step < COLUMN_CHUNK; step *= 2) {
        UNROLL
        for (int r = 0; r < COLUMN_CHUNK; r += 2 * step)
            sums[r] = v_add(sums[r], sums[r + step]);
    }
    return sums[0];
}

#endif
