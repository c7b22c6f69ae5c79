// The pieces of a pairwise sum on a GPU: a tree over words in local memory, and a running sum of up
// to 2^SUM_LEVELS equal parts in registers. The includer defines SUM_LEVELS.
#pragma once

#include "../lib/memory.h"

INLINE uint combine(uint left, uint right, bool is_sum) {
    return is_sum ? v_bits(v_add(v_from_bits(left), v_from_bits(right)))
                  : (uint)v_larger((int)left, (int)right);
}

// The tree is spelled out, since NVIDIA keeps an array on the stack if nested loops reduce it.
#define TREE_1(at) words[at]
#define TREE_2(at) combine(TREE_1(at), TREE_1((at) + 1), is_sum)
#define TREE_4(at) combine(TREE_2(at), TREE_2((at) + 2), is_sum)
#define TREE_8(at) combine(TREE_4(at), TREE_4((at) + 4), is_sum)
#define TREE_16(at) combine(TREE_8(at), TREE_8((at) + 8), is_sum)
#define TREE_32(at) combine(TREE_16(at), TREE_16((at) + 16), is_sum)
#define COMBINE_NEXT(size)                                                                         \
    if ((size) < max_count && (size) < count)                                                      \
    total = combine(total, TREE_##size(size), is_sum)

// Reduces `count` words pairwise, as a sum or as a maximum. `count` is a power of two, and at
// most the constant `max_count`.
INLINE uint reduce_words(local const uint *words, int count, const int max_count, bool is_sum) {
    uint total = words[0];
    COMBINE_NEXT(1);
    COMBINE_NEXT(2);
    COMBINE_NEXT(4);
    COMBINE_NEXT(8);
    COMBINE_NEXT(16);
    COMBINE_NEXT(32);
    return total;
}

// pending[level] covers 2^level parts, and is in use while that bit of their count is set.
typedef struct {
    real pending[SUM_LEVELS + 1];
    int parts;
} row_sum;

INLINE void begin_sum(row_sum *sum) {
    UNROLL
    for (int level = 0; level <= SUM_LEVELS; level++)
        sum->pending[level] = V_MINUS_ZERO;
    sum->parts = 0;
}

INLINE void add_total(row_sum *sum, real total) {
    // A level that is not in use holds -0, which changes no sum.
    bool carries = true;
    UNROLL
    for (int level = 0; level <= SUM_LEVELS; level++) {
        bool in_use = (sum->parts >> level) & 1;
        total = SUM_LEVELS > 0 ? v_add(sum->pending[level], total) : total;
        sum->pending[level] =
            v_select(carries, v_select(in_use, V_MINUS_ZERO, total), sum->pending[level]);
        carries = carries & in_use;
    }
    sum->parts++;
}

INLINE real end_sum(const row_sum *sum) {
    real total = sum->pending[0];
    UNROLL
    for (int level = 1; level <= SUM_LEVELS; level++)
        total = v_add(sum->pending[level], total);
    return total;
}
