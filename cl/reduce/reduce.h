// The terms of a float32 sum, which the variant's TERMS chooses.
#pragma once

#include "../args/reduce.h"
#include "../lib/memory.h"

INLINE vreal squared_deviation(vreal x, vreal mean) {
    return v_mul(v_sub(x, mean), v_sub(x, mean));
}

#ifdef TERMS
#define HAS_PLAIN_SUMS (TERMS == TERMS_NORMALISED || TERMS == TERMS_FACTORS)
#define HAS_FACTORS (TERMS == TERMS_PRODUCTS || HAS_PLAIN_SUMS)
#define HAS_MEANS (TERMS == TERMS_SQUARED_DEVIATIONS || TERMS == TERMS_NORMALISED)

INLINE vreal term_of(vreal x, vreal factor, vreal mean, vreal inverse) {
    if (TERMS == TERMS_SQUARED_DEVIATIONS)
        return squared_deviation(x, mean);
    if (TERMS == TERMS_NORMALISED)
        return v_mul(x, v_mul(v_sub(factor, mean), inverse));
    if (TERMS == TERMS_FACTORS)
        return factor;
    return TERMS == TERMS_PRODUCTS ? v_mul(x, factor) : TERMS == TERMS_SQUARES ? v_mul(x, x) : x;
}
#endif
