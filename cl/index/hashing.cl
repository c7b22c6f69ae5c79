// Austin Appleby's MurmurHash3 of 64-bit ids, in the two forms that Thinc uses. The grid is [1, n],
// for ids[n, 2] and keys[n, count]. The keys of an id are two 32-bit hashes, or the four words of
// the 128-bit one.
#define SCALAR_PROGRAM
#include "../args/hashing.h"
#include "../lib/grid.h"

// `zero` is unknown to the compiler, which would else emit a rotation that Oclgrind lacks.
#define ROTATE_LEFT(x, by, bits, zero) (((x) << (by)) + ((x) >> ((bits) - (by) + (zero))))

INLINE ulong avalanche(ulong h) {
    h = (h ^ (h >> 33)) * 0xff51afd7ed558ccdUL;
    h = (h ^ (h >> 33)) * 0xc4ceb9fe1a85ec53UL;
    return h ^ (h >> 33);
}

INLINE uint absorb(uint h, uint word, uint zero) {
    word *= 0xcc9e2d51U;
    h ^= ROTATE_LEFT(word, 15, 32, zero) * 0x1b873593U;
    return ROTATE_LEFT(h, 13, 32, zero) * 5 + 0xe6546b64U;
}

INLINE uint short_hash(uint low, uint high, uint seed, uint zero) {
    uint h = absorb(absorb(seed, low, zero), high, zero) ^ 8;
    h = (h ^ (h >> 16)) * 0x85ebca6bU;
    h = (h ^ (h >> 13)) * 0xc2b2ae35U;
    return h ^ (h >> 16);
}

KERNEL hash_ids(hash_args args, TENSOR(uint, keys), TENSOR(const uint, ids)) {
    patch mine = my_patch(args.plan);
    uint count = args.count, zero = count & 1;
    FOR_EACH_SPAN (i, mine) {
        uint low = DATA(ids)[2 * i], high = DATA(ids)[2 * i + 1];
        global uint *keys = DATA(keys) + i * count;
        if (count == 2) {
            keys[0] = short_hash(low, high, 0, zero) % args.table_rows;
            keys[1] = short_hash(low, high, 1, zero) % args.table_rows;
            continue;
        }
        ulong word = ((ulong)high << 32 | low) * 0x87c37b91114253d5UL, second = args.seed ^ 8;
        ulong first = ((ROTATE_LEFT(word, 31, 64, zero) * 0x4cf5ad432745937fUL) ^ second) + second;
        second = avalanche(second + first);
        first = avalanche(first) + second;
        second += first;
        keys[0] = (uint)first % args.table_rows;
        keys[1] = (uint)(first >> 32) % args.table_rows;
        keys[2] = (uint)second % args.table_rows;
        keys[3] = (uint)(second >> 32) % args.table_rows;
    }
}
