// Transposes a square of SB_LANES x SB_LANES elements in registers, with one vector for each row.
#pragma once

#include "../lib/memory.h"

INLINE void transpose_vectors(vreal *rows) {
    UNROLL
    for (int left = SB_LANES; left > 1; left /= 2) {
        vreal next[SB_LANES];
        UNROLL
        for (int i = 0; i < SB_LANES / 2; i++) {
            vreal a = rows[2 * i], b = rows[2 * i + 1];
#if SB_LANES == 8
            // AVX is quickest with two steps within the halves and one across them.
            next[i] = left > 2 ? (vreal)(a.s02, b.s02, a.s46, b.s46) : (vreal)(a.lo, b.lo);
            next[i + 4] = left > 2 ? (vreal)(a.s13, b.s13, a.s57, b.s57) : (vreal)(a.hi, b.hi);
#else
            next[i] = v_evens(a, b);
            next[i + SB_LANES / 2] = v_odds(a, b);
#endif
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
