// The words of a Philox stream in their order, and the two uses of them that several kernels share.
#pragma once

#include "../args/random.h"
#include "../lib/memory.h"
#include "philox.h"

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

// Returns the words of SB_LANES consecutive blocks, in the order of the stream.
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

INLINE vreal after_dropout(vreal x, vu32 word, random_distribution rule) {
    return v_select(v_magnitude(uniform_from_word(word)) < v_magnitude((vreal)(rule.probability)),
                    V(0.0f), v_canonical(v_mul(x, (vreal)(rule.kept_scale))));
}
