// Loads in which each lane has an index of its own.
#pragma once

#include "../lib/memory.h"

// Loads from an int32 tensor. Lanes past the count get 0.
INLINE vi32 load_indices(global const real *p, long count) {
    return v_signed(v_bits(load_span(p, count)));
}

// Returns each lane's number, or 0 past the count.
INLINE vi32 lanes_within(long count) {
    return LANE_INDEX < (int)smaller(count, SB_LANES) ? LANE_INDEX : (vi32)(0);
}

// Every index must be in range.
INLINE vreal gather(global const real *p, vi32 indices) {
#if SB_LANES == 1
    return p[indices];
#elif SB_LANES == 16 && defined(__AVX512F__)
    return __builtin_ia32_gathersiv16sf(V(0.0f), (const void *)(size_t)p, indices, 0xffff, 4);
#else
#define FOUR_LANES(a, b, c, d) p[indices.a], p[indices.b], p[indices.c], p[indices.d]
    return (vreal)(FOUR_LANES(s0, s1, s2, s3)
#if SB_LANES >= 8
                       ,
                   FOUR_LANES(s4, s5, s6, s7)
#endif
#if SB_LANES == 16
                       ,
                   FOUR_LANES(s8, s9, sa, sb), FOUR_LANES(sc, sd, se, sf)
#endif
    );
#endif
}

// This gathers from a tensor that may hold 16-bit floats.
#ifdef SB_HALF
INLINE vreal gather_halves(global const half_bits *p, vi32 indices) {
    uint each[SB_LANES];
    uint bits[SB_LANES];
    v_store_private(each, v_unsigned(indices));
    UNROLL
    for (int lane = 0; lane < SB_LANES; lane++)
        bits[lane] = p[(int)each[lane]];
    return v_widened(v_load_private(bits));
}
#define GATHER_FLOATS(p, indices)                                                                  \
    (IS_HALF(p) ? gather_halves(AS_HALVES(p), indices) : gather(AS_REALS(p), indices))
#else
#define GATHER_FLOATS gather
#endif
