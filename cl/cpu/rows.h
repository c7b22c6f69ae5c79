// Implements lib/rows.h on a CPU. A work-item takes several rows in sequence, and holds up to the
// variant's HELD_VECTORS vectors of one. Its ROW_LAYOUT says which way the lanes run:
//
//     LANES_ALONG        a vector has neighbouring elements of one row
//     LANES_ACROSS       it has one element of each of several rows, which lie side by side
//     LANES_TRANSPOSED   it has one element of each of several short rows that follow each other
//
// Across rows, a sum needs no shuffle and no lane is idle, however short the rows are.
#define IS_ALONG (ROW_LAYOUT == LANES_ALONG)
#include "sums.h"
#include "transpose.h"

typedef struct {
    vreal slot[HELD_VECTORS];
} held;

typedef struct {
    row_extent at;
    long number; // of the first row in the lanes
    int count;   // of rows in the lanes
    long stride; // between a row's elements, or if they are transposed, between the rows
    int done;    // elements before this part
} row_cursor;

// A batch is the rows in the lanes: one, or a vector of them. Across, it stays within one `outer`.
INLINE long batch_count(launch_plan plan, row_shape shape) {
    if (ROW_LAYOUT == LANES_ACROSS)
        return plan.rows / shape.inner * blocks_of(shape.inner, SB_LANES);
    return blocks_of(plan.rows, IS_ALONG ? 1 : SB_LANES);
}

INLINE row_cursor rows_of_batch(long batch, launch_plan plan, row_shape shape) {
    long number = IS_ALONG ? batch : batch * SB_LANES, left = plan.rows - number;
    if (ROW_LAYOUT == LANES_ACROSS) {
        index_pair at = split_index(batch, blocks_of(shape.inner, SB_LANES));
        number = at.outer * shape.inner + at.inner * SB_LANES;
        left = shape.inner - at.inner * SB_LANES;
    }
    row_cursor row = {extent_of_row(number, plan, shape), number,
                      (int)smaller(left, IS_ALONG ? 1 : SB_LANES),
                      ROW_LAYOUT == LANES_TRANSPOSED ? shape.n : shape.inner, 0};
    return row;
}

#define FOR_EACH_TEAM_ROW(row)                                                                     \
    row_cursor row;                                                                                \
    for (long batch = item_index(args.plan) * args.plan.patch_rows,                                \
              last = smaller(batch + args.plan.patch_rows, batch_count(args.plan, args.shape));    \
         batch < last && (row = rows_of_batch(batch, args.plan, args.shape), true); batch++)

INLINE int part_capacity(row_cursor row) {
    return HELD_VECTORS * SLOT_ELEMENTS;
}
INLINE bool is_long(row_cursor row) {
    return ROW_LAYOUT != LANES_TRANSPOSED && row.at.n > part_capacity(row);
}
INLINE int part_length(row_cursor row) {
    return (int)smaller(row.at.n - row.done, part_capacity(row));
}
INLINE int slot_count(row_cursor row) {
    return (int)((uint)(part_length(row) + SLOT_ELEMENTS - 1) / SLOT_ELEMENTS);
}
INLINE int whole_slots(row_cursor row) {
    return (int)((uint)part_length(row) / SLOT_ELEMENTS);
}

#define FOR_EACH_SLOT(k, row)                                                                      \
    NO_UNROLL                                                                                      \
    for (int k = 0; k < slot_count(row); k++)

INLINE vi32 slot_indices(row_cursor row, int k) {
    return IS_ALONG ? row.done + k * SB_LANES + LANE_INDEX : (vi32)(row.done + k);
}
INLINE vi32 is_inside(row_cursor row, int k) {
    return slot_indices(row, k) < row.at.n;
}

// Returns the offset of slot k, or where the rows are transposed, that of the first row's element.
INLINE long slot_offset(row_cursor row, int k) {
    return row.at.first +
           (long)(row.done + k * SLOT_ELEMENTS) * (ROW_LAYOUT == LANES_ACROSS ? row.stride : 1);
}

// Returns an offset that a later part or batch will need, to prefetch while the kernel computes.
INLINE long offset_ahead(row_cursor row, int k) {
    if (ROW_LAYOUT == LANES_TRANSPOSED)
        return row.at.first + (2 * row.stride + k) * SB_LANES;
    int part = part_length(row);
    return slot_offset(row, k) + (!IS_ALONG ? 2 * LINE : part > AHEAD ? part : AHEAD);
}
#define PREFETCH_SLOT(p, row, k) PREFETCH((p) + offset_ahead(row, k))

#if ROW_LAYOUT == LANES_TRANSPOSED
// These functions are not inlined, which saves time in compiling.
OUT_OF_LINE void transpose_slots(vreal *slots) {
    transpose_vectors(slots);
}

// Loads a square of `rows` rows with `count` elements each. Rows past the last repeat it.
#define DEFINE_HOLD_SQUARE(name, element)                                                          \
    OUT_OF_LINE void name(vreal *slots, global const void *first, long stride, int rows,           \
                          int count) {                                                             \
        global const element *p = first;                                                           \
        vreal square[SB_LANES];                                                                    \
        UNROLL                                                                                     \
        for (int r = 0; r < SB_LANES; p += ++r < rows ? stride : 0)                                \
            square[r] = load_span(p, count);                                                       \
        transpose_vectors(square);                                                                 \
        UNROLL                                                                                     \
        for (int r = 0; r < SB_LANES; r++)                                                         \
            slots[r] = square[r];                                                                  \
    }
DEFINE_HOLD_SQUARE(hold_reals, real)
DEFINE_HOLD_SQUARE(hold_halves, half_bits)

#define SQUARE_OF(h, p, row, k)                                                                    \
    (h).slot + (k), (p) + slot_offset(row, k), (row).stride, (row).count, (row).at.n - (k)
#define HOLD(h, p, row)                                                                            \
    NO_UNROLL                                                                                      \
    for (int k = 0; k < (row).at.n; k += SB_LANES)                                                 \
    IS_HALF(p) ? hold_halves(SQUARE_OF(h, p, row, k)) : hold_reals(SQUARE_OF(h, p, row, k))
#define SET_RESULT(p, h, row, k, x) ((h).slot[k] = (x))
#define RELEASE(p, h, row)                                                                         \
    NO_UNROLL                                                                                      \
    for (int k = 0; k < (row).at.n; k += SB_LANES) {                                               \
        transpose_slots((h).slot + k);                                                             \
        NO_UNROLL                                                                                  \
        for (int r = 0; r < (row).count; r++)                                                      \
            store_result((p) + slot_offset(row, k) + r * (row).stride, (row).at.n - k,             \
                         (h).slot[k + r]);                                                         \
    }
#else
// Returns how many lanes of a slot exist, or more if all do.
INLINE int lanes_of_slot(row_cursor row, int k) {
    return IS_ALONG ? part_length(row) - k * SB_LANES : row.count;
}

// Whole vectors have a loop of their own.
#define HOLD(h, p, row)                                                                            \
    do {                                                                                           \
        int k = 0;                                                                                 \
        const int whole = IS_ALONG || (row).count == SB_LANES ? whole_slots(row) : 0;              \
        _Pragma("unroll 2") for (; k < whole; k++)(h).slot[k] = v_load((p) + slot_offset(row, k)); \
        NO_UNROLL                                                                                  \
        for (; SB_LANES > 1 && k < slot_count(row); k++)                                           \
            (h).slot[k] = load_span((p) + slot_offset(row, k), lanes_of_slot(row, k));             \
    } while (false)
#define SET_RESULT(p, h, row, k, x)                                                                \
    store_result((p) + slot_offset(row, k), lanes_of_slot(row, k), x)
#define RELEASE(p, h, row)
#endif

#define COLUMN_VALUES(p, row, k)                                                                   \
    load_strided_span((p) + (row).done + (k)*SLOT_ELEMENTS, IS_ALONG,                              \
                      IS_ALONG ? part_length(row) - (k)*SB_LANES : SB_LANES)

INLINE vu32 row_numbers(row_cursor row) {
    return (uint)row.number + (IS_ALONG ? (vu32)(0) : v_unsigned(LANE_INDEX));
}
#define OUTER_VALUES(p, row) load_strided_span((p) + (row).at.outer, !IS_ALONG, (row).count)
#define ROW_VALUES(p, row) load_strided_span((p) + (row).number, !IS_ALONG, (row).count)
#define store_row_values(p, row, x) store_span((p) + (row).number, (row).count, x)

INLINE void add_terms(row_sum *sum, row_cursor row, const held *a, const held *b, bool products) {
    vreal t[LEAF];
    int k = 0;
    NO_UNROLL
    for (; k + LEAF <= whole_slots(row); k += LEAF) {
        UNROLL
        for (int i = 0; i < LEAF; i++)
            t[i] = products ? v_mul(a->slot[k + i], b->slot[k + i]) : a->slot[k + i];
        add_leaves(sum, leaf_sums(t), 0);
    }
    if (k == slot_count(row))
        return;
    UNROLL
    for (int i = 0; i < LEAF; i++) {
        int at = (int)smaller(k + i, slot_count(row) - 1);
        t[i] = v_select(is_inside(row, k + i),
                        products ? v_mul(a->slot[at], b->slot[at]) : a->slot[at], V_MINUS_ZERO);
    }
    add_leaves(sum, leaf_sums(t), 0);
}

// These say what to prefetch during a long pass. It alternates between four pages, since a core
// fetches several streams faster than one.
#define PAGE 1024
INLINE long across_pages(long offset) {
    const long line = offset / LINE;
    return (line & 3) * PAGE + (line >> 2) * LINE;
}
INLINE long ahead_of_leaf(long offset) {
    return (offset & -4 * PAGE) + 4 * PAGE + across_pages(offset & (4 * PAGE - LEAF * SB_LANES));
}

// Along a row, adds term(offset, ahead) for each vector straight from memory, and leaves the
// cursor on the last few. Four leaves go at once, as the carries of their count are hard to
// predict.
#define STREAMED (4 * LEAF * SB_LANES)
#define ADD_STREAMED(sum, row, term)                                                               \
    IN_ORDER                                                                                       \
    for (; IS_ALONG && (row).at.n > STREAMED;                                                      \
         (row).at.first += STREAMED, (row).at.n -= STREAMED) {                                     \
        vreal leaves[4], t[LEAF];                                                                  \
        NO_UNROLL                                                                                  \
        for (int leaf = 0; leaf < 4; leaf++) {                                                     \
            const long first = (row).at.first + leaf * LEAF * SB_LANES,                            \
                       ahead = ahead_of_leaf(first);                                               \
            UNROLL                                                                                 \
            for (int i = 0; i < LEAF; i++)                                                         \
                t[i] = term(first + i * SB_LANES, ahead + across_pages(i * SB_LANES));             \
            leaves[leaf] = leaf_sums(t);                                                           \
        }                                                                                          \
        add_leaves(&(sum),                                                                         \
                   pair_sums(pair_sums(leaves[0], leaves[1]), pair_sums(leaves[2], leaves[3])),    \
                   2);                                                                             \
    }

INLINE vi32 team_max(row_cursor row, vi32 largest) {
#if SB_LANES > 1
    UNROLL
    for (int lanes = SLOT_ELEMENTS; lanes > 1; lanes /= 2)
        largest = v_larger((vi32)(largest.even, largest.even), (vi32)(largest.odd, largest.odd));
#endif
    return largest;
}
