// 16-bit floats are widened as they load and rounded as they are stored.
//
// A kernel declares a tensor x that may have them as TENSOR(x_element, x). For each such tensor
// that does, the launcher defines x_element as half_bits, and SB_HALF as their TYPE_ constant. The
// loads and stores of spans.h then go by the size of what their pointer points to.
#pragma once

#define IS_HALF(p) (sizeof *(p) == 2)

#ifndef SB_HALF
typedef real half_bits;
#else
typedef ushort half_bits;

INLINE vreal v_widened(vu32 bits) {
    if (SB_HALF == TYPE_BFLOAT16)
        return v_from_bits(bits << 16);
    vu32 moved = (bits & 0x7fffU) << 13;
    // A subnormal is what it would be with the lowest exponent, less the leading 1.
    vu32 subnormal = v_bits(v_sub(v_from_bits(moved + (113U << 23)), V(0x1p-14f)));
    vu32 other = moved >= 0x7c00U << 13 ? moved | INFINITY_BITS : moved + (112U << 23);
    return v_from_bits((moved < HIDDEN_BIT ? subnormal : other) | (bits & 0x8000U) << 16);
}

// Rounds to the nearest 16-bit float, with ties to even.
INLINE vu32 v_narrowed(vreal x) {
    if (SB_HALF == TYPE_BFLOAT16)
        return v_is_nan(x) ? (vu32)(0x7fc0U) : (v_bits(x) + 0x7fffU + (v_bits(x) >> 16 & 1U)) >> 16;
    vi32 size = v_magnitude(x), moved = size - (112 << 23);
    vi32 normal = v_smaller((moved + 0xfff + (moved >> 13 & 1)) >> 13, (vi32)(0x7c00));
    // The ULP of 0.5 in float32 is that of a float16 subnormal, so this addition does the rounding.
    vu32 subnormal = v_bits(v_add(v_abs(x), V(0.5f))) - 0x3f000000U;
    vu32 bits = size < 113 << 23 ? subnormal : v_unsigned(normal);
    return v_is_nan(x) ? (vu32)(0x7e00U) : bits | v_sign(x) >> 16;
}

#if SB_LANES > 1
typedef PASTE(ushort, SB_LANES) half_vector __attribute__((aligned(2)));
#endif

// Loads `count` elements, and fills the other lanes from `rest`.
INLINE vreal load_halves(global const half_bits *p, long stride, long count, vreal rest) {
#if SB_LANES > 1 && CASTS_TO_VECTORS
    if (stride == 1 && count >= SB_LANES)
        return v_widened(__builtin_convertvector(*(global const half_vector *)p, vu32));
#endif
    vu32 bits = (vu32)(0);
    NO_UNROLL
    for (int lane = 0; lane < (int)smaller(count, stride == 0 ? 1 : SB_LANES); lane++)
        bits = LANE_INDEX >= lane ? (vu32)(p[lane * stride]) : bits;
    return v_select(LANE_INDEX < (int)smaller(count, SB_LANES), v_widened(bits), rest);
}

INLINE void store_halves(global half_bits *p, long stride, long count, vreal x) {
#if SB_LANES > 1 && CASTS_TO_VECTORS
    if (stride == 1 && count >= SB_LANES) {
        *(global half_vector *)p = __builtin_convertvector(v_narrowed(x), half_vector);
        return;
    }
#endif
    uint lanes[SB_LANES];
    v_store_private(lanes, v_narrowed(x));
    NO_UNROLL
    for (int lane = 0; lane < (int)smaller(count, SB_LANES); lane++)
        p[lane * stride] = (half_bits)lanes[lane];
}

#define AS_HALVES(p) ((global half_bits *)(p))
#define AS_REALS(p) ((global real *)(p))
#define AT_LEAST_ONE(count) (SB_LANES == 1 ? 1 : (count))

#define v_load(p)                                                                                  \
    (IS_HALF(p) ? load_halves(AS_HALVES(p), 1, SB_LANES, V(0.0f)) : v_load(AS_REALS(p)))
#define v_store(p, x)                                                                              \
    (IS_HALF(p) ? store_halves(AS_HALVES(p), 1, SB_LANES, x) : v_store(AS_REALS(p), x))
#define load_one(p)                                                                                \
    (IS_HALF(p) ? first_lane(v_widened((vu32)(*AS_HALVES(p)))) : load_one(AS_REALS(p)))
#define load_padded(p, count, rest)                                                                \
    (IS_HALF(p) ? load_halves(AS_HALVES(p), 1, (count) < 0 ? 0 : (count), rest)                    \
                : load_padded(AS_REALS(p), count, rest))
#define load_strided_span(p, stride, count)                                                        \
    (IS_HALF(p) ? load_halves(AS_HALVES(p), stride, AT_LEAST_ONE(count), V(0.0f))                  \
                : load_strided_span(AS_REALS(p), stride, count))
#define store_strided_span(p, stride, count, x)                                                    \
    (IS_HALF(p) ? store_halves(AS_HALVES(p), stride, AT_LEAST_ONE(count), x)                       \
                : store_strided_span(AS_REALS(p), stride, count, x))
#define load_span(p, count) load_strided_span(p, 1, count)
#define store_span(p, count, x) store_strided_span(p, 1, count, x)
#endif
