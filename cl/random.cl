#include "lib/grid.h"
#include "lib/normal.h"
#include "lib/philox.h"

// Interleaves a and b into two consecutive vectors.
INLINE void zip(vu32 *low, vu32 *high, vu32 a, vu32 b) {
#if SB_LANES == 1
    *low = a;
    *high = b;
#else
    vu32 first, second;
    first.even = a.lo;
    first.odd = b.lo;
    second.even = a.hi;
    second.odd = b.hi;
    *low = first;
    *high = second;
#endif
}

// The words of SB_LANES consecutive blocks, in the order of the stream.
INLINE philox_block stream_words(ulong seed, ulong stream, ulong block) {
    vu32 low = (vu32)((uint)block) + v_unsigned(LANE_INDEX);
    vu32 high = (vu32)((uint)(block >> 32)) + (low < (uint)block ? (vu32)(1) : (vu32)(0));
    philox_block counter = {{low, high, (vu32)((uint)stream), (vu32)((uint)(stream >> 32))}};
    philox_block x = philox(counter, (vu32)((uint)seed), (vu32)((uint)(seed >> 32)));
    philox_block halves, words;
    zip(&halves.word[0], &halves.word[1], x.word[0], x.word[2]);
    zip(&halves.word[2], &halves.word[3], x.word[1], x.word[3]);
    zip(&words.word[0], &words.word[1], halves.word[0], halves.word[2]);
    zip(&words.word[2], &words.word[3], halves.word[1], halves.word[3]);
    return words;
}

INLINE vreal uniform_from_word(vu32 word) {
    return v_mul(v_from_int(v_signed(word >> 8)), V(0x1p-24f));
}

// scalars: scale and shift; for integers the range and the lowest; for dropout the scale and p.
INLINE vreal value_from_word(int kind, vu32 word, uint2 scalars, global const real *x, long count) {
    vreal first = v_from_bits((vu32)(scalars.s0)), second = v_from_bits((vu32)(scalars.s1));
    switch (kind) {
    case DRAW_UNIFORM:
        return v_canonical(v_fma(uniform_from_word(word), first, second));
    case DRAW_NORMAL:
        return v_canonical(v_fma(v_normal_from_word(word), first, second));
    case DRAW_INTEGERS:
        return v_from_bits(v_wide_product(word, (vu32)(scalars.s0)).high + scalars.s1);
    case DRAW_DROPOUT:
        return v_select(v_magnitude(uniform_from_word(word)) < v_magnitude(second), V(0.0f),
                        v_canonical(v_mul(load_span(x, count), first)));
    default:
        return v_from_bits(word);
    }
}

// y[0:n] takes the words from `skip` on, counted from the start of block source.s2. The grid is
// [1, blocks]. source: seed, stream, block, skip.
KERNEL draw(long4 grid, ulong4 source, int kind, uint2 scalars, long n, TENSOR(real, y),
            TENSOR(const real, x)) {
    patch mine = my_patch(grid);
    int skip = (int)source.s3;
    FOR_EACH_SPAN (block, mine) {
        philox_block words = stream_words(source.s0, source.s1, source.s2 + block);
        uint ordered[4 * SB_LANES + 3];
        UNROLL
        for (int v = 0; v < 4; v++)
            v_store_private(ordered + v * SB_LANES, words.word[v]);
        ordered[4 * SB_LANES] = ordered[4 * SB_LANES + 1] = ordered[4 * SB_LANES + 2] = 0;
        long origin = 4 * block - skip, end = smaller(n, origin + 4 * SB_LANES);
#if SB_LANES == 1
        UNROLL
        for (int v = 0; v < 4; v++)
            if (origin + v >= 0 && origin + v < end)
                DATA(y)
        [origin + v] = value_from_word(kind, ordered[v], scalars, DATA(x) + origin + v, 1);
#else
        if (kind == DRAW_NORMAL && end - origin == 4 * SB_LANES && origin >= 0) {
            // Side by side, as each is one long chain.
            vreal z[4];
            normals_from_words(z, words.word, 4);
            UNROLL
            for (int v = 0; v < 4; v++)
                v_store(DATA(y) + origin + v * SB_LANES,
                        v_canonical(v_fma(z[v], v_from_bits((vu32)(scalars.s0)),
                                          v_from_bits((vu32)(scalars.s1)))));
            continue;
        }
        for (long i = origin < 0 ? 0 : origin; i < end; i += SB_LANES)
            store_span(DATA(y) + i, end - i,
                       value_from_word(kind, v_load_private(ordered + (i - origin)), scalars,
                                       DATA(x) + i, end - i));
#endif
    }
}
