// Transposes a square of SB_LANES x SB_LANES elements in registers, with one vector for each row.
#pragma once

#include "../lib/memory.h"

// A step parts two vectors into their even and their odd pieces. x86 is quickest if the first two
// steps take elements within each group of four, and the others take whole groups.
#if SB_LANES == 16 && defined(__AVX512F__)
// LLVM would merge the steps into shuffles that each need a table of indices, and run out of
// registers for those.
INLINE vreal opaque(vreal x) {
    __asm__("" : "+v"(x));
    return x;
}
#define WITHIN_GROUP(first) (first), (first) + 2, (first) + 16, (first) + 18
#define WHOLE_GROUP(first) (first), (first) + 1, (first) + 2, (first) + 3
#define SHUFFLED(a, b, group, first, step)                                                         \
    __builtin_shufflevector(a, b, group(first), group((first) + (step)),                           \
                            group((first) + 2 * (step)), group((first) + 3 * (step)))
#define PIECES(a, b, within, odd)                                                                  \
    opaque((within) ? SHUFFLED(a, b, WITHIN_GROUP, odd, 4)                                         \
                    : SHUFFLED(a, b, WHOLE_GROUP, 4 * (odd), 8))
#define even_pieces(a, b, within) PIECES(a, b, within, 0)
#define odd_pieces(a, b, within) PIECES(a, b, within, 1)
#elif SB_LANES == 8
#define even_pieces(a, b, within)                                                                  \
    ((within) ? (vreal)(a.s02, b.s02, a.s46, b.s46) : (vreal)(a.lo, b.lo))
#define odd_pieces(a, b, within)                                                                   \
    ((within) ? (vreal)(a.s13, b.s13, a.s57, b.s57) : (vreal)(a.hi, b.hi))
#else
#define even_pieces(a, b, within) v_evens(a, b)
#define odd_pieces(a, b, within) v_odds(a, b)
#endif

INLINE void transpose_vectors(vreal *rows) {
    UNROLL
    for (int done = 1; done < SB_LANES; done *= 2) {
        vreal next[SB_LANES];
        UNROLL
        for (int i = 0; i < SB_LANES / 2; i++) {
            const vreal a = rows[2 * i], b = rows[2 * i + 1];
            next[i] = even_pieces(a, b, done < 4);
            next[i + SB_LANES / 2] = odd_pieces(a, b, done < 4);
        }
        UNROLL
        for (int i = 0; i < SB_LANES; i++)
            rows[i] = next[i];
    }
}

// Row i of the square at `to` becomes column i of the one at `from`, which may have 16-bit floats.
#define transpose_square(to, to_pitch, from, from_pitch)                                           \
    do {                                                                                           \
        vreal square[SB_LANES];                                                                    \
        UNROLL                                                                                     \
        for (int line = 0; line < SB_LANES; line++)                                                \
            square[line] = v_load((from) + line * (from_pitch));                                   \
        transpose_vectors(square);                                                                 \
        UNROLL                                                                                     \
        for (int line = 0; line < SB_LANES; line++)                                                \
            v_store((to) + line * (to_pitch), square[line]);                                       \
    } while (false)
