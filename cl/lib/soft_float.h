// This is IEEE 754 binary32 in software, on bit patterns. It has no loops, because llvmpipe counts
// every iteration of every loop against one limit.
#pragma once

#include "types.h"

// Rounds significand * 2^(exponent - 152) to nearest even, and returns the magnitude's bits.
// The significand has 26 bits: 24, a guard bit and a sticky bit.
INLINE vu32 round_and_pack(vi32 exponent, vu32 significand) {
    vi32 deficit = exponent < 1 ? 1 - exponent : (vi32)(0);
    vu32 shift = v_unsigned(deficit > 27 ? (vi32)(27) : deficit);
    vu32 kept = significand >> shift;
    kept |= (kept << shift) != significand ? (vu32)(1) : (vu32)(0);
    vu32 bits =
        (v_unsigned(exponent + deficit - 1) << 23) + ((kept + 1U + ((kept >> 2) & 1U)) >> 2);
    return exponent > 254 ? (vu32)(INFINITY_BITS) : bits;
}

#if SB_KIND == KIND_SOFT

// Returns the bits of x * 2^scale, for x above zero.
INLINE u32 soft_round(u64 x, i32 scale) {
    i32 zeros = leading_zeros(x);
    x <<= zeros;
    return round_and_pack(scale - zeros + 190, (u32)(x >> 38) | (u32)((x << 26) != 0));
}

INLINE u32 soft_from_integer(u32 sign, u64 magnitude) {
    return magnitude == 0 ? 0 : sign | soft_round(magnitude, 0);
}

// A finite magnitude is soft_significand * 2^soft_scale.
INLINE u64 soft_significand(u32 magnitude) {
    return magnitude < HIDDEN_BIT ? magnitude : (magnitude & FRACTION_BITS) | HIDDEN_BIT;
}

INLINE i32 soft_scale(u32 magnitude) {
    return magnitude < HIDDEN_BIT ? -149 : (i32)(magnitude >> 23) - 150;
}

// Returns a * b + c where a or b is zero, or an operand is infinite or NaN.
INLINE u32 soft_fma_special(u32 a_magnitude, u32 b_magnitude, u32 product_sign, u32 c) {
    u32 c_magnitude = c & MAGNITUDE_BITS;
    if (a_magnitude > INFINITY_BITS || b_magnitude > INFINITY_BITS || c_magnitude > INFINITY_BITS)
        return NAN_BITS;
    if (a_magnitude == INFINITY_BITS || b_magnitude == INFINITY_BITS) {
        u32 product = product_sign | INFINITY_BITS;
        return a_magnitude == 0 || b_magnitude == 0 || c == (product ^ SIGN_BIT) ? NAN_BITS
                                                                                 : product;
    }
    return c_magnitude == 0 ? c & product_sign : c;
}

OUT_OF_LINE u32 soft_fma(u32 a, u32 b, u32 c) {
    u32 a_magnitude = a & MAGNITUDE_BITS;
    u32 b_magnitude = b & MAGNITUDE_BITS;
    u32 c_magnitude = c & MAGNITUDE_BITS;
    u32 product_sign = (a ^ b) & SIGN_BIT;
    if (a_magnitude - 1 >= INFINITY_BITS - 1 || b_magnitude - 1 >= INFINITY_BITS - 1 ||
        c_magnitude >= INFINITY_BITS)
        return soft_fma_special(a_magnitude, b_magnitude, product_sign, c);

    // Both terms get their leading bit at 61, which leaves room for a carry and 14 or more zeros
    // below.
    u64 product = soft_significand(a_magnitude) * soft_significand(b_magnitude);
    i32 product_shift = leading_zeros(product) - 2;
    i32 product_scale = soft_scale(a_magnitude) + soft_scale(b_magnitude) - product_shift;
    product <<= product_shift;
    u64 addend = soft_significand(c_magnitude);
    i32 addend_shift = leading_zeros(addend | 1) - 2;
    i32 addend_scale = c_magnitude == 0 ? product_scale : soft_scale(c_magnitude) - addend_shift;
    addend <<= addend_shift;

    i32 gap = product_scale - addend_scale;
    bool product_leads = (gap > 0) | ((gap == 0) & (product > addend));
    u64 large = product_leads ? product : addend;
    u64 small = product_leads ? addend : product;
    gap = gap < 0 ? -gap : gap;
    gap = gap > 63 ? 63 : gap;
    u64 aligned = small >> gap;
    aligned |= (u64)((aligned << gap) != small);
    u64 total = product_sign == (c & SIGN_BIT) ? large + aligned : large - aligned;
    if (total == 0)
        return 0;
    return (product_leads ? product_sign : c & SIGN_BIT) |
           soft_round(total, product_leads ? product_scale : addend_scale);
}

#endif
