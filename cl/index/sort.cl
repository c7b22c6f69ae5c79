// One pass of a stable radix sort of keys[n] with a payload[n], in three kernels: count_digits,
// accumulate_counts and scatter_keys. A group takes a tile of consecutive keys, and each of its
// work-items ITEM_KEYS consecutive ones of those. The MAP functions prepare keys and read results.
#include "../args/sort.h"
#include "../lib/map.h"

// Gives unsigned keys that are in the order of the floats.
MAP map_sort_key(span key, span x, sort_key_scalars s) {
    put_bits(key, v_from_bits(v_unsigned(v_order(get(x), 0)) ^ SIGN_BIT ^ s.flip));
}

// A position counts the elements of a matrix in row-major order.
MAP map_row_of_position(span row, span position, position_scalars s) {
    put_bits(row, v_from_bits(v_bits(get(position)) / s.row_length));
}

MAP map_column_of_position(span column, span position, position_scalars s) {
    put_bits(column, v_from_bits(v_bits(get(position)) % s.row_length));
}

#define RADIX (1 << SORT_BITS(SB_GPU))
#define ITEM_KEYS SORT_ITEM_KEYS(SB_GPU)

#define RUN (GROUP_SIZE < 16 ? GROUP_SIZE : 16)
#define SHARED_WORDS (GROUP_SIZE + GROUP_SIZE / RUN)

// Returns the sum of `mine` over the items before this one, and puts the group's in *total. Each
// item adds up those before it in its run of neighbours, and then the runs before that.
INLINE uint sum_before(GROUP_MEMORY uint *shared, uint mine, uint *total) {
    GROUP_MEMORY uint *runs = shared + GROUP_SIZE;
    const uint me = index_in_group(), run = me / RUN, in_run = me % RUN;
    shared[me] = mine;
    group_barrier(CLK_LOCAL_MEM_FENCE);
    uint before = 0;
    for (uint i = 0; i < RUN; i++)
        before += i < in_run ? shared[run * RUN + i] : 0;
    if (in_run == RUN - 1)
        runs[run] = before + mine;
    group_barrier(CLK_LOCAL_MEM_FENCE);
    *total = 0;
    for (uint i = 0; i < GROUP_SIZE / RUN; i++) {
        before += i < run ? runs[i] : 0;
        *total += runs[i];
    }
    return before;
}

INLINE uint capped(uint key, radix_digit digit) {
    return key < digit.ceiling ? key : digit.ceiling;
}
INLINE uint digit_of(uint key, radix_digit digit) {
    return (capped(key, digit) >> digit.shift) & (RADIX - 1);
}

// Leaves in ranks[digit * GROUP_SIZE + item] the number of the tile's keys that sort before that
// item's first key with that digit, and in the entry after those the number of keys.
INLINE void rank_tile(GROUP_MEMORY uint *ranks, GROUP_MEMORY uint *shared, global const uint *keys,
                      sort_args args) {
    int me = index_in_group();
    long first = item_index(args.plan) * ITEM_KEYS;
    for (int digit = 0; digit < RADIX; digit++)
        ranks[digit * GROUP_SIZE + me] = 0;
    for (long i = first; i < smaller(args.n, first + ITEM_KEYS); i++)
        ranks[digit_of(keys[i], args.digit) * GROUP_SIZE + me]++;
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

KERNEL count_digits(sort_args args, TENSOR(uint, counts), TENSOR(const uint, keys)) {
    GROUP_MEMORY uint ranks[RADIX * GROUP_SIZE + 1], shared[SHARED_WORDS];
    rank_tile(ranks, shared, DATA(keys), args);
    global uint *counts = DATA(counts) + group_index(args.plan);
    for (int digit = index_in_group(); digit < RADIX; digit += GROUP_SIZE)
        counts[digit * args.tiles] = ranks[(digit + 1) * GROUP_SIZE] - ranks[digit * GROUP_SIZE];
}

// A group turns one digit's counts into the number of such keys in earlier tiles.
KERNEL accumulate_counts(sort_args args, TENSOR(uint, counts), TENSOR(uint, totals)) {
    GROUP_MEMORY uint shared[SHARED_WORDS];
    long tiles = args.tiles;
    global uint *counts = DATA(counts) + group_index(args.plan) * tiles;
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
        DATA(totals)[group_index(args.plan)] = total;
}

KERNEL scatter_keys(sort_args args, TENSOR(uint, sorted_keys), TENSOR(int, sorted_payload),
                    TENSOR(const uint, keys), TENSOR(const int, payload),
                    TENSOR(const uint, counts), TENSOR(const uint, totals)) {
    GROUP_MEMORY uint ranks[RADIX * GROUP_SIZE + 1], shared[SHARED_WORDS], origins[RADIX];
    rank_tile(ranks, shared, DATA(keys), args);
    if (index_in_group() == 0) {
        uint lower = 0;
        for (int digit = 0; digit < RADIX; digit++) {
            origins[digit] = lower + DATA(counts)[digit * args.tiles + group_index(args.plan)] -
                             ranks[digit * GROUP_SIZE];
            lower += DATA(totals)[digit];
        }
    }
    group_barrier(CLK_LOCAL_MEM_FENCE);
    long first = item_index(args.plan) * ITEM_KEYS;
    for (long i = first; i < smaller(args.n, first + ITEM_KEYS); i++) {
        uint key = DATA(keys)[i], digit = digit_of(key, args.digit);
        uint to = origins[digit] + ranks[digit * GROUP_SIZE + index_in_group()]++;
        DATA(sorted_keys)[to] = capped(key, args.digit);
        DATA(sorted_payload)[to] = PRESENT(payload) ? DATA(payload)[i] : (int)i;
    }
}
