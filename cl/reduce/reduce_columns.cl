// One pass of a float32 reduction of x[outer, n, inner] along n. Each aligned chunk, a power of two
// long, becomes one element of y[outer, chunks, inner]. The grid is [outer * chunks, inner], and a
// work-item takes args.leaves leaves of COLUMN_CHUNK rows for each result.
#include "../lib/bit_range.h"
#include "../lib/columns.h"
#include "../lib/grid.h"
#include "reduce.h"

#if SB_GPU
#define SUM_LEVELS COLUMN_LEVELS
#include "../gpu/sums.h"
#else
#define IS_ALONG 0
#include "../cpu/sums.h"
#endif

// A variant for large tensors may know their few columns.
#ifndef INNER
#define INNER args.plan.columns
#endif
// Where there are many columns, a variant knows that a chunk is one leaf, and a CPU prefetches
// along the rows. Otherwise it prefetches the next chunk.
#ifdef LEAVES
#define COLUMNS_AHEAD (8 * LINE)
#else
#define LEAVES args.leaves
#define COLUMNS_AHEAD (LEAVES * COLUMN_CHUNK * inner)
#endif

typedef struct {
    long outer, start, first; // `first` is outer * n + start
    int length;
} column_chunk;

// Returns up to `length` rows from `start` on.
INLINE column_chunk rows_at(long outer, long start, long length, long n) {
    column_chunk rows = {outer, start, outer * n + start, (int)smaller(length, n - start)};
    return rows;
}

INLINE column_chunk chunk_at(long index, int leaves, row_shape shape) {
    index_pair at = split_index(index, shape.chunks);
    return rows_at(at.outer, at.inner * leaves * COLUMN_CHUNK, leaves * COLUMN_CHUNK, shape.n);
}

// Fills terms[] and plain[] from `rows` rows of a leaf, for `count` columns from j on. Rows past
// the end load the last one again, and count as -0.
#define STATISTIC(name)                                                                            \
    (step.inner ? load_span(DATA(name) + statistic, lanes) : (vreal)(DATA(name)[statistic]))
#define LOAD_LEAF(leaf, rows, j, count)                                                            \
    UNROLL                                                                                         \
    for (int r = 0; r < COLUMN_CHUNK; r++) {                                                       \
        const statistic_strides step = args.statistics;                                            \
        const int source = r < (rows) ? r : (rows)-1;                                              \
        const long lanes = (count), at = ((leaf).first + source) * inner + (j);                    \
        const long statistic =                                                                     \
            (leaf).outer * step.outer + ((leaf).start + source) * step.n + (j)*step.inner;         \
        PREFETCH(DATA(x) + at + COLUMNS_AHEAD);                                                    \
        const vreal x = load_span(DATA(x) + at, lanes);                                            \
        const vreal term = term_of(x, HAS_FACTORS ? load_span(DATA(factors) + at, lanes) : x,      \
                                   HAS_MEANS ? STATISTIC(means) : x,                               \
                                   TERMS == TERMS_NORMALISED ? STATISTIC(inverses) : x);           \
        terms[r] = r < (rows) ? term : V_MINUS_ZERO;                                               \
        plain[r] = r < (rows) ? x : V_MINUS_ZERO;                                                  \
    }

KERNEL sum_columns(reduce_args args, TENSOR(y_element, y), TENSOR(real, plain_sums),
                   TENSOR(const x_element, x), TENSOR(const factors_element, factors),
                   TENSOR(const real, means), TENSOR(const real, inverses)) {
    patch mine = my_patch(args.plan);
    const long inner = INNER;
    FOR_EACH_ROW (i, mine) {
        const column_chunk chunk = chunk_at(i, LEAVES, args.shape);
        FOR_EACH_SPAN (j, mine) {
            row_sum sum, plain_sum;
            begin_sum(&sum);
            begin_sum(&plain_sum);
            IN_ORDER
            for (int done = 0; done < chunk.length; done += COLUMN_CHUNK) {
                const column_chunk leaf =
                    rows_at(chunk.outer, chunk.start + done, COLUMN_CHUNK, args.shape.n);
                vreal terms[COLUMN_CHUNK], plain[COLUMN_CHUNK];
                if (leaf.length == COLUMN_CHUNK) {
                    LOAD_LEAF(leaf, COLUMN_CHUNK, j, inner - j)
                } else {
                    LOAD_LEAF(leaf, leaf.length, j, inner - j)
                }
                add_leaves(&sum, column_sum(terms), 0);
                if (HAS_PLAIN_SUMS)
                    add_leaves(&plain_sum, column_sum(plain), 0);
            }
            store_result(DATA(y) + i * inner + j, inner - j, end_sum(&sum));
            if (HAS_PLAIN_SUMS && PRESENT(plain_sums))
                store_result(DATA(plain_sums) + i * inner + j, inner - j, end_sum(&plain_sum));
        }
    }
}

// On a GPU a team shares a chunk, and each member adds args.leaves leaves of it. A group's teams
// are interleaved, so that neighbouring work-items read neighbouring columns.
KERNEL sum_column_teams(reduce_args args, TENSOR(y_element, y), TENSOR(real, plain_sums),
                        TENSOR(const x_element, x), TENSOR(const factors_element, factors),
                        TENSOR(const real, means), TENSOR(const real, inverses)) {
    // One word of padding after each team's spreads the teams over the banks.
    local uint words[2 * GROUP_SIZE], plain_words[2 * GROUP_SIZE];
    const int members = 1 << (int)args.plan.team_bits, teams = GROUP_SIZE >> args.plan.team_bits;
    const int team = index_in_group() & (teams - 1), member = index_in_group() / teams;
    const long inner = INNER, result = group_index(args.plan) * teams + team;
    const index_pair cell = split_index(result, inner);
    const index_pair chunk = split_index(cell.outer, args.shape.chunks);
    const bool has_result = cell.outer < args.plan.rows;
    long start = (chunk.inner * members + member) * args.leaves * COLUMN_CHUNK;
    row_sum sum, plain_sum;
    begin_sum(&sum);
    begin_sum(&plain_sum);
    IN_ORDER
    for (; has_result && sum.parts < args.leaves && start < args.shape.n; start += COLUMN_CHUNK) {
        const column_chunk leaf = rows_at(chunk.outer, start, COLUMN_CHUNK, args.shape.n);
        real terms[COLUMN_CHUNK], plain[COLUMN_CHUNK];
        LOAD_LEAF(leaf, leaf.length, cell.inner, 1)
        add_total(&sum, column_sum(terms));
        if (HAS_PLAIN_SUMS)
            add_total(&plain_sum, column_sum(plain));
    }
    const int first = team * (members + 1);
    words[first + member] = v_bits(end_sum(&sum));
    if (HAS_PLAIN_SUMS)
        plain_words[first + member] = v_bits(end_sum(&plain_sum));
    group_barrier(CLK_LOCAL_MEM_FENCE);
#define TEAM_SUM(words) v_from_bits(reduce_words((words) + first, members, COLUMN_TEAM, true))
    if (has_result && member == 0) {
        store_result(DATA(y) + result, 1, TEAM_SUM(words));
        if (HAS_PLAIN_SUMS && PRESENT(plain_sums))
            store_result(DATA(plain_sums) + result, 1, TEAM_SUM(plain_words));
    }
}

KERNEL extreme_columns(reduce_args args, TENSOR(y_element, y), TENSOR(real, indices),
                       TENSOR(const x_element, x), TENSOR(const real, x_indices)) {
    patch mine = my_patch(args.plan);
    long inner = INNER;
    FOR_EACH_ROW (i, mine) {
        column_chunk chunk = chunk_at(i, LEAVES, args.shape);
        FOR_EACH_SPAN (j, mine) {
            long at = chunk.first * inner + j;
            if (!SB_GPU && !PRESENT(indices)) {
                bit_range range = range_of(load_span(DATA(x) + at, inner - j));
                _Pragma("unroll 4") for (int r = 1; r < chunk.length; r++) {
                    PREFETCH(DATA(x) + at + r * inner + COLUMNS_AHEAD);
                    range = range_with(range, load_span(DATA(x) + at + r * inner, inner - j));
                }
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
