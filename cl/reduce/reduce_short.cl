// Float32 reductions of the short rows of a large x[rows, n] on a CPU. A work-item takes as many
// rows at once as a vector has lanes. It folds each piece of them into one vector, and then those
// into one whose lanes are the rows' results. Both are levels of the pairwise tree, and neither
// needs a transposition. The grid is [1, rows].
//
// A piece is one row of the variant's ROW_VECTORS vectors. If the variant has a ROW_LENGTH, a piece
// is one vector with several rows, each of which is spread over a power of two of lanes.
#define IS_ALONG 1
#include "../cpu/sums.h"
#include "../lib/grid.h"
#include "reduce.h"

#ifdef ROW_LENGTH
#define ROW_LANES (ROW_LENGTH > 4 ? 8 : ROW_LENGTH > 2 ? 4 : ROW_LENGTH)
#else
#define ROW_LANES SB_LANES
#endif
#define PIECE_ROWS (SB_LANES / ROW_LANES)
#define PIECES ROW_LANES
#define INDICES_IN_ROW(k) ((k)*SB_LANES + (LANE_INDEX & (ROW_LANES - 1)))
#define IS_INSIDE(k) ((k) + 1 < ROW_VECTORS ? (vi32)(-1) : INDICES_IN_ROW(k) < (int)args.shape.n)

// Moves rows that take `length` lanes each to the starts of their ROW_LANES. The lanes that follow
// a row repeat its last element.
INLINE vreal spread(vreal dense, const int length) {
    vreal rows = dense;
    UNROLL
    for (int lane = 0; lane < SB_LANES; lane++)
        rows[lane] = dense[lane / ROW_LANES * length + smaller(lane % ROW_LANES, length - 1)];
    return rows;
}

// Pieces past the end start at the last row.
#define FIRST_ROW(piece) smaller(first + (piece)*PIECE_ROWS, args.plan.columns - 1)
#define ROWS_LEFT (args.plan.columns - row)
#ifdef ROW_LENGTH
#define VECTOR_AT(p, k) spread(load_span(p, ROWS_LEFT *ROW_LENGTH), ROW_LENGTH)
#define STATISTIC(name) spread(load_span(DATA(name) + row, ROWS_LEFT), 1)
#else
#define VECTOR_AT(p, k) load_span(p, (k) + 1 < ROW_VECTORS ? SB_LANES : args.shape.n - (k)*SB_LANES)
#define STATISTIC(name) (vreal)(DATA(name)[row])
#endif
#define ADDRESS(name, k) (DATA(name) + row * args.row_stride + (k)*SB_LANES)
#define VECTOR_OF_PIECE(name, k)                                                                   \
    (PREFETCH(ADDRESS(name, k) + AHEAD), VECTOR_AT(ADDRESS(name, k), k))

// An extreme goes through the tree as the bits of its v_order.
INLINE vreal join_pairs(vreal a, vreal b, bool is_sum) {
    if (is_sum)
        return pair_sums(a, b);
    return v_from_bits(
        v_unsigned(v_larger(v_signed(v_bits(v_evens(a, b))), v_signed(v_bits(v_odds(a, b))))));
}

// Folds `count` vectors, a constant of at most MOST_ROW_VECTORS, and overwrites them.
INLINE vreal fold_vectors(vreal *t, const int count, bool is_sum) {
    UNROLL
    for (int step = 1; step < MOST_ROW_VECTORS; step *= 2) {
        UNROLL
        for (int k = 0; k < MOST_ROW_VECTORS; k += 2 * step)
            if (step < count && k < count)
                t[k] = join_pairs(t[k], k + step < count ? t[k + step] : V_MINUS_ZERO, is_sum);
    }
    return t[0];
}

KERNEL sum_short_rows(reduce_args args, TENSOR(y_element, y), TENSOR(real, plain_sums),
                      TENSOR(const x_element, x), TENSOR(const factors_element, factors),
                      TENSOR(const real, means), TENSOR(const real, inverses)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (first, mine) {
        vreal sums[PIECES], plain_sums[PIECES];
        _Pragma("unroll 2") for (int piece = 0; piece < PIECES; piece++) {
            const long row = FIRST_ROW(piece);
            vreal terms[ROW_VECTORS], plain[ROW_VECTORS];
            UNROLL
            for (int k = 0; k < ROW_VECTORS; k++) {
                const vreal x = VECTOR_OF_PIECE(x, k);
                const vreal term = term_of(x, HAS_FACTORS ? VECTOR_OF_PIECE(factors, k) : x,
                                           HAS_MEANS ? STATISTIC(means) : x,
                                           TERMS == TERMS_NORMALISED ? STATISTIC(inverses) : x);
                terms[k] = v_select(IS_INSIDE(k), term, V_MINUS_ZERO);
                plain[k] = v_select(IS_INSIDE(k), x, V_MINUS_ZERO);
            }
            sums[piece] = fold_vectors(terms, ROW_VECTORS, true);
            if (HAS_PLAIN_SUMS)
                plain_sums[piece] = fold_vectors(plain, ROW_VECTORS, true);
        }
        const long count = args.plan.columns - first;
        store_result(DATA(y) + first, count, fold_vectors(sums, PIECES, true));
        if (HAS_PLAIN_SUMS && PRESENT(plain_sums))
            store_result(DATA(plain_sums) + first, count, fold_vectors(plain_sums, PIECES, true));
    }
}

// The indices are optional. A second look at each row finds the first element with its extreme.
KERNEL extreme_short_rows(reduce_args args, TENSOR(y_element, y), TENSOR(real, indices),
                          TENSOR(const x_element, x)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (first, mine) {
        vreal of_piece[PIECES];
        vi32 orders[PIECES][ROW_VECTORS];
        _Pragma("unroll 2") for (int piece = 0; piece < PIECES; piece++) {
            const long row = FIRST_ROW(piece);
            vi32 largest = (vi32)(ORDER_NONE);
            UNROLL
            for (int k = 0; k < ROW_VECTORS; k++) {
                const vi32 order = v_order(VECTOR_OF_PIECE(x, k), args.flip);
                orders[piece][k] = IS_INSIDE(k) ? order : (vi32)(ORDER_NONE);
                largest = v_larger(largest, orders[piece][k]);
            }
            of_piece[piece] = v_from_bits(v_unsigned(largest));
        }
        const long count = args.plan.columns - first;
        const vreal best = fold_vectors(of_piece, PIECES, false);
        store_span(DATA(y) + first, count, v_from_order(v_signed(v_bits(best)), args.flip));
        if (!PRESENT(indices))
            continue;
        // Indices are negated, so that the lowest is a maximum.
        UNROLL
        for (int piece = 0; piece < PIECES; piece++) {
            vu32 wanted = v_bits(best);
            UNROLL
            for (int lane = 0; lane < SB_LANES; lane++)
                wanted[lane] = v_bits(best)[piece * PIECE_ROWS + lane / ROW_LANES];
            vi32 found = (vi32)(ORDER_NONE);
            NO_UNROLL
            for (int k = ROW_VECTORS - 1; k >= 0; k--)
                found = orders[piece][k] == v_signed(wanted) ? -INDICES_IN_ROW(k) : found;
            of_piece[piece] = v_from_bits(v_unsigned(found));
        }
        store_span(DATA(indices) + first, count,
                   v_from_bits(0U - v_bits(fold_vectors(of_piece, PIECES, false))));
    }
}
