// One pass of a stable radix sort of keys with a payload. A group takes a tile of consecutive keys,
// and each of its items a consecutive share of that. counts is [RADIX, tiles].
#include "lib/memory.h"

#define RADIX (1 << SORT_BITS(SB_GPU))
#define SHARE SORT_ITEM_KEYS(SB_GPU)

// The sum of `mine` over the items before this one, and in *total over the group.
INLINE uint sum_before(local uint *shared, uint mine, uint *total) {
    int me = index_in_group();
    shared[me] = mine;
    group_barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 1; step < GROUP_SIZE; step *= 2) {
        uint earlier = me >= step ? shared[me - step] : 0;
        group_barrier(CLK_LOCAL_MEM_FENCE);
        shared[me] += earlier;
        group_barrier(CLK_LOCAL_MEM_FENCE);
    }
    *total = shared[GROUP_SIZE - 1];
    return shared[me] - mine;
}

// Keys above `ceiling` sort as the ceiling, which puts all indices out of range last.
INLINE uint digit_of(uint key, uint ceiling, int shift) {
    return ((key < ceiling ? key : ceiling) >> shift) & (RADIX - 1);
}

// Leaves in ranks[digit * GROUP_SIZE + item] the number of the tile's keys that sort before that
// item's first key with that digit, and in the entry after those the number of keys.
INLINE void rank_tile(local uint *ranks, local uint *shared, global const uint *keys, long n,
                      uint ceiling, int shift) {
    int me = index_in_group();
    for (int digit = 0; digit < RADIX; digit++)
        ranks[digit * GROUP_SIZE + me] = 0;
    for (long i = item_index() * SHARE; i < smaller(n, (item_index() + 1) * SHARE); i++)
        ranks[digit_of(keys[i], ceiling, shift) * GROUP_SIZE + me]++;
    group_barrier(CLK_LOCAL_MEM_FENCE);
    uint mine = 0, total;
    for (int i = 0; i < RADIX; i++)
        mine += ranks[me * RADIX + i];
    uint before = sum_before(shared, mine, &total);
    for (int i = 0; i < RADIX; i++) {
        uint count = ranks[me * RADIX + i];
        ranks[me * RADIX + i] = before;
        before += count;
    }
    if (me == 0)
        ranks[RADIX * GROUP_SIZE] = total;
    group_barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL count_digits(long n, long tiles, uint ceiling, int shift, TENSOR(uint, counts),
                    TENSOR(const uint, keys)) {
    local uint ranks[RADIX * GROUP_SIZE + 1], shared[GROUP_SIZE];
    rank_tile(ranks, shared, DATA(keys), n, ceiling, shift);
    for (int digit = index_in_group(); digit < RADIX; digit += GROUP_SIZE)
        DATA(counts)
    [digit * tiles + group_index()] = ranks[(digit + 1) * GROUP_SIZE] - ranks[digit * GROUP_SIZE];
}

// A group turns one digit's counts into the number of such keys in earlier tiles.
KERNEL accumulate_counts(long tiles, TENSOR(uint, counts), TENSOR(uint, totals)) {
    local uint shared[GROUP_SIZE];
    global uint *counts = DATA(counts) + group_index() * tiles;
    long share = blocks_of(tiles, GROUP_SIZE), first = index_in_group() * share,
         end = smaller(first + share, tiles);
    uint mine = 0, total;
    for (long i = first; i < end; i++)
        mine += counts[i];
    uint before = sum_before(shared, mine, &total);
    for (long i = first; i < end; i++) {
        uint count = counts[i];
        counts[i] = before;
        before += count;
    }
    if (index_in_group() == 0)
        DATA(totals)[group_index()] = total;
}

// Without a payload, each key carries its own place.
KERNEL place_keys(long n, long tiles, uint ceiling, int shift, TENSOR(uint, sorted_keys),
                  TENSOR(int, sorted_payload), TENSOR(const uint, keys), TENSOR(const int, payload),
                  TENSOR(const uint, counts), TENSOR(const uint, totals)) {
    local uint ranks[RADIX * GROUP_SIZE + 1], shared[GROUP_SIZE], origins[RADIX];
    rank_tile(ranks, shared, DATA(keys), n, ceiling, shift);
    if (index_in_group() == 0) {
        uint lower = 0;
        for (int digit = 0; digit < RADIX; digit++) {
            origins[digit] =
                lower + DATA(counts)[digit * tiles + group_index()] - ranks[digit * GROUP_SIZE];
            lower += DATA(totals)[digit];
        }
    }
    group_barrier(CLK_LOCAL_MEM_FENCE);
    for (long i = item_index() * SHARE; i < smaller(n, (item_index() + 1) * SHARE); i++) {
        uint key = DATA(keys)[i], digit = digit_of(key, ceiling, shift);
        uint to = origins[digit] + ranks[digit * GROUP_SIZE + index_in_group()]++;
        DATA(sorted_keys)[to] = key < ceiling ? key : ceiling;
        DATA(sorted_payload)[to] = PRESENT(payload) ? DATA(payload)[i] : (int)i;
    }
}
