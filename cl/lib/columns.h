// Reductions of up to COLUMN_CHUNK rows, for one vector of columns.
#pragma once

#include "memory.h"

// Returns the pairwise sum of the terms, which it overwrites.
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
    vreal value, index; // the index is held as an integer's bits
} column_extreme;

// Row r has the index first + r, unless an earlier pass has left its index in `indices`.
INLINE column_extreme column_chunk_extreme(global const x_element *x, global const real *indices,
                                           bool has_indices, uint first, long inner, int rows,
                                           long count, int flip) {
    vi32 largest = (vi32)(ORDER_NONE);
    vu32 index = (vu32)(0);
    for (int r = 0; r < rows; r++) {
        vi32 order = v_order(load_span(x + r * inner, count), flip);
        vu32 row_index =
            has_indices ? v_bits(load_span(indices + r * inner, count)) : (vu32)(first + r);
        index = order > largest ? row_index : index;
        largest = v_larger(largest, order);
    }
    column_extreme best = {v_from_order(largest, flip), v_from_bits(index)};
    return best;
}
