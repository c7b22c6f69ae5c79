// One pass of a float32 reduction of x[outer, n] along n. Each aligned chunk, a power of two long,
// is a row of lib/rows.h, and becomes one element of y[outer, chunks]. For an extreme, args.flip
// turns a minimum into a maximum.
#include "../lib/rows.h"
#include "reduce.h"

KERNEL sum_rows(reduce_args args, TENSOR(y_element, y), TENSOR(real, plain_sums),
                TENSOR(const x_element, x), TENSOR(const factors_element, factors),
                TENSOR(const real, means), TENSOR(const real, inverses)) {
    held x, terms;
    FOR_EACH_TEAM_ROW (row) {
        vreal mean = HAS_MEANS ? OUTER_VALUES(DATA(means), row) : V(0.0f);
        vreal inverse = TERMS == TERMS_NORMALISED ? OUTER_VALUES(DATA(inverses), row) : V(0.0f);
        row_sum sum, plain;
        begin_sum(&sum);
        begin_sum(&plain);
#define STREAM(p, offset, ahead) (PREFETCH((p) + (ahead)), v_load((p) + (offset)))
#define TERM_AT(offset, ahead)                                                                     \
    term_of(STREAM(DATA(x), offset, ahead),                                                        \
            HAS_FACTORS ? STREAM(DATA(factors), offset, ahead) : V(0.0f), mean, inverse)
#if !HAS_PLAIN_SUMS
        ADD_STREAMED(sum, row, TERM_AT);
#endif
        FOR_EACH_PART (row) {
            HOLD(x, DATA(x), row);
            if (HAS_FACTORS)
                HOLD(terms, DATA(factors), row);
            FOR_EACH_SLOT (k, row) {
                PREFETCH_SLOT(DATA(x), row, k);
                if (HAS_FACTORS)
                    PREFETCH_SLOT(DATA(factors), row, k);
                if (TERMS != TERMS_PLAIN)
                    terms.slot[k] =
                        term_of(x.slot[k], HAS_FACTORS ? terms.slot[k] : x.slot[k], mean, inverse);
            }
            if (TERMS == TERMS_PLAIN)
                add_part(sum, row, x);
            else
                add_part(sum, row, terms);
            if (HAS_PLAIN_SUMS)
                add_part(plain, row, x);
        }
        store_row_values(DATA(y), row, v_canonical(end_sum(&sum)));
        if (HAS_PLAIN_SUMS && PRESENT(plain_sums))
            store_row_values(DATA(plain_sums), row, v_canonical(end_sum(&plain)));
    }
}

#if !SB_GPU
// Along a row, returns the v_order of the largest element in each lane, from most of the row. Like
// ADD_STREAMED, it reads straight from memory and leaves the cursor on the rest.
INLINE vi32 streamed_max(row_cursor *row, global const x_element *x, int flip) {
    if (!IS_ALONG || row->at.n <= STREAMED)
        return (vi32)(ORDER_NONE);
    bit_range even = range_of(v_load(x + row->at.first)), odd = even;
    for (; row->at.n > STREAMED; row->at.first += STREAMED, row->at.n -= STREAMED) {
        _Pragma("unroll 4") for (int i = 0; i < STREAMED; i += 2 * SB_LANES) {
            even = range_with(even, v_load(x + row->at.first + i));
            odd = range_with(odd, v_load(x + row->at.first + i + SB_LANES));
        }
    }
    return v_larger(v_order(range_extreme(even, flip), flip),
                    v_order(range_extreme(odd, flip), flip));
}
#endif

KERNEL extreme_rows(reduce_args args, TENSOR(y_element, y), TENSOR(real, indices),
                    TENSOR(const x_element, x), TENSOR(const real, x_indices)) {
    held x;
    FOR_EACH_TEAM_ROW (row) {
        vi32 largest = (vi32)(ORDER_NONE), minus_index = (vi32)(ORDER_NONE);
#if !SB_GPU
        if (!PRESENT(indices))
            largest = streamed_max(&row, DATA(x), args.flip);
#endif
        // Each lane keeps the first index of its own largest element, negated so that the
        // team can find the lowest as a maximum.
        FOR_EACH_PART (row) {
            HOLD(x, DATA(x), row);
            if (!SB_GPU && !PRESENT(indices)) {
                largest = part_max(row, &x, largest, args.flip);
                continue;
            }
            FOR_EACH_SLOT (k, row) {
                PREFETCH_SLOT(DATA(x), row, k);
                vi32 order = is_inside(row, k) ? v_order(x.slot[k], args.flip) : (vi32)(ORDER_NONE);
                minus_index = order > largest ? -slot_indices(row, k) : minus_index;
                largest = v_larger(largest, order);
            }
        }
        vi32 best = team_max(row, largest);
        vi32 found = -team_max(row, largest == best ? minus_index : (vi32)(-0x7fffffff));
        store_row_values(DATA(y), row, v_from_order(best, args.flip));
        // A later pass with indices always has its lanes along the row, so all lanes agree.
        if (PRESENT(indices))
            store_row_values(DATA(indices), row,
                             PRESENT(x_indices)
                                 ? (vreal)(DATA(x_indices)[row.at.first + first_lane(found)])
                                 : v_from_bits(v_unsigned(found + (int)row.at.start)));
    }
}
