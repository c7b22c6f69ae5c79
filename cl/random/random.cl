// Random numbers from a Philox stream, one word for each element of y[rows, n]. The grid is
// [rows, blocks], where a block has four words. The variant's RANDOM_KIND picks the distribution.
#include "../args/random.h"
#include "../lib/grid.h"
#include "normal.h"
#include "stream.h"

INLINE vreal scale_and_shift(vreal x, random_distribution rule) {
    return v_canonical(v_fma(x, (vreal)(rule.scale), (vreal)(rule.shift)));
}

// Only dropout uses x.
INLINE vreal value_from_word(vu32 word, random_distribution rule, vreal x) {
#if RANDOM_KIND == RANDOM_UNIFORM
    return scale_and_shift(uniform_from_word(word), rule);
#elif RANDOM_KIND == RANDOM_NORMAL
    return scale_and_shift(v_normal_from_word(word), rule);
#elif RANDOM_KIND == RANDOM_EXPONENTIAL
    return v_div(v_log(v_extreme(uniform_from_word(word), V(0x1p-25f), 0)),
                 v_negate((vreal)(rule.scale)));
#elif RANDOM_KIND == RANDOM_INTEGERS
    return v_from_bits(v_wide_product(word, (vu32)(rule.range)).high + rule.lowest);
#elif RANDOM_KIND == RANDOM_DROPOUT || RANDOM_KIND == RANDOM_DROPOUT_OF_ONES
    x = RANDOM_KIND == RANDOM_DROPOUT ? x : V(1.0f);
    return after_dropout(x, word, rule);
#else
    return v_from_bits(word);
#endif
}

#define OPERAND(p, count) (RANDOM_KIND == RANDOM_DROPOUT ? load_span(p, count) : V(0.0f))

#if SB_GPU
#include "../gpu/vec4.h"

// Writes the values of a block's words, in one load and one store. `count` elements remain.
INLINE void store_block(global real *y, global const real *x, const uint *words, int count,
                        random_distribution rule) {
    vec4 values = {{V(0.0f), V(0.0f), V(0.0f), V(0.0f)}};
    if (RANDOM_KIND == RANDOM_DROPOUT)
        values = load_vec4(ELEMENTS(x), 1, count);
    UNROLL
    for (int v = 0; v < 4; v++)
        values.part[v] = value_from_word(words[v], rule, values.part[v]);
    store_vec4(ELEMENTS(y), 1, count, values);
}
#endif

KERNEL random_values(random_args args, TENSOR(real, y), TENSOR(const real, x),
                     TENSOR(const real, bound)) {
    patch mine = my_patch(args.plan);
    long n = SKIPS ? args.needed : args.n;
    FOR_EACH_ROW (row, mine) {
        index_pair at = split_index(row, args.run);
        ulong first_word = args.offset + (ulong)(at.outer * args.run_words + at.inner * args.n);
        global real *y = DATA(y) + row * args.n;
        global const real *x = DATA(x) + row * args.n;
        mine.column_end = smaller(mine.column_end, n / 4 + 2);
        FOR_EACH_SPAN (block, mine) {
            philox_block words = stream_words(args.seed, args.stream, first_word / 4 + block);
            uint ordered[4 * SB_LANES + 3];
            UNROLL
            for (int v = 0; v < 4; v++)
                v_store_private(ordered + v * SB_LANES, words.word[v]);
            ordered[4 * SB_LANES] = ordered[4 * SB_LANES + 1] = ordered[4 * SB_LANES + 2] = 0;
            long origin = 4 * block - (long)(first_word % 4),
                 end = smaller(n, origin + 4 * SB_LANES);
#if SB_GPU && RANDOM_KIND != RANDOM_NORMAL && RANDOM_KIND != RANDOM_EXPONENTIAL
            if (origin >= 0) {
                store_block(y + origin, x + origin, ordered, (int)(end - origin), args.rule);
                continue;
            }
#endif
#if SB_LANES == 1
            UNROLL
            for (int v = 0; v < 4; v++)
                if (origin + v >= 0 && origin + v < end)
                    y[origin + v] =
                        value_from_word(ordered[v], args.rule, OPERAND(x + origin + v, 1));
#else
            if (RANDOM_KIND == RANDOM_NORMAL && end - origin == 4 * SB_LANES && origin >= 0) {
                // The four go side by side, as each is one long chain of dependent operations.
                vreal z[4];
                normals_from_words(z, words.word, 4);
                UNROLL
                for (int v = 0; v < 4; v++)
                    v_store(y + origin + v * SB_LANES, scale_and_shift(z[v], args.rule));
                continue;
            }
            for (long i = origin < 0 ? 0 : origin; i < end; i += SB_LANES)
                store_span(y + i, end - i,
                           value_from_word(v_load_private(ordered + (i - origin)), args.rule,
                                           OPERAND(x + i, end - i)));
#endif
        }
    }
}
