// These are the sine and cosine of any float32. Every operation is part of the numerical contract.
#pragma once

#include "arithmetic.h"

// Returns word k, from 0 to 7, of the binary digits of 2 / pi, after a first word of zeros.
INLINE vu32 two_over_pi_word(vi32 k) {
    vu32 word = k == 1 ? (vu32)(0xa2f9836eU) : (vu32)(0);
    word = k == 2 ? (vu32)(0x4e441529U) : word;
    word = k == 3 ? (vu32)(0xfc2757d1U) : word;
    word = k == 4 ? (vu32)(0xf534ddc0U) : word;
    word = k == 5 ? (vu32)(0xdb629599U) : word;
    word = k == 6 ? (vu32)(0x3c439041U) : word;
    return k == 7 ? (vu32)(0xfe5163abU) : word;
}

INLINE vu32 two_over_pi_bits(vi32 first) {
    vu32 shift = v_unsigned(first) & 31U;
    return (two_over_pi_word(first >> 5) << shift) |
           (two_over_pi_word((first >> 5) + 1) >> 1 >> (31U - shift));
}

// |x| = quadrant * pi / 2 + angle, modulo 2 pi.
typedef struct {
    vu32 quadrant;
    vreal angle;
} reduced_angle;

// Multiplies the significand by the 96 digits of 2 / pi that matter at its exponent. That leaves
// the quadrant and 62 bits of fraction, of which no float cancels more than 30.
INLINE reduced_angle reduce_angle(vreal x) {
    vi32 first = (v_magnitude(x) >> 23) - 120;
    vu32 significand = (v_bits(x) & FRACTION_BITS) | HIDDEN_BIT,
         middle = two_over_pi_bits(first + 32);
    vu32 carried = v_wide_product(significand, two_over_pi_bits(first + 64)).high,
         low = significand * middle + carried;
    vu32 high = significand * two_over_pi_bits(first) + v_wide_product(significand, middle).high +
                (low < carried ? (vu32)(1) : (vu32)(0));

    // The fraction, from -1/2 to 1/2, is taken in three exact pieces.
    vi32 lead = ((v_signed(high << 2) >> 9) + 1) >> 1;
    vi32 next = (v_signed(high << 24) >> 10) + v_signed(low >> 18);
    vreal head = v_mul(v_from_int(lead), V(0x1p-22f));
    vreal tail = v_fma(v_from_int(v_signed((low << 2) & 0xfffffU)), V(0x1p-64f),
                       v_mul(v_from_int(next), V(0x1p-44f)));
    vreal angle = v_fma(head, V(0x1.921fb6p0f),
                        v_fma(head, V(-0x1.777a5cp-25f), v_mul(tail, V(0x1.921fb6p0f))));

    vi32 is_small = v_magnitude(x) < v_magnitude(V(0.785f));
    reduced_angle reduced = {is_small ? (vu32)(0) : (high + 0x20000000U) >> 30,
                             v_select(is_small, v_abs(x), angle)};
    return reduced;
}

// Returns sin(|x| + quadrants * pi / 2).
INLINE vreal shifted_sine(vreal x, u32 quadrants) {
    reduced_angle reduced = reduce_angle(x);
    vreal r = reduced.angle, s = v_mul(r, r);
    vreal sine = v_fma(v_fma(V(-0x1.9952ecp-13f), s, V(0x1.110776p-7f)), s, V(-0x1.555546p-3f));
    sine = v_fma(v_mul(sine, s), r, r);
    vreal cosine = v_fma(v_fma(V(0x1.99e8fap-16f), s, V(-0x1.6c0c2ap-10f)), s, V(0x1.55554ap-5f));
    cosine = v_fma(v_fma(cosine, s, V(-0.5f)), s, V(1.0f));
    vu32 quadrant = reduced.quadrant + quadrants;
    return v_from_bits(v_bits(v_select((quadrant & 1U) != 0U, cosine, sine)) ^
                       (quadrant >> 1 << 31));
}

// The error is at most 1.536 ULP, at 0x1.e202ccp+21.
INLINE vreal v_sin(vreal x) {
    return v_select(v_magnitude(x) >= (i32)INFINITY_BITS, V_NAN,
                    v_from_bits(v_bits(shifted_sine(x, 0)) ^ v_sign(x)));
}

// The error is at most 1.602 ULP, at 0x1.ae5e26p+98.
INLINE vreal v_cos(vreal x) {
    return v_select(v_magnitude(x) >= (i32)INFINITY_BITS, V_NAN, shifted_sine(x, 1));
}
