// On a CPU, a run_sum is a pairwise sum whose terms come in runs of any length, such as the planes
// of one channel. Whole leaves go straight from memory into the sum. The other terms wait in a
// buffer until their leaf is full.
#pragma once

#define IS_ALONG 1
#include "sums.h"

#define LEAF_TERMS (LEAF * SB_LANES)

typedef struct {
    row_sum sum;
    vreal waiting[LEAF + 1]; // The last vector of a run may reach past the leaf.
    int waiting_count;
} run_sum;

INLINE void begin_runs(run_sum *sums, const int count) {
    UNROLL
    for (int which = 0; which < count; which++) {
        begin_sum(&sums[which].sum);
        sums[which].waiting_count = 0;
    }
}

// Puts a vector of terms that many places behind those that are waiting.
INLINE void put_waiting(run_sum *s, int offset, vreal terms) {
    real *place = (real *)s->waiting + s->waiting_count + offset;
#if CASTS_TO_VECTORS
    *(unaligned_vreal *)place = terms;
#else
    v_store_private(place, terms);
#endif
}

// Takes in `count` terms that have been put, and which end with the leaf or before.
INLINE void add_waiting(run_sum *s, int count) {
    s->waiting_count += count;
    if (s->waiting_count == LEAF_TERMS) {
        add_leaves(&s->sum, leaf_sums(s->waiting), 0);
        s->waiting_count = 0;
    }
}

// There must have been a term.
INLINE vreal end_runs(run_sum *s) {
    if (s->waiting_count > 0) {
        NO_UNROLL
        for (int offset = 0; s->waiting_count + offset < LEAF_TERMS; offset += SB_LANES)
            put_waiting(s, offset, V_MINUS_ZERO);
        add_waiting(s, LEAF_TERMS - s->waiting_count);
    }
    return end_sum(&s->sum);
}

// Adds a run of `length` terms to each of the `count` sums in the array s, where count is the
// constant 1 or 2. term(which, i, left) gives those of a sum from i on, of which `left` exist.
#define ADD_RUN(s, count, length, term)                                                            \
    IN_ORDER                                                                                       \
    for (int done = 0; done < (length);) {                                                         \
        const int left = (length)-done;                                                            \
        const int piece = smaller(left, LEAF_TERMS - (s)[0].waiting_count);                        \
        if (piece == LEAF_TERMS) {                                                                 \
            vreal t[2][LEAF];                                                                      \
            UNROLL                                                                                 \
            for (int k = 0; k < LEAF; k++)                                                         \
                FOR_EACH_SUM(which, count)                                                         \
            t[which][k] = term(which, done + k * SB_LANES, SB_LANES);                              \
            FOR_EACH_SUM(which, count) add_leaves(&(s)[which].sum, leaf_sums(t[which]), 0);        \
        } else {                                                                                   \
            NO_UNROLL                                                                              \
            for (int i = 0; i < piece; i += SB_LANES)                                              \
                FOR_EACH_SUM(which, count)                                                         \
            put_waiting((s) + which, i, term(which, done + i, left - i));                          \
            FOR_EACH_SUM(which, count) add_waiting((s) + which, piece);                            \
        }                                                                                          \
        done += piece;                                                                             \
    }
#define FOR_EACH_SUM(which, count)                                                                 \
    UNROLL                                                                                         \
    for (int which = 0; which < (count); which++)
