// Hashes of a tensor's words, as sums modulo 2^32. Integer sums do not depend on their order, so
// atomics are safe here. x is [n] words. A group takes one run of them, and its work-items take
// that run's vectors alternately.
#include "../args/digest.h"
#include "../lib/memory.h"
#include "../random/philox.h"

INLINE void add_lanes(global uint *sum, vu32 terms) {
    uint lanes[SB_LANES], total = 0;
    v_store_private(lanes, terms);
    for (int lane = 0; lane < SB_LANES; lane++)
        total += lanes[lane];
    if (total != 0)
        atomic_add(sum, total);
}

// Adds the Philox block of every four words of x, keyed by their index.
KERNEL digest_words(digest_args args, TENSOR(uint, sums), TENSOR(const real, x)) {
    philox_block total = {{(vu32)(0), (vu32)(0), (vu32)(0), (vu32)(0)}};
    long n = args.n, blocks = blocks_of(n, 4);
    long first =
        (group_index(args.plan) * DIGEST_ITEM_VECTORS * GROUP_SIZE + index_in_group()) * SB_LANES;
    for (int vector = 0; vector < DIGEST_ITEM_VECTORS; vector++) {
        long block = first + (long)vector * GROUP_SIZE * SB_LANES;
        if (block >= blocks)
            break;
        vreal in[4];
        UNROLL
        for (int v = 0; v < 4; v++)
            in[v] = load_padded(DATA(x) + 4 * block + v * SB_LANES,
                                (int)smaller(n - 4 * block - v * SB_LANES, SB_LANES), V(0.0f));
        vreal even[2] = {v_evens(in[0], in[1]), v_evens(in[2], in[3])};
        vreal odd[2] = {v_odds(in[0], in[1]), v_odds(in[2], in[3])};
        philox_block counter = {{v_bits(v_evens(even[0], even[1])), v_bits(v_evens(odd[0], odd[1])),
                                 v_bits(v_odds(even[0], even[1])), v_bits(v_odds(odd[0], odd[1]))}};
        philox_block mixed = philox(counter, (vu32)((uint)block) + v_unsigned(LANE_INDEX),
                                    (vu32)((uint)(block >> 32)));
        vi32 exists = LANE_INDEX < (int)smaller(blocks - block, SB_LANES);
        UNROLL
        for (int w = 0; w < 4; w++)
            total.word[w] += exists ? mixed.word[w] : (vu32)(0);
    }
    UNROLL
    for (int w = 0; w < 4; w++)
        add_lanes(DATA(sums) + w, total.word[w]);
}

typedef struct {
    vu32 plain, weighted;
} fingerprint;

// Each step of the mixing can be undone, so a change of one word always changes the plain sum.
INLINE fingerprint with_words(fingerprint sums, vu32 words, long index, vi32 exists) {
    const vu32 key =
        ((vu32)((uint)index) + v_unsigned(LANE_INDEX)) * 0x9e3779b9U + (uint)(index >> 32);
    vu32 mixed = words ^ key;
    mixed = (mixed ^ (mixed >> 16)) * 0x85ebca6bU;
    mixed = (mixed ^ (mixed >> 13)) * 0xc2b2ae35U;
    mixed = exists ? mixed ^ (mixed >> 16) : (vu32)(0);
    const fingerprint next = {sums.plain + mixed, sums.weighted + mixed * (key | 1U)};
    return next;
}

KERNEL fingerprint_words(digest_args args, TENSOR(uint, sums), TENSOR(const real, x)) {
    const long stride = GROUP_SIZE * SB_LANES, run = FINGERPRINT_ITEM_VECTORS(SB_GPU) * stride;
    const long start = group_index(args.plan) * run, end = smaller(start + run, args.n);
    fingerprint sums = {(vu32)(0), (vu32)(0)};
    long index = start + index_in_group() * SB_LANES;
    for (; index + SB_LANES <= end; index += stride)
        sums = with_words(sums, v_bits(load_padded(DATA(x) + index, SB_LANES, V(0.0f))), index,
                          (vi32)(-1));
    if (index < end) {
        const int count = (int)(end - index);
        sums = with_words(sums, v_bits(load_padded(DATA(x) + index, count, V(0.0f))), index,
                          LANE_INDEX < count);
    }
    add_lanes(DATA(sums), sums.plain);
    add_lanes(DATA(sums) + 1, sums.weighted);
}
