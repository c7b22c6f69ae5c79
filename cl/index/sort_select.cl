// Stable sorts of short rows, and selection of the first few keys of long ones, as select_args
// describes. A GPU's group sorts several chunks in local memory. A CPU's work-item takes whole
// chunks, and either ranks their keys or inserts them one by one. It also finds the key of one
// rank.
#include "../args/sort.h"
#include "../lib/grid.h"

#define LAST_KEY 0xffffffffU

INLINE vu32 key_of(vreal x, select_args args) {
    return args.are_floats ? v_unsigned(v_order(x, 0)) ^ SIGN_BIT ^ args.flip : v_bits(x);
}

typedef struct {
    long first;
    int start, length;
} chunk;

INLINE chunk chunk_at(long number, select_args args) {
    index_pair at = split_index(number, args.chunks);
    long start = at.inner * args.chunk_length;
    chunk c = {at.outer * args.n + start, (int)start,
               (int)smaller(args.chunk_length, args.n - start)};
    return c;
}

// Stores a key and its index in the row, for the element `in_chunk` of the chunk c.
#define KEEP(to, key, c, in_chunk)                                                                 \
    do {                                                                                           \
        int from = (int)smaller(in_chunk, (c).length - 1);                                         \
        global int *kept_index = DATA(kept_indices) + (to);                                        \
        *kept_index = PRESENT(indices) ? DATA(indices)[(c).first + from] : (c).start + from;       \
        if (PRESENT(kept_keys))                                                                    \
            DATA(kept_keys)[to] = key;                                                             \
    } while (false)

#if SB_GPU

#define SLOTS (SELECT_ITEM_KEYS * GROUP_SIZE)

// A group lays as many chunks side by side as fit its slots, and runs a bitonic network on them
// all. A slot has the key above its index in the chunk, so no two are equal. plan.rows counts the
// chunks.
KERNEL sort_chunks(select_args args, TENSOR(int, kept_indices), TENSOR(uint, kept_keys),
                   TENSOR(const real, keys), TENSOR(const int, indices)) {
    local ulong slots[SLOTS];
    const uint width = 1U << args.row_bits;
    const long first_chunk = group_index(args.plan) * (SLOTS >> args.row_bits);
    for (uint i = index_in_group(); i < SLOTS; i += GROUP_SIZE) {
        long number = first_chunk + (i >> args.row_bits);
        int in_chunk = i & (width - 1);
        chunk c = chunk_at(number, args);
        bool exists = number < args.plan.rows && in_chunk < c.length;
        slots[i] = (ulong)(exists ? key_of(DATA(keys)[c.first + in_chunk], args) : LAST_KEY) << 32 |
                   in_chunk;
    }
    group_barrier(CLK_LOCAL_MEM_FENCE);
    // A merge's first step compares mirrored slots, so that every run ends up rising.
    uint run = 2, gap = 1;
    do {
        for (uint i = index_in_group(); i < SLOTS / 2; i += GROUP_SIZE) {
            uint low = 2 * i - (i & (gap - 1)), high = low ^ (2 * gap == run ? run - 1 : gap);
            ulong a = slots[low], b = slots[high];
            slots[low] = a < b ? a : b;
            slots[high] = a < b ? b : a;
        }
        group_barrier(CLK_LOCAL_MEM_FENCE);
        bool is_merged = gap == 1;
        gap = is_merged ? run : gap / 2;
        run = is_merged ? 2 * run : run;
    } while (run <= width);
    for (uint i = index_in_group(); i < SLOTS; i += GROUP_SIZE) {
        long number = first_chunk + (i >> args.row_bits);
        int rank = i & (width - 1);
        chunk c = chunk_at(number, args);
        if (number < args.plan.rows && rank < args.keep)
            KEEP(number * args.keep + rank, (uint)(slots[i] >> 32), c, (long)(uint)slots[i]);
    }
}

#else

// Sorts short rows without a branch to predict: a key's rank is the number of those that come
// before it. The grid is [rows, 1].
KERNEL rank_keys(select_args args, TENSOR(int, kept_indices), TENSOR(const real, keys)) {
    patch mine = my_patch(args.plan);
    const int n = args.chunk_length;
    uint keys[RANKED_VECTORS * SB_LANES], ranks[SB_LANES];
    FOR_EACH_ROW (row, mine) {
        for (int i = 0; i < n; i += SB_LANES)
            v_store_private(keys + i, key_of(load_span(DATA(keys) + row * n + i, n - i), args));
        for (int i = 0; i < n; i += SB_LANES) {
            const vu32 own = v_load_private(keys + i);
            vu32 rank = (vu32)(0);
            for (int j = 0; j < n; j++)
                rank =
                    (keys[j] < own) | ((keys[j] == own) & (j < LANE_INDEX + i)) ? rank + 1 : rank;
            v_store_private(ranks, rank);
            NO_UNROLL
            for (int lane = 0; lane < smaller(n - i, SB_LANES); lane++)
                if (ranks[lane] < args.keep)
                    DATA(kept_indices)[row * args.keep + ranks[lane]] = i + lane;
        }
    }
}

#define AT_ONCE 4 // vectors that one test passes over

// This insertion sort drops what falls past `keep`. Once it is full, few keys are low enough to get
// in. The grid is [chunks, 1].
KERNEL insert_keys(select_args args, TENSOR(int, kept_indices), TENSOR(uint, kept_keys),
                   TENSOR(const real, keys), TENSOR(const int, indices)) {
    patch mine = my_patch(args.plan);
    ulong kept[SELECT_MOST + 1];
    FOR_EACH_ROW (number, mine) {
        const chunk c = chunk_at(number, args);
        global const real *from = DATA(keys) + c.first;
        int count = 0;
        for (int start = 0; start < c.length; start += AT_ONCE * SB_LANES) {
            const int length = (int)smaller(c.length - start, AT_ONCE * SB_LANES);
            uint keys[AT_ONCE * SB_LANES];
            vu32 lowest = (vu32)(LAST_KEY);
            for (int i = 0; i < length; i += SB_LANES) {
                PREFETCH(from + start + i + AHEAD);
                vu32 some = key_of(load_span(from + start + i, length - i), args);
                v_store_private(keys + i, some);
                lowest = some < lowest ? some : lowest;
            }
            if (count == args.keep && !v_any(lowest < (uint)(kept[count - 1] >> 32)))
                continue;
            for (int i = 0; i < length; i++) {
                const ulong entry = (ulong)keys[i] << 32 | (uint)(start + i);
                int at = count;
                for (; at > 0 && kept[at - 1] > entry; at--)
                    kept[at] = kept[at - 1];
                kept[at] = entry;
                count += count < args.keep;
            }
        }
        for (int rank = 0; rank < args.keep; rank++) {
            const ulong entry = rank < count ? kept[rank] : ~0UL;
            KEEP(number * args.keep + rank, (uint)(entry >> 32), c, (long)(uint)entry);
        }
    }
}

INLINE vu32 keys_at(global const real *keys, int start, int n) {
    return v_bits(load_padded(keys + start, n - start, v_from_bits((vu32)(LAST_KEY))));
}

INLINE uint sum_of_lanes(vu32 counts) {
    uint lanes[SB_LANES], sum = 0;
    v_store_private(lanes, counts);
    for (int lane = 0; lane < SB_LANES; lane++)
        sum += lanes[lane];
    return sum;
}

// Finds the key of a rank from its highest bits down. A pass counts the keys below three
// candidates, which settles two bits. The grid is [rows, 1].
KERNEL find_rank(rank_args args, TENSOR(int, indices), TENSOR(const real, keys),
                 TENSOR(const uint, ranks)) {
    patch mine = my_patch(args.plan);
    const int n = args.n;
    FOR_EACH_ROW (row, mine) {
        global const real *keys = DATA(keys) + row * n;
        const uint rank = DATA(ranks)[row];
        uint key = 0, below = 0;
        for (int shift = args.key_bits - 2; shift >= 0; shift -= 2) {
            const uint settled = key;
            vu32 counts[3] = {(vu32)(0), (vu32)(0), (vu32)(0)};
            for (int i = 0; i < n; i += SB_LANES) {
                const vu32 some = keys_at(keys, i, n);
                UNROLL
                for (uint c = 0; c < 3; c++)
                    counts[c] = some < (settled | (c + 1) << shift) ? counts[c] + 1 : counts[c];
            }
            UNROLL
            for (uint c = 0; c < 3; c++) {
                const uint count = sum_of_lanes(counts[c]);
                key = count <= rank ? settled | (c + 1) << shift : key;
                below = count <= rank ? count : below;
            }
        }
        // Equal keys keep their order, so they have the ranks from `below` on.
        for (int i = 0; i < n && below <= rank; i += SB_LANES) {
            if (!v_any(keys_at(keys, i, n) == key))
                continue;
            for (int j = i; j < smaller(n, i + SB_LANES); j++)
                if (((global const uint *)keys)[j] == key && below++ == rank)
                    DATA(indices)[row] = j;
        }
    }
}

#endif
