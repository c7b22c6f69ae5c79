// Loads and stores of whole or partial vectors. With halves.h they also take 16-bit floats.
#pragma once

#if SB_LANES == 1
#define LANE_INDEX 0
#define v_load_private(p) (*(p))
#define v_store_private(p, x) (*(p) = (x))
#define first_lane(x) (x)
// These return the elements at the even and at the odd indices of a followed by b.
INLINE vreal v_evens(vreal a, vreal b) {
    return a;
}
INLINE vreal v_odds(vreal a, vreal b) {
    return b;
}
#else
#if SB_LANES == 4
#define LANE_INDEX ((int4)(0, 1, 2, 3))
#define v_reversed(x) ((x).s3210)
#elif SB_LANES == 8
#define LANE_INDEX ((int8)(0, 1, 2, 3, 4, 5, 6, 7))
#define v_reversed(x) ((x).s76543210)
#else
#define LANE_INDEX ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define v_reversed(x) ((x).sfedcba9876543210)
#endif
#define v_load_private(p) PASTE(vload, SB_LANES)(0, p)
#define v_store_private(p, x) PASTE(vstore, SB_LANES)(x, 0, p)
#define first_lane(x) ((x).s0)
INLINE vreal v_evens(vreal a, vreal b) {
    return (vreal)(a.even, b.even);
}
INLINE vreal v_odds(vreal a, vreal b) {
    return (vreal)(a.odd, b.odd);
}
#endif

// PoCL builds vload and vstore from narrow pieces, and its compiler does not always join them
// again.
#if defined(__x86_64__) || defined(__aarch64__)
#define CASTS_TO_VECTORS 1
typedef vreal unaligned_vreal __attribute__((aligned(4)));
#else
#define CASTS_TO_VECTORS 0
#endif

INLINE vreal v_load(global const real *p) {
#if CASTS_TO_VECTORS
    return *(global const unaligned_vreal *)p;
#else
    return v_load_private(p);
#endif
}

INLINE void v_store(global real *p, vreal x) {
#if CASTS_TO_VECTORS
    *(global unaligned_vreal *)p = x;
#else
    v_store_private(p, x);
#endif
}

INLINE real load_one(global const real *p) {
    return *p;
}

// PoCL compiles faster if the loops over lanes are not inlined, unless the strides are constants.
#if defined(SB_OUTLINE_BODY) && SB_LANES > 1 && !defined(FIXED_STRIDES)
#define RARE_PATH OUT_OF_LINE
#else
#define RARE_PATH INLINE
#endif

// Loads the first `count` lanes from p with that stride. The other lanes come from `rest`.
RARE_PATH vreal load_lanes(global const real *p, long stride, long count, vreal rest) {
#if SB_LANES > 1
    // The second load ends at the last element that is needed, so it reads nothing past the end.
    if (stride == 2 && count >= SB_LANES)
        return (vreal)(v_load(p).even, v_load(p + SB_LANES - 1).odd);
#endif
    NO_UNROLL
    for (int lane = 0; lane < (int)smaller(count, SB_LANES); lane++)
        rest = v_select(LANE_INDEX == lane, (vreal)(p[lane * stride]), rest);
    return rest;
}

RARE_PATH void store_lanes(global real *p, long stride, long count, vreal x) {
    real lanes[SB_LANES];
    v_store_private(lanes, x);
    NO_UNROLL
    for (int lane = 0; lane < (int)smaller(count, SB_LANES); lane++)
        p[lane * stride] = lanes[lane];
}

// load_few and store_few move fewer than SB_LANES neighbouring elements. They use the masked
// instructions of x86 where they can, which OpenCL C cannot express. load_few_backward starts at p
// and goes down.
#if SB_LANES == 16 && defined(__AVX512F__)
#define LANE_MASK(count) ((ushort)((1U << ((count) < 0 ? 0 : (count))) - 1))
INLINE vreal load_few(global const real *p, int count, vreal rest) {
    return __builtin_ia32_loadups512_mask((const real *)(size_t)p, rest, LANE_MASK(count));
}
INLINE vreal load_few_backward(global const real *p, int count) {
    const vreal top = __builtin_ia32_loadups512_mask((const real *)(size_t)(p - (SB_LANES - 1)),
                                                     V(0.0f), ~LANE_MASK(SB_LANES - count));
    return v_reversed(top);
}
INLINE void store_few(global real *p, int count, vreal x) {
    __builtin_ia32_storeups512_mask((real *)(size_t)p, x, LANE_MASK(count));
}
#elif SB_LANES == 8 && defined(__AVX2__)
INLINE vreal load_few(global const real *p, int count, vreal rest) {
    vi32 mask = LANE_INDEX < count;
    return v_select(mask, __builtin_ia32_maskloadps256((const vreal *)(size_t)p, mask), rest);
}
INLINE vreal load_few_backward(global const real *p, int count) {
    const vreal top = __builtin_ia32_maskloadps256((const vreal *)(size_t)(p - (SB_LANES - 1)),
                                                   LANE_INDEX >= SB_LANES - count);
    return v_reversed(top);
}
// A masked store of AVX2 is slow on AMD's processors, so each bit of the count stores a piece.
INLINE void store_few(global real *p, int count, vreal x) {
    typedef real four __attribute__((ext_vector_type(4), aligned(4)));
    typedef real two __attribute__((ext_vector_type(2), aligned(4)));
    if (count & 4)
        *(global four *)p = x.lo;
    const four rest = count & 4 ? x.hi : x.lo;
    if (count & 2)
        *(global two *)(p + (count & 4)) = rest.lo;
    if (count & 1)
        p[count - 1] = count & 2 ? rest.s2 : rest.s0;
}
#else
#define load_few(p, count, rest) load_lanes(p, 1, count, rest)
#define load_few_backward(p, count) load_lanes(p, -1, count, V(0.0f))
#define store_few(p, count, x) store_lanes(p, 1, count, x)
#endif

// `count` is the number of elements that exist from p on. It may be zero or negative, and is an int
// because Rusticl 22.3 gets it wrong when a negative int is widened and compared with a constant.
INLINE vreal load_padded(global const real *p, int count, vreal rest) {
    if (count >= SB_LANES)
        return v_load(p);
    return SB_LANES == 1 ? rest : load_few(p, count, rest);
}

// In the span functions `count` is at least 1.
INLINE vreal load_span(global const real *p, long count) {
    if (SB_LANES == 1 || count >= SB_LANES)
        return v_load(p);
    return load_few(p, (int)count, V(0.0f));
}

INLINE void store_span(global real *p, long count, vreal x) {
    if (SB_LANES == 1 || count >= SB_LANES)
        v_store(p, x);
    else
        store_few(p, (int)count, x);
}

INLINE vreal load_strided_span(global const real *p, long stride, long count) {
    if (SB_LANES == 1 || stride == 1)
        return load_span(p, count);
#if SB_LANES > 1
    if (stride == -1)
        return count >= SB_LANES ? v_reversed(v_load(p - (SB_LANES - 1)))
                                 : load_few_backward(p, (int)count);
#endif
    return stride == 0 ? (vreal)(*p) : load_lanes(p, stride, count, V(0.0f));
}

INLINE void store_strided_span(global real *p, long stride, long count, vreal x) {
    if (SB_LANES == 1 || stride == 1)
        store_span(p, count, x);
    else
        store_lanes(p, stride, count, x);
}

#include "halves.h"

// Stores the result of arithmetic.
#define store_result(p, count, x) store_span(p, count, v_canonical(x))
