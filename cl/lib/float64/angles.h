// These are the trigonometric functions and their inverses in float64. Every operation is part of
// the numerical contract.
#pragma once

#include "constants.h"

#define D_PI d_add(HALF_PI, HALF_PI)

// The argument is quadrant * pi / 2 + angle, modulo 2 pi.
typedef struct {
    u64 quadrant;
    f64 angle;
} reduced_angle64;

typedef struct {
    f64 sine, cosine;
} rotation;

INLINE u64 two_over_pi_window(i32 first) {
    const u128 words = {TWO_OVER_PI_WORDS[first >> 6], TWO_OVER_PI_WORDS[(first >> 6) + 1]};
    return window_128(words, first & 63);
}

// Multiplies the significand by the 192 digits of 2 / pi that matter at its exponent. That leaves
// the quadrant and 126 bits of fraction, of which no float64 cancels more than 62.
OUT_OF_LINE reduced_angle64 reduce_large_angle(f64 size) {
    const unpacked64 x = unpack64(d_bits(size));
    const i32 first = x.scale + 62;
    const u128 middle = product_128(x.significand, two_over_pi_window(first + 64));
    const u64 low = middle.low + product_128(x.significand, two_over_pi_window(first + 128)).high;
    const u64 high = x.significand * two_over_pi_window(first) + middle.high + (low < middle.low);
    // The fraction, from -1/2 to 1/2, is taken in three exact pieces.
    const f64 top = d_mul(d_from_int((i64)(high << 2) >> 24), D(0x1p-40f));
    const f64 next = d_from_int((i64)((high & 0x3fffff) * 0x400000 + (low >> 42)));
    const f64 last = d_from_int((i64)(low & 0x3ffffffffffUL));
    const f64 fraction = d_fma(last, D(0x1p-126f), d_fma(next, D(0x1p-84f), top));
    const reduced_angle64 reduced = {(high + (1UL << 61)) >> 62,
                                     d_fma(fraction, HALF_PI, d_mul(fraction, HALF_PI_LOW))};
    return reduced;
}

D_FUNCTION rotation rotation_of(u64 quadrant, f64 angle, u64 sign) {
    const f64 square = d_mul(angle, angle);
    const f64 sine = d_fma(d_mul(POLYNOMIAL(SIN_CURVE, square), square), angle, angle);
    const f64 cosine = d_fma(POLYNOMIAL(COS_CURVE, square), square, D(1.0f));
    const bool is_odd = quadrant & 1;
    const rotation y = {d_flipped(is_odd ? cosine : sine, ((quadrant & 2) << 62) ^ sign),
                        d_flipped(is_odd ? sine : cosine, ((quadrant + 1) & 2) << 62)};
    return y;
}

D_FUNCTION rotation d_sincos(f64 x) {
    const f64 size = d_abs(x), shifted = d_fma(size, TWO_OVER_PI, D_ROUNDER);
    const f64 minus_n = d_sub(D_ROUNDER, shifted), rough = d_fma(minus_n, HALF_PI, size);
    reduced_angle64 reduced = {d_bits(shifted),
                               d_fma(minus_n, HALF_PI_LOWEST, d_fma(minus_n, HALF_PI_LOW, rough))};
    if (d_less(D(0x1p30f), size) & d_is_finite(size))
        reduced = reduce_large_angle(size);
    return rotation_of(reduced.quadrant, reduced.angle, d_sign(x));
}

// Returns the sine and cosine of pi * x, which are exact at the multiples of pi / 2.
D_FUNCTION rotation d_sincospi(f64 x) {
    const f64 turns = d_mul(d_abs(x), D(0.5f));
    const f64 quarters = d_mul(d_sub(turns, d_truncate(turns)), D(4.0f));
    const f64 shifted = d_add(quarters, D_ROUNDER);
    const f64 rest = d_sub(quarters, d_sub(shifted, D_ROUNDER));
    return rotation_of(d_bits(shifted), d_mul(rest, HALF_PI), d_sign(x));
}

INLINE f64 d_tan(f64 x) {
    const rotation r = d_sincos(x);
    return d_div(r.sine, r.cosine);
}

INLINE f64 d_sinc(f64 x) {
    const f64 y = d_div(d_sincospi(x).sine, d_mul(x, D_PI));
    return d_less(d_abs(x), D(0x1p-40f)) ? D(1.0f) : y;
}

// The result is a multiple of pi / 4 plus the arc tangent of a ratio of at most tan(pi / 8).
D_FUNCTION f64 d_atan2(f64 y, f64 x) {
    const bool is_steep = d_magnitude(y) > d_magnitude(x),
               are_infinite = d_is_infinite(x) & d_is_infinite(y);
    const f64 longer = d_abs(is_steep ? y : x), shorter = d_abs(is_steep ? x : y);
    const f64 scale = d_less(D(0x1p100f), shorter) ? D(0.25f) : D(1.0f);
    const f64 run = (are_infinite | d_is_zero(longer)) ? D(1.0f) : d_mul(longer, scale);
    const f64 rise = are_infinite ? D(1.0f) : d_mul(shorter, scale);
    const bool is_diagonal = d_less(run, d_mul(rise, D(2.4142f)));
    const f64 t =
        d_div(is_diagonal ? d_sub(rise, run) : rise, is_diagonal ? d_add(rise, run) : run);
    const f64 square = d_mul(t, t),
              arc = d_fma(d_mul(POLYNOMIAL(ATAN_CURVE, square), square), t, t);
    const i64 in_quadrant = is_steep ? 2 - (i64)is_diagonal : (i64)is_diagonal;
    const f64 quarters = d_mul(d_from_int(d_sign(x) ? 4 - in_quadrant : in_quadrant), D(0.5f));
    const f64 rest = d_flipped(arc, d_sign(x) ^ (is_steep ? D_SIGN : 0));
    return d_flipped(d_fma(quarters, HALF_PI, d_fma(quarters, HALF_PI_LOW, rest)), d_sign(y));
}

// Returns sqrt(1 - x^2).
INLINE f64 d_other_leg(f64 x) {
    return d_sqrt(d_fma(d_negate(x), x, D(1.0f)));
}
