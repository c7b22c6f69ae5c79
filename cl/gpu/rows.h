// Implements lib/rows.h on a GPU. A team is a power of two of neighbouring work-items. Each member
// holds ROW_VEC4S vec4s of a part in registers. The members are interleaved, so that a team's
// loads run along memory:
//
//     vec4     0  1  2  3  4  5  6  7        for four members with two vec4s each
//     member   0  1  2  3  0  1  2  3
//
// The variant's IN_TEAMS is 0 where a work-item takes a row alone, and then there is no barrier.
// LONG_ROWS says whether a row may have several parts. A team then fills its group, or is alone.
#define SUM_LEVELS (LONG_ROWS ? MEMBER_LEVELS : 0)
#include "sums.h"
#include "vec4.h"

#define SLOTS (4 * ROW_VEC4S)

typedef struct {
    real slot[SLOTS];
} held;

typedef struct {
    row_extent at; // n is 0 for a team without a row
    long number, stride;
    int done; // elements before this part
    int member, team_bits;
    local uint *words, *runs; // the team's own
} row_cursor;

#define FOR_EACH_TEAM_ROW(row)                                                                     \
    local uint words[IN_TEAMS ? GROUP_SIZE * ROW_VEC4S : 1], runs[IN_TEAMS ? GROUP_SIZE : 1];      \
    row_cursor row = my_row(args.plan, args.shape, words, runs);

INLINE row_cursor my_row(launch_plan plan, row_shape shape, local uint *words, local uint *runs) {
    int bits = IN_TEAMS ? (int)plan.team_bits : 0, member = index_in_group() & ((1 << bits) - 1);
    int leader = IN_TEAMS ? index_in_group() - member : 0;
    long number = item_index(plan) >> bits;
    row_cursor row = {.at = extent_of_row(number, plan, shape),
                      .number = number,
                      .stride = IN_TEAMS ? 1 : shape.inner,
                      .member = member,
                      .team_bits = bits,
                      .words = words + leader * ROW_VEC4S,
                      .runs = runs + leader};
    row.at.n = number < plan.rows ? row.at.n : 0;
    return row;
}

INLINE bool is_long(row_cursor row) {
    return LONG_ROWS;
}
INLINE int part_capacity(row_cursor row) {
    return SLOTS << row.team_bits;
}

#define FOR_EACH_SLOT(k, row)                                                                      \
    UNROLL                                                                                         \
    for (int k = 0; k < SLOTS; k++)
#define PREFETCH_SLOT(p, row, k)
#define ADD_STREAMED(sum, row, term)

INLINE int slot_indices(row_cursor row, int k) {
    return row.done + 4 * ((k / 4 << row.team_bits) + row.member) + k % 4;
}
INLINE bool is_inside(row_cursor row, int k) {
    return slot_indices(row, k) < row.at.n;
}

INLINE void hold(held *h, elements x, long stride, row_cursor row) {
    UNROLL
    for (int k = 0; k < SLOTS; k += 4) {
        int index = slot_indices(row, k);
        vec4 q = load_vec4(moved_by(x, index * stride), stride, row.at.n - index);
        UNROLL
        for (int i = 0; i < 4; i++)
            h->slot[k + i] = q.part[i];
    }
}
#define HOLD(h, p, row) hold(&(h), ELEMENTS((p) + (row).at.first), (row).stride, row)

INLINE void release(elements y, const held *h, row_cursor row) {
    UNROLL
    for (int k = 0; k < SLOTS; k += 4) {
        int index = slot_indices(row, k);
        vec4 q;
        UNROLL
        for (int i = 0; i < 4; i++)
            q.part[i] = v_canonical(h->slot[k + i]);
        store_vec4(moved_by(y, index * row.stride), row.stride, row.at.n - index, q);
    }
}
#define SET_RESULT(p, h, row, k, x) ((h).slot[k] = (x))
#define RELEASE(p, h, row) release(ELEMENTS((p) + (row).at.first), &(h), row)

#define COLUMN_VALUES(p, row, k)                                                                   \
    (is_inside(row, k) ? load_one((p) + slot_indices(row, k)) : V(0.0f))

INLINE uint row_numbers(row_cursor row) {
    return (uint)row.number;
}
#define OUTER_VALUES(p, row) ((row).at.n > 0 ? (p)[(row).at.outer] : V(0.0f))
#define ROW_VALUES(p, row) ((row).at.n > 0 ? (p)[(row).number] : V(0.0f))
#define store_row_values(p, row, x)                                                                \
    do {                                                                                           \
        if ((row).member == 0 && (row).at.n > 0)                                                   \
            v_store((p) + (row).number, x);                                                        \
    } while (false)

// Reduces the team's first 2^bits words, for every member. Some members reduce a run each, and then
// all reduce the runs. The words have been read by the second barrier, and the runs by the first
// barrier of the next reduction, so no third is needed.
INLINE uint team_reduce(row_cursor row, int bits, const int max_words, bool is_sum) {
    int run_bits = bits / 2, word_bits = bits - run_bits;
    group_barrier(CLK_LOCAL_MEM_FENCE);
    if (row.member < 1 << run_bits)
        row.runs[row.member] = reduce_words(row.words + (row.member << word_bits), 1 << word_bits,
                                            max_words > 1024  ? 64
                                            : max_words > 256 ? 32
                                                              : 16,
                                            is_sum);
    group_barrier(CLK_LOCAL_MEM_FENCE);
    return reduce_words(row.runs, 1 << run_bits, max_words > 512 ? 32 : 16, is_sum);
}

INLINE void add_terms(row_sum *sum, row_cursor row, const held *a, const held *b, bool products) {
    real sums[ROW_VEC4S];
    UNROLL
    for (int q = 0; q < ROW_VEC4S; q++) {
        real t[4];
        UNROLL
        for (int i = 0, k = 4 * q; i < 4; i++, k++)
            t[i] = v_select(is_inside(row, k),
                            products ? v_mul(a->slot[k], b->slot[k]) : a->slot[k], V_MINUS_ZERO);
        sums[q] = v_add(v_add(t[0], t[1]), v_add(t[2], t[3]));
        if (IN_TEAMS)
            row.words[(q << row.team_bits) + row.member] = v_bits(sums[q]);
    }
    const int vec4_bits = ROW_VEC4S == 8 ? 3 : ROW_VEC4S / 2;
    real total =
        IN_TEAMS
            ? v_from_bits(team_reduce(row, row.team_bits + vec4_bits, GROUP_SIZE * ROW_VEC4S, true))
            : v_add(sums[0], sums[1]);
    add_total(sum, total);
}

INLINE int team_max(row_cursor row, int largest) {
    if (!IN_TEAMS)
        return largest;
    row.words[row.member] = (uint)largest;
    return (int)team_reduce(row, row.team_bits, GROUP_SIZE, false);
}
