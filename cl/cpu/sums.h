// The running pairwise sum of a CPU, which takes its terms in leaves of LEAF vectors. The includer
// defines IS_ALONG, which says whether a vector's lanes belong to one sum, or each to its own.
#pragma once

#include "../lib/memory.h"

#define SLOT_ELEMENTS (IS_ALONG ? SB_LANES : 1) // of each row
#define LEAF 8                                  // slots that are added up in registers

// Adds one level of the pairwise tree. Along a row, it sums the neighbours in a and then in b.
INLINE vreal pair_sums(vreal a, vreal b) {
    if (!IS_ALONG)
        return v_add(a, b);
    vreal odds = v_odds(a, b);
#if SB_LANES == 16 && defined(__AVX512F__)
    // Hides the pattern, for which LLVM would use AVX's horizontal additions at half the speed.
    __asm__("" : "+v"(odds));
#endif
    return v_add(v_evens(a, b), odds);
}

// Adds three levels of the tree, over LEAF vectors.
INLINE vreal leaf_sums(const vreal *t) {
#if SB_LANES == 8 && IS_ALONG
    // Two levels stay within each half of a vector, as AVX shuffles across the halves more slowly.
#define NEAR_SUMS(a, b)                                                                            \
    v_add((vreal)(a.s02, b.s02, a.s46, b.s46), (vreal)(a.s13, b.s13, a.s57, b.s57))
    vreal pairs[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        pairs[i] = NEAR_SUMS(t[2 * i], t[2 * i + 1]);
    vreal low = NEAR_SUMS(pairs[0], pairs[1]), high = NEAR_SUMS(pairs[2], pairs[3]);
    return v_add((vreal)(low.lo, high.lo), (vreal)(low.hi, high.hi));
#else
    return pair_sums(pair_sums(pair_sums(t[0], t[1]), pair_sums(t[2], t[3])),
                     pair_sums(pair_sums(t[4], t[5]), pair_sums(t[6], t[7])));
#endif
}

// pending[level] covers 2^level leaves, and is in use while that bit of their count is set.
typedef struct {
    vreal pending[16];
    int leaves;
} row_sum;

INLINE void begin_sum(row_sum *sum) {
    sum->leaves = 0;
}

// Takes in the sums of 2^level leaves. The count so far must be a multiple of that number.
INLINE void add_leaves(row_sum *sum, vreal sums, int level) {
    const int before = sum->leaves;
    sum->leaves += 1 << level;
    IN_ORDER
    for (; (before >> level) & 1; level++)
        sums = pair_sums(sum->pending[level], sums);
    sum->pending[level] = sums;
}

// The first level in use starts the sum. Each level above adds its own, or else only moves it up.
INLINE vreal end_sum(const row_sum *sum) {
    int level = 31 - (int)clz((uint)(sum->leaves & -sum->leaves));
    vreal sums = sum->pending[level];
    if (sum->leaves >> (level + 1))
        sums = pair_sums(sums, V_MINUS_ZERO);
    IN_ORDER
    for (level++; sum->leaves >> level; level++)
        sums = (sum->leaves >> level) & 1 ? pair_sums(sum->pending[level], sums)
                                          : pair_sums(sums, V_MINUS_ZERO);
    UNROLL
    for (int lanes = SLOT_ELEMENTS; lanes > 1; lanes /= 2)
        sums = pair_sums(sums, sums);
    return sums;
}
