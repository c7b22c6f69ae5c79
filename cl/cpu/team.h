// Row reductions on a CPU: a team is one work-item with vectors, and takes several rows in turn.
#ifndef SB_CL_CPU_TEAM_H
#define SB_CL_CPU_TEAM_H

#include "../lib/memory.h"

typedef struct {
    int member;
} row_team;
#define TEAM_SIZE(team) 1

// plan: the number of rows, and the rows that each team takes.
#define TEAM(team, plan) row_team team = {index_in_group()}
#define FOR_EACH_TEAM_ROW(row, plan)                                                               \
    for (long row = item_index() * (plan).s1;                                                      \
         row < smaller((item_index() + 1) * (plan).s1, (plan).s0); row++)

INLINE void team_sync(void) {}

// The sums of neighbours in a and then in b: one level of the pairwise tree.
INLINE vreal pair_sums(vreal a, vreal b) {
    return v_add(v_evens(a, b), v_odds(a, b));
}

INLINE vreal terms_at(global const real *x, global const real *y, int terms, int at, int n) {
    vreal value = load_padded(x + at, n - at, V_MINUS_ZERO);
    return terms == TERMS_PRODUCTS ? v_mul(value, load_padded(y + at, n - at, V(0.0f))) : value;
}

// Three levels of the tree over eight vectors, of which n elements exist.
INLINE vreal leaf_sums(global const real *x, global const real *y, int terms, int n) {
    vreal pairs[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        pairs[i] = pair_sums(terms_at(x, y, terms, 2 * i * SB_LANES, n),
                             terms_at(x, y, terms, (2 * i + 1) * SB_LANES, n));
    return pair_sums(pair_sums(pairs[0], pairs[1]), pair_sums(pairs[2], pairs[3]));
}

INLINE vreal team_sum(row_team team, global const real *x, global const real *y, int terms, int n) {
    // waiting[level] covers 2^level leaves, and is in use while that bit of the leaf count is set.
    vreal waiting[16];
    const int leaf = 8 * SB_LANES;
    int leaves = (n - 1) / leaf;
    for (int i = 0; i < leaves; i++) {
        vreal sums = leaf_sums(x + i * leaf, y + i * leaf, terms, leaf);
        int level = 0;
        for (; (i >> level) & 1; level++)
            sums = pair_sums(waiting[level], sums);
        waiting[level] = sums;
    }
    vreal sums = leaf_sums(x + leaves * leaf, y + leaves * leaf, terms, n - leaves * leaf);
    for (int level = 0; leaves >> level; level++)
        sums =
            (leaves >> level) & 1 ? pair_sums(waiting[level], sums) : pair_sums(sums, V_MINUS_ZERO);
    UNROLL
    for (int lanes = SB_LANES; lanes > 1; lanes /= 2)
        sums = pair_sums(sums, sums);
    return sums;
}

INLINE int team_largest(row_team team, vi32 x) {
#if SB_LANES > 1
    UNROLL
    for (int lanes = SB_LANES; lanes > 1; lanes /= 2)
        x = v_larger((vi32)(x.even, x.even), (vi32)(x.odd, x.odd));
#endif
    return first_lane(x);
}

#endif
