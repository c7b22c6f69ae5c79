// Folds of up to COLUMN_CHUNK rows, for one vector of columns.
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

typedef struct {
    vreal value, place; // the place is an integer's bits
} column_extreme;

// Row r has the place first + r, unless an earlier pass `found` the places.
INLINE column_extreme column_chunk_extreme(global const real *x, global const real *places,
                                           bool found, uint first, long inner, int rows, long count,
                                           int flip) {
    vi32 top = (vi32)(ORDER_NONE);
    vu32 place = (vu32)(0);
    for (int r = 0; r < rows; r++) {
        vi32 order = v_order(load_span(x + r * inner, count), flip);
        vu32 here = found ? v_bits(load_span(places + r * inner, count)) : (vu32)(first + r);
        place = order > top ? here : place;
        top = v_larger(top, order);
    }
    column_extreme best = {v_from_order(top, flip), v_from_bits(place)};
    return best;
}

#endif
