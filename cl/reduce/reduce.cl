// One pass of a float32 reduction of x[outer, n, inner] along n. Each aligned chunk, a power of two
// long, becomes one element of y[outer, chunks, inner].
//
// The row kernels are for an inner of 1, and see each chunk as a row of lib/rows.h. The column
// kernels have the grid [outer * chunks, inner], and a chunk of COLUMN_CHUNK rows. For a sum, the
// variant's TERMS says what it adds up. For an extreme, args.flip turns a minimum into a maximum.
#include "../args/reduce.h"
#include "../lib/bit_range.h"
#include "../lib/columns.h"
#include "../lib/grid.h"

#ifdef TERMS
#define HAS_FACTORS (TERMS == TERMS_PRODUCTS || TERMS == TERMS_NORMALISED)
#define HAS_MEANS (TERMS == TERMS_SQUARED_DEVIATIONS || TERMS == TERMS_NORMALISED)

INLINE vreal term_of(vreal x, vreal factor, vreal mean, vreal inverse) {
    if (TERMS == TERMS_SQUARED_DEVIATIONS)
        return v_mul(v_sub(x, mean), v_sub(x, mean));
    if (TERMS == TERMS_NORMALISED)
        return v_mul(x, v_mul(v_sub(factor, mean), inverse));
    return TERMS == TERMS_PRODUCTS ? v_mul(x, factor) : TERMS == TERMS_SQUARES ? v_mul(x, x) : x;
}
#endif

#if defined(ROW_LAYOUT) || defined(ROW_VEC4S)
#include "../lib/rows.h"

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
#if TERMS != TERMS_NORMALISED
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
            if (TERMS == TERMS_NORMALISED)
                add_part(plain, row, x);
        }
        store_row_values(DATA(y), row, v_canonical(end_sum(&sum)));
        if (TERMS == TERMS_NORMALISED && PRESENT(plain_sums))
            store_row_values(DATA(plain_sums), row, v_canonical(end_sum(&plain)));
    }
}

KERNEL extreme_rows(reduce_args args, TENSOR(y_element, y), TENSOR(real, indices),
                    TENSOR(const x_element, x), TENSOR(const real, x_indices)) {
    held x;
    FOR_EACH_TEAM_ROW (row) {
        vi32 largest = (vi32)(ORDER_NONE), minus_index = (vi32)(ORDER_NONE);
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

#else

typedef struct {
    long outer, start, first; // `first` is outer * n + start
    int length;
} column_chunk;

INLINE column_chunk chunk_at(long index, row_shape shape) {
    index_pair at = split_index(index, shape.chunks);
    long start = at.inner * COLUMN_CHUNK;
    column_chunk chunk = {at.outer, start, at.outer * shape.n + start,
                          (int)smaller(COLUMN_CHUNK, shape.n - start)};
    return chunk;
}

KERNEL sum_columns(reduce_args args, TENSOR(y_element, y), TENSOR(real, plain_sums),
                   TENSOR(const x_element, x), TENSOR(const factors_element, factors),
                   TENSOR(const real, means), TENSOR(const real, inverses)) {
    patch mine = my_patch(args.plan);
    const long inner = args.plan.columns;
    const statistic_strides step = args.statistics;
    FOR_EACH_ROW (i, mine) {
        column_chunk chunk = chunk_at(i, args.shape);
        FOR_EACH_SPAN (j, mine) {
            long count = inner - j;
            vreal terms[COLUMN_CHUNK], plain[COLUMN_CHUNK];
            // Rows past the end load the last one again, and count as -0.
            UNROLL
            for (int r = 0; r < COLUMN_CHUNK; r++) {
                int source = r < chunk.length ? r : chunk.length - 1;
                long at = (chunk.first + source) * inner + j;
                long statistic =
                    chunk.outer * step.outer + (chunk.start + source) * step.n + j * step.inner;
#define STATISTIC(name)                                                                            \
    (step.inner ? load_span(DATA(name) + statistic, count) : (vreal)(DATA(name)[statistic]))
                PREFETCH(DATA(x) + at + 8 * LINE);
                vreal x = load_span(DATA(x) + at, count);
                vreal term = term_of(x, HAS_FACTORS ? load_span(DATA(factors) + at, count) : x,
                                     HAS_MEANS ? STATISTIC(means) : x,
                                     TERMS == TERMS_NORMALISED ? STATISTIC(inverses) : x);
                terms[r] = r < chunk.length ? term : V_MINUS_ZERO;
                plain[r] = r < chunk.length ? x : V_MINUS_ZERO;
            }
            store_result(DATA(y) + i * inner + j, count, column_sum(terms));
            if (TERMS == TERMS_NORMALISED && PRESENT(plain_sums))
                store_result(DATA(plain_sums) + i * inner + j, count, column_sum(plain));
        }
    }
}

KERNEL extreme_columns(reduce_args args, TENSOR(y_element, y), TENSOR(real, indices),
                       TENSOR(const x_element, x), TENSOR(const real, x_indices)) {
    patch mine = my_patch(args.plan);
    long inner = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        column_chunk chunk = chunk_at(i, args.shape);
        FOR_EACH_SPAN (j, mine) {
            long at = chunk.first * inner + j;
            if (!SB_GPU && !PRESENT(indices)) {
                bit_range range = range_of(load_span(DATA(x) + at, inner - j));
                for (int r = 1; r < chunk.length; r++)
                    range = range_with(range, load_span(DATA(x) + at + r * inner, inner - j));
                store_span(DATA(y) + i * inner + j, inner - j, range_extreme(range, args.flip));
                continue;
            }
            column_extreme best =
                column_chunk_extreme(DATA(x) + at, DATA(x_indices) + at, PRESENT(x_indices),
                                     (uint)chunk.start, inner, chunk.length, inner - j, args.flip);
            store_span(DATA(y) + i * inner + j, inner - j, best.value);
            if (PRESENT(indices))
                store_span(DATA(indices) + i * inner + j, inner - j, best.index);
        }
    }
}

#endif
