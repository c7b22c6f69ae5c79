// Float32 cumulative sums of x[outer, n, inner] along n, within aligned chunks. Element i is the
// pairwise sum up to i, which is its own value plus the totals of the blocks before it, from the
// smallest block to the largest: one for each bit of i. So at each level, the upper half of a block
// adds the last element of the lower.
//
// The levels lie within a vector where the variant's IS_ALONG says that lanes run along n, then
// within a leaf of vectors, and then in pending totals, as in a binary counter. The grid is
// [outer * chunks, inner].
#include "../args/scan.h"
#include "../lib/grid.h"

#define SLOT_ELEMENTS (IS_ALONG ? SB_LANES : 1)
// A variant for large tensors may know their few columns, and the direction.
#ifndef INNER
#define INNER args.plan.columns
#endif
#ifndef BACKWARD
#define BACKWARD args.is_backward
#endif

// Where the lanes run along n, a vector may have whole rows of the variant's COLUMNS, a power of
// two. The kernel then sees x as [outer, n * COLUMNS, 1], and runs only forward.
#ifndef COLUMNS
#define COLUMNS 1
#endif

#if IS_ALONG
// Returns x with each lane taken from lane `source`, an expression of `lane`.
#define DEFINE_SHUFFLE(name, source)                                                               \
    INLINE vreal name(vreal x, const int size) {                                                   \
        vreal shuffled = x;                                                                        \
        UNROLL                                                                                     \
        for (int lane = 0; lane < SB_LANES; lane++)                                                \
            shuffled[lane] = x[source];                                                            \
        return shuffled;                                                                           \
    }
DEFINE_SHUFFLE(reversed, size - 1 - lane)
// Gives each block of 2 * size lanes the last row of its lower half.
DEFINE_SHUFFLE(lower_totals, (lane & -2 * size) + size - COLUMNS + lane % COLUMNS)
#define REVERSED(x) reversed(x, SB_LANES)
#define LAST_ROW(x) lower_totals(x, SB_LANES)
#else
#define REVERSED(x) (x)
#define LAST_ROW(x) (x)
#endif

INLINE vreal scan_lanes(vreal x) {
#if IS_ALONG
    UNROLL
    for (int size = COLUMNS; size < SB_LANES; size *= 2)
        x = v_select((LANE_INDEX & size) != 0, v_add(lower_totals(x, size), x), x);
#endif
    return x;
}

INLINE vreal load_slot(global const x_element *p, long step, long count) {
    if (IS_ALONG && step < 0 && count >= SB_LANES)
        return REVERSED(v_load(p - (SB_LANES - 1)));
    return load_strided_span(p, IS_ALONG ? step : 1, count);
}

INLINE void store_slot(global real *p, long step, long count, vreal x) {
    if (IS_ALONG && step < 0 && count >= SB_LANES)
        v_store(p - (SB_LANES - 1), REVERSED(x));
    else
        store_strided_span(p, IS_ALONG ? step : 1, count, x);
}

#if SB_GPU
#define FOR_EACH_PENDING(level, leaf)                                                              \
    UNROLL                                                                                         \
    for (int level = 0; level < SCAN_LEVELS(1); level++)
#else
#define FOR_EACH_PENDING(level, leaf)                                                              \
    IN_ORDER                                                                                       \
    for (int level = 0; (leaf + 1) >> level; level++)
#endif

// Adds the pending totals, and records that of the largest block which ends with this leaf.
INLINE void add_totals(vreal *slots, vreal *pending, int leaf) {
    bool carries = true;
    FOR_EACH_PENDING (level, leaf) {
        bool in_use = (leaf >> level) & 1;
        UNROLL
        for (int k = 0; k < SCAN_LEAF && in_use; k++)
            slots[k] = v_add(pending[level], slots[k]);
        if (carries && !in_use)
            pending[level] = LAST_ROW(slots[SCAN_LEAF - 1]);
        carries = carries && in_use;
    }
}

KERNEL scan_floats(scan_args args, TENSOR(real, y), TENSOR(const x_element, x)) {
    patch mine = my_patch(args.plan);
    const long inner = INNER, step = BACKWARD ? -inner : inner;
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, args.chunks);
        const long start = at.inner * args.chunk_length;
        const int length = (int)smaller(args.chunk_length, args.n - start);
        FOR_EACH_SPAN (j, mine) {
            vreal pending[SCAN_LEVELS(SB_GPU) + 1], slots[SCAN_LEAF];
            IN_ORDER
            for (int leaf = 0, done = 0; done < length; leaf++, done += SCAN_LEAF * SLOT_ELEMENTS) {
                const long first = at.outer * args.n * inner + (start + done) * step + j;
#define OFFSET(k) (first + (k)*SLOT_ELEMENTS * step)
#define LEFT(k) (length - done - (k)*SLOT_ELEMENTS)
#define COUNT(k) (IS_ALONG ? LEFT(k) : inner - j)
                UNROLL
                for (int k = 0; k < SCAN_LEAF; k++) {
                    PREFETCH(DATA(x) + OFFSET(k + 2 * SCAN_LEAF));
                    slots[k] = LEFT(k) > 0
                                   ? scan_lanes(load_slot(DATA(x) + OFFSET(k), step, COUNT(k)))
                                   : V(0.0f);
                }
                UNROLL
                for (int size = 1; size < SCAN_LEAF; size *= 2) {
                    UNROLL
                    for (int k = 0; k < SCAN_LEAF; k++)
                        if (k & size)
                            slots[k] = v_add(LAST_ROW(slots[(k & -size) - 1]), slots[k]);
                }
                add_totals(slots, pending, leaf);
                UNROLL
                for (int k = 0; k < SCAN_LEAF; k++)
                    if (LEFT(k) > 0)
                        store_slot(DATA(y) + OFFSET(k), step, COUNT(k), v_canonical(slots[k]));
            }
        }
    }
}

// Rows of the variant's ROW_LENGTH, which is at most the lanes, lie several in a vector. They run
// from their ends if BACKWARD is set. The tensors start at their first elements, and the grid is
// [vectors, 1].
KERNEL scan_packed_rows(scan_args args, TENSOR(real, y), TENSOR(const x_element, x)) {
    const patch mine = my_patch(args.plan);
    const int used = SB_LANES / ROW_LENGTH * ROW_LENGTH;
    const vi32 in_row = LANE_INDEX % ROW_LENGTH;
    FOR_EACH_ROW (i, mine) {
        const long left = args.n - i * used;
        PREFETCH(DATA(x) + i * used + AHEAD);
        vreal sums = load_span(DATA(x) + i * used, left);
        UNROLL
        for (int size = 1; size < ROW_LENGTH; size *= 2) {
            vreal totals = sums;
            UNROLL
            for (int lane = 0; lane < used; lane++) {
                const int at = lane % ROW_LENGTH, done = BACKWARD ? ROW_LENGTH - 1 - at : at;
                const int distance = done & size ? done % size + 1 : 0;
                totals[lane] = sums[BACKWARD ? lane + distance : lane - distance];
            }
            const vi32 done = BACKWARD ? ROW_LENGTH - 1 - in_row : in_row;
            sums = v_select((done & size) != 0, v_add(totals, sums), sums);
        }
        store_result(DATA(y) + i * used, smaller(left, used), sums);
    }
}
