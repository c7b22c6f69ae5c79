// What softmax, cross-entropy and attention share: a row's maximum, and the sum of its
// exponentials. With ADJUSTS_SCORES, the includer has defined score_rule and adjust_scores.
#pragma once

#include "../args/softmax.h"
#include "../lib/elementary.h"
#include "../lib/rows.h"

typedef struct {
    global const x_element *x;
    global const y_element *y; // what the kernel will write, for prefetching
    vreal maximum, total;
#ifdef ADJUSTS_SCORES
    score_rule rule;
#endif
} softmax_row;

INLINE void hold_scores(held *scores, const softmax_row *s, row_cursor row) {
    HOLD(*scores, s->x, row);
#ifdef ADJUSTS_SCORES
    adjust_scores(scores, &s->rule, row);
#endif
}

// `terms` may be `scores`.
INLINE void exponentiate(held *terms, const held *scores, const softmax_row *s, row_cursor row) {
    FOR_EACH_SLOT (k, row) {
        PREFETCH_SLOT(s->x, row, k);
        PREFETCH_SLOT(s->y, row, k);
#if SB_GPU
        // Under a causal mask most of a team may hold nothing, and exp is most of the work.
        if (!is_inside(row, k / 4 * 4)) {
            terms->slot[k] = V(0.0f);
            continue;
        }
#endif
        terms->slot[k] = v_exp(v_sub(scores->slot[k], s->maximum));
    }
}

// The v_order of the maximum is at least `lowest`. Unless the row is long, the scores and their
// exponentials, the terms, stay held.
INLINE void find_maximum_and_total(softmax_row *s, held *terms, held *scores, row_cursor row,
                                   vi32 lowest) {
    FOR_EACH_PART (row) {
        hold_scores(scores, s, row);
        lowest = part_max(row, scores, lowest, 0);
    }
    s->maximum = v_from_order(team_max(row, lowest), 0);
    row_sum sum;
    begin_sum(&sum);
    FOR_EACH_PART (row) {
        if (is_long(row))
            hold_scores(scores, s, row);
        exponentiate(terms, scores, s, row);
        add_part(sum, row, *terms);
    }
    s->total = end_sum(&sum);
}

// Holds the part's exponentials, if they are not held already.
INLINE void hold_terms(held *terms, const softmax_row *s, row_cursor row) {
    if (!is_long(row))
        return;
    hold_scores(terms, s, row);
    exponentiate(terms, terms, s, row);
}

// Only an empty row has a total below 1.
INLINE vreal inverse_total(const softmax_row *s) {
    return v_div(V(1.0f), v_extreme(s->total, V(1.0f), 0));
}
