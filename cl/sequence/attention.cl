// The passes of attention between its matmuls, over scores[heads * queries, keys]. They go through
// a row once, as lib/rows.h describes. In a variant, ADDS_MASK and DROPS say whether the mask and
// dropout are part of that, and ALIGNED_WORDS whether each row starts at a block of the stream.
#include "../args/softmax.h"
#include "../lib/flag.h"
#include "../lib/grid.h"

// Sets the flag if operand[rows, columns] has an element that is large or NaN.
KERNEL mark_large(mark_large_args args, TENSOR(real, flag),
                  TENSOR(const operand_element, operand)) {
    const patch mine = my_patch(args.plan);
    vi32 largest = 0;
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            const vreal x =
                load_span(DATA(operand) + i * args.row_stride + j, args.plan.columns - j);
            const vi32 is_number = v_magnitude(x) <= (i32)INFINITY_BITS;
            const vi32 is_harmless = is_number & (v_signed(v_bits(x)) < 0);
            const vreal counted = args.is_mask ? v_select(is_harmless, V(0.0f), x) : x;
            largest = v_larger(largest, v_magnitude(counted));
        }
    }
    if (v_any(largest > v_magnitude(V(0x1p24f))))
        raise_flag(DATA(flag), (int)ONE_BITS);
}

#ifdef ADDS_MASK
#include "../lib/rows.h"
#include "../random/stream.h"

// Says what becomes of a row's products before the softmax.
typedef struct {
    global const mask_element *mask; // the row's own
    bool is_causal;
    vi32 query; // the row's own, in each lane
} score_rule;

INLINE void adjust_scores(held *scores, const score_rule *rule, row_cursor row) {
#if ADDS_MASK
    FOR_EACH_SLOT (k, row)
        scores->slot[k] = v_canonical(v_add(scores->slot[k], COLUMN_VALUES(rule->mask, row, k)));
#endif
    if (!rule->is_causal)
        return;
    FOR_EACH_SLOT (k, row)
        scores->slot[k] =
            v_select(slot_indices(row, k) > rule->query, v_negate(V_INFINITY), scores->slot[k]);
}

#define ADJUSTS_SCORES
typedef real x_element, y_element;
#include "../norm/softmax.h"

// A row that is all -infinity gives +0, as the lowest finite number takes the place of its maximum.
#define LOWEST_MAXIMUM v_order(V(-0x1.fffffep127f), 0)

// A launch has fewer than 2^32 rows, and a GPU divides far more quickly in 32 bits.
INLINE index_pair split_row(long number, long size) {
    const uint outer = (uint)number / (uint)size;
    const index_pair pair = {outer, number - outer * size};
    return pair;
}

// Starts a row: finds its mask, and shortens it if the hidden keys may be skipped. Returns the
// index in the stream of its first word.
INLINE ulong begin_row(softmax_row *s, row_cursor *row, attention_args args,
                       global const mask_element *mask, bool skips) {
    const index_pair at = split_row(row->number, args.queries);
#if ADDS_MASK
    const index_pair in_block = split_row(at.outer, args.mask_sizes.row);
    const index_pair in_all = split_row(in_block.outer, args.mask_sizes.plane);
    s->rule.mask = mask + in_all.outer * args.mask_strides.block +
                   in_all.inner * args.mask_strides.plane + in_block.inner * args.mask_strides.row +
                   at.inner * args.mask_strides.column;
#endif
    s->rule.is_causal = args.is_causal;
    // Only on a CPU can the lanes hold several rows.
    const vu32 in_block_of_queries =
        SB_LANES > 1 ? row_numbers(*row) % (uint)args.queries : (vu32)((uint)at.inner);
    s->rule.query = v_signed(in_block_of_queries) + (int)args.first_query;
    const long visible = ((args.first_query + at.inner) / K_BLOCK + 1) * K_BLOCK;
    row->at.n = skips ? (int)smaller(row->at.n, visible) : row->at.n;
    return args.offset + (ulong)(at.outer * args.head_words + at.inner * args.shape.n);
}

INLINE uint chosen(uint mask, uint if_set, uint otherwise) {
    return (if_set & mask) | (otherwise & ~mask);
}

// Returns the words of the four slots from k on.
INLINE philox_block words_of_slots(ulong seed, ulong stream, ulong first_word, row_cursor row,
                                   int k) {
    const ulong word = first_word + (ulong)first_lane(slot_indices(row, k));
    philox_block words = stream_words(seed, stream, word / 4);
#if !ALIGNED_WORDS
    // Only a GPU has this variant. A choice between elements of an array would put it in memory.
    const philox_block next = stream_words(seed, stream, word / 4 + 1);
    const uint by_two = 0U - ((uint)word >> 1 & 1U), by_one = 0U - ((uint)word & 1U);
    const uint shifted[5] = {
        chosen(by_two, words.word[2], words.word[0]), chosen(by_two, words.word[3], words.word[1]),
        chosen(by_two, next.word[0], words.word[2]), chosen(by_two, next.word[1], words.word[3]),
        chosen(by_two, next.word[2], next.word[0])};
    UNROLL
    for (int i = 0; i < 4; i++)
        words.word[i] = chosen(by_one, shifted[i + 1], shifted[i]);
#endif
    return words;
}

// Turns a part's exponentials into its weights, and may store those after dropout.
// Dropout also applies to the gradient, if there is one.
INLINE void finish_weights(global real *to, held *weights, held *gradient, vreal inverse,
                           row_cursor row, attention_args args, ulong first_word, bool stores,
                           const bool has_gradient) {
    held dropped;
    philox_block words;
    FOR_EACH_SLOT (k, row) {
        vreal weight = v_mul(weights->slot[k], inverse);
        if (has_gradient)
            weights->slot[k] = weight;
#if DROPS
        if (k % 4 == 0)
            words = words_of_slots(args.seed, args.stream, first_word, row, k);
        weight = after_dropout(weight, words.word[k % 4], args.dropout);
        if (has_gradient)
            gradient->slot[k] = after_dropout(gradient->slot[k], words.word[k % 4], args.dropout);
#endif
        if (stores)
            SET_RESULT(to, dropped, row, k, weight);
    }
    if (stores) {
        RELEASE(to, dropped, row);
    }
}

// Replaces the products of queries and keys by the weights after dropout.
KERNEL attention_weights(attention_args args, TENSOR(real, scores),
                         TENSOR(const mask_element, mask), TENSOR(const real, bound)) {
    held terms;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {.x = DATA(scores), .y = DATA(scores)};
        const ulong first_word = begin_row(&s, &row, args, DATA(mask), SKIPS);
        find_maximum_and_total(&s, &terms, &terms, row, LOWEST_MAXIMUM);
        const vreal inverse = inverse_total(&s);
        FOR_EACH_PART (row) {
            hold_terms(&terms, &s, row);
            finish_weights(DATA(scores), &terms, &terms, inverse, row, args, first_word, true,
                           false);
        }
    }
}

// Does the same, and replaces the gradient of those weights by that of the scores. A long row needs
// its scores until the last pass, and stores its weights only then.
KERNEL attention_weights_backward(attention_args args, TENSOR(real, scores), TENSOR(real, gradient),
                                  TENSOR(const mask_element, mask), TENSOR(const real, bound)) {
    held weights, d_weights;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {.x = DATA(scores), .y = DATA(gradient)};
        const ulong first_word = begin_row(&s, &row, args, DATA(mask), SKIPS);
        find_maximum_and_total(&s, &weights, &weights, row, LOWEST_MAXIMUM);
        const vreal inverse = inverse_total(&s);
        row_sum sum;
        begin_sum(&sum);
        FOR_EACH_PART (row) {
            hold_terms(&weights, &s, row);
            HOLD(d_weights, DATA(gradient), row);
            finish_weights(DATA(scores), &weights, &d_weights, inverse, row, args, first_word,
                           !is_long(row), true);
            add_products(sum, row, d_weights, weights);
        }
        const vreal total = end_sum(&sum);
        FOR_EACH_PART (row) {
            if (is_long(row)) {
                hold_terms(&weights, &s, row);
                HOLD(d_weights, DATA(gradient), row);
                finish_weights(DATA(scores), &weights, &d_weights, inverse, row, args, first_word,
                               true, true);
            }
            FOR_EACH_SLOT (k, row)
                SET_RESULT(DATA(gradient), d_weights, row, k,
                           v_mul(weights.slot[k], v_sub(d_weights.slot[k], total)));
            RELEASE(DATA(gradient), d_weights, row);
        }
    }
}
#endif
