// This header adds correctly rounded division and square root, and the ordering of floats, to the
// basic wrappers.
//
// Where the device's own are not trusted, both functions estimate 25 bits with floats. They then
// settle the last bit and the sticky bit from an exact integer remainder. The remainder is small,
// so its terms may wrap around.
#pragma once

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

// Returns significand * 2^-23, or twice that where `doubled` is 1. The result lies in [1, 4).
INLINE vreal significand_value(vu32 significand, vu32 doubled) {
    return v_from_bits(significand + (ONE_BITS - HIDDEN_BIT) + (doubled << 23));
}

// Returns a * b * 2^24 to within a few units, for a * b in [1, 2].
INLINE vu32 estimate_25_bits(vreal a, vreal b) {
    return (v_bits(v_fma(a, b, V(4.0f))) - 0x40800000U) << 3;
}

// Returns the integer nearest to remainder * 2^-8 * factor.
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
    unpacked numerator = v_unpack(a);
    unpacked denominator = v_unpack(b);
    vu32 doubled = (numerator.significand - denominator.significand) >> 31;
    vreal divisor = significand_value(denominator.significand, (vu32)(0));
    vreal inverse =
        v_fma(v_fma(divisor, V(0x1.4afd6ap-2f), V(-0x1.745d18p0f)), divisor, V(0x1.0f83e0p1f));
    inverse = v_fma(inverse, v_fma(v_negate(divisor), inverse, V(1.0f)), inverse);
    inverse = v_fma(inverse, v_fma(v_negate(divisor), inverse, V(1.0f)), inverse);

    vu32 dividend = numerator.significand << doubled << 24;
    vu32 quotient = estimate_25_bits(significand_value(numerator.significand, doubled), inverse);
    quotient +=
        correction(dividend - quotient * denominator.significand, v_mul(inverse, V(0x1p-15f)));
    vu32 bits =
        round_by_remainder(numerator.exponent - denominator.exponent + 127 - v_signed(doubled),
                           quotient, dividend - quotient * denominator.significand);

    vi32 a_magnitude = v_magnitude(a), b_magnitude = v_magnitude(b);
    vi32 is_zero = (a_magnitude == 0) | (b_magnitude == (i32)INFINITY_BITS);
    vi32 is_infinite = (b_magnitude == 0) | (a_magnitude == (i32)INFINITY_BITS);
    bits = is_zero ? (vu32)(0) : is_infinite ? (vu32)(INFINITY_BITS) : bits;
    return v_select(v_is_nan(a) | v_is_nan(b) | (is_zero & is_infinite), V_NAN,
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

// v_order maps floats to integer keys, with -0 below +0 and NaN above everything. If `flip` is all
// ones, the order of the numbers is reversed and NaN stays last.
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

// Returns the maximum, or the minimum if `flip` is all ones. NaN propagates.
INLINE vreal v_extreme(vreal a, vreal b, i32 flip) {
    return v_from_order(v_larger(v_order(a, flip), v_order(b, flip)), flip);
}

// Returns x with its magnitude capped at that of `limit`. NaN becomes the cap.
INLINE vreal v_capped(vreal x, vreal limit) {
    return v_from_bits(v_sign(x) | v_unsigned(v_smaller(v_magnitude(x), v_magnitude(limit))));
}
