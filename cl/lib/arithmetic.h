// All arithmetic wrappers: the basic ones, and correctly rounded divide and square root.
//
// Our own divide and square root estimate 25 bits with floats, then settle the last of them and
// the sticky bit from an exact integer remainder. The remainder is small, so it may wrap on the
// way.
#ifndef SB_CL_ARITHMETIC_H
#define SB_CL_ARITHMETIC_H

#include "basic_arithmetic.h"

#if SB_KIND == KIND_NATIVE

INLINE vreal v_div(vreal a, vreal b) {
    return a / b;
}
#ifdef __OPENCL_C_VERSION__
INLINE vreal v_sqrt(vreal x) {
    return sqrt(x);
}
#else
INLINE vreal v_sqrt(vreal x) {
    return __builtin_sqrtf(x);
}
#endif

#else

// significand * 2^-23, doubled where `doubled` is 1: a value in [1, 4).
INLINE vreal significand_value(vu32 significand, vu32 doubled) {
    return v_from_bits(significand + (ONE_BITS - HIDDEN_BIT) + (doubled << 23));
}

// a * b * 2^24 to within a few units, for a * b in [1, 2].
INLINE vu32 estimate_25_bits(vreal a, vreal b) {
    return (v_bits(v_fma(a, b, V(4.0f))) - 0x40800000U) << 3;
}

// The integer nearest to remainder * 2^-8 * factor.
INLINE vu32 correction(vu32 remainder, vreal factor) {
    return v_unsigned(
        v_rounded_int(v_fma(v_from_int(v_signed(remainder) >> 8), factor, V(ROUNDER))));
}

// `nearest` is within one of the exact result, and lies above it where the remainder is negative.
INLINE vu32 round_by_remainder(vi32 exponent, vu32 nearest, vu32 remainder) {
    vu32 sticky = remainder != 0U ? (vu32)(1) : (vu32)(0);
    return round_and_pack(exponent, ((nearest - (remainder >> 31)) << 1) | sticky);
}

INLINE vreal v_div(vreal a, vreal b) {
    unpacked top = v_unpack(a);
    unpacked bottom = v_unpack(b);
    vu32 doubled = (top.significand - bottom.significand) >> 31;
    vreal divisor = significand_value(bottom.significand, (vu32)(0));
    vreal inverse =
        v_fma(v_fma(divisor, V(0x1.4afd6ap-2f), V(-0x1.745d18p0f)), divisor, V(0x1.0f83e0p1f));
    inverse = v_fma(inverse, v_fma(v_negate(divisor), inverse, V(1.0f)), inverse);
    inverse = v_fma(inverse, v_fma(v_negate(divisor), inverse, V(1.0f)), inverse);

    vu32 dividend = top.significand << doubled << 24;
    vu32 quotient = estimate_25_bits(significand_value(top.significand, doubled), inverse);
    quotient += correction(dividend - quotient * bottom.significand, v_mul(inverse, V(0x1p-15f)));
    vu32 bits = round_by_remainder(top.exponent - bottom.exponent + 127 - v_signed(doubled),
                                   quotient, dividend - quotient * bottom.significand);

    vi32 a_size = v_magnitude(a), b_size = v_magnitude(b);
    vi32 vanishes = (a_size == 0) | (b_size == (i32)INFINITY_BITS);
    vi32 explodes = (b_size == 0) | (a_size == (i32)INFINITY_BITS);
    bits = vanishes ? (vu32)(0) : explodes ? (vu32)(INFINITY_BITS) : bits;
    return v_select(v_is_nan(a) | v_is_nan(b) | (vanishes & explodes), V_NAN,
                    v_from_bits(bits | (v_sign(a) ^ v_sign(b))));
}

INLINE vreal refine_inverse_root(vreal y, vreal minus_half_x) {
    return v_fma(y, v_fma(v_mul(minus_half_x, y), y, V(0.5f)), y);
}

INLINE vreal v_sqrt(vreal x) {
    unpacked parts = v_unpack(x);
    vu32 doubled = v_unsigned(parts.exponent + 1) & 1U;
    vreal square = significand_value(parts.significand, doubled);
    vreal minus_half = v_mul(square, V(-0.5f));
    vreal inverse = v_from_bits(0x5f376000U - (v_bits(square) >> 1));
    inverse = refine_inverse_root(inverse, minus_half);
    inverse = refine_inverse_root(inverse, minus_half);
    inverse = refine_inverse_root(inverse, minus_half);

    vu32 radicand = parts.significand << doubled << 25;
    vu32 root = estimate_25_bits(square, inverse);
    root += correction(radicand - root * root, v_mul(inverse, V(0x1p-17f)));
    vu32 bits = round_by_remainder((parts.exponent + 127) >> 1, root, radicand - root * root);

    vreal result = v_select(v_bits(x) > INFINITY_BITS, V_NAN, v_from_bits(bits));
    return v_select((v_magnitude(x) == 0) | (v_bits(x) == INFINITY_BITS), x, result);
}

#endif

// An integer that orders floats: -0 below +0, NaN above everything. With `flip` all ones, the
// order of the numbers is reversed.
#define ORDER_NAN 0x7fffffff
#define ORDER_NONE (-0x7fffffff - 1)
INLINE vi32 v_order(vreal x, i32 flip) {
    vi32 bits = v_signed(v_bits(x));
    return v_is_nan(x) ? (vi32)(ORDER_NAN) : bits ^ ((bits >> 31) & 0x7fffffff) ^ flip;
}

INLINE vreal v_from_order(vi32 order, i32 flip) {
    vi32 key = order ^ flip;
    return v_canonical(v_from_bits(v_unsigned(key ^ ((key >> 31) & 0x7fffffff))));
}

INLINE vi32 v_larger(vi32 a, vi32 b) {
    return a > b ? a : b;
}
INLINE vi32 v_smaller(vi32 a, vi32 b) {
    return a < b ? a : b;
}

INLINE vreal v_extreme(vreal a, vreal b, i32 flip) {
    return v_from_order(v_larger(v_order(a, flip), v_order(b, flip)), flip);
}

// x with its magnitude capped at that of `limit`. NaN becomes the cap.
INLINE vreal v_capped(vreal x, vreal limit) {
    return v_from_bits(v_sign(x) | v_unsigned(v_smaller(v_magnitude(x), v_magnitude(limit))));
}

#endif
