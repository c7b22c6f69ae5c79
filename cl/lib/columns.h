// Folds of up to COLUMN_CHUNK rows, for one vector of columns.
#ifndef SB_CL_COLUMNS_H
#define SB_CL_COLUMNS_H

#include "memory.h"

// The pairwise sum of the terms, which it overwrites.
INLINE vreal column_sum(vreal *terms) {
    UNROLL
    for (int step = 1; step < COLUMN_CHUNK; step *= 2) {
        UNROLL
        for (int r = 0; r < COLUMN_CHUNK; r += 2 * step)
            terms[r] = v_add(terms[r], terms[r + step]);
    }
    return terms[0];
}

typedef struct {
    vreal value, index; // the place is an integer's bits
} column_extreme;

// Row r has the place first + r, unless an earlier pass `found` the places.
INLINE column_extreme column_chunk_extreme(global const x_element *x, global const real *places,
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
