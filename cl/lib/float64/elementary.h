// These are the elementary functions in float64. Every operation is part of the numerical contract,
// and docs/reference/numerics.md has the error bounds. They select and do not branch, so that they
// vectorise.
#pragma once

#include "constants.h"

// A double-double is the unevaluated sum high + low.
typedef struct {
    f64 high, low;
} double_double;

// This is Fast2Sum, which is exact where |a| >= |b| or a is zero.
INLINE double_double d_exact_sum(f64 a, f64 b) {
    const f64 high = d_add(a, b);
    const double_double sum = {high, d_sub(b, d_sub(high, a))};
    return sum;
}

INLINE double_double dd_product(double_double a, f64 b_high, f64 b_low) {
    const f64 high = d_mul(a.high, b_high), lost = d_fma(a.high, b_high, d_negate(high));
    const double_double product = {high, d_fma(a.high, b_low, d_fma(a.low, b_high, lost))};
    return product;
}

// exp(x) = (1 + r + rest) * 2^power.
typedef struct {
    f64 r, rest;
    i64 power;
} exp_parts64;

INLINE exp_parts64 d_exp_parts(f64 high, f64 low) {
    const f64 shifted = d_fma(high, LOG2_E, D_ROUNDER), minus_n = d_sub(D_ROUNDER, shifted);
    const f64 r = d_fma(minus_n, LN_2, high), tiny = d_fma(minus_n, LN_2_LOW, low);
    const f64 bend = d_mul(d_mul(r, r), POLYNOMIAL(EXP_CURVE, r));
    const exp_parts64 parts = {r, d_add(bend, d_fma(tiny, d_add(r, bend), tiny)),
                               d_rounded_int(shifted)};
    return parts;
}

// Returns exp(high + low) * 2^power. Only the last addition rounds much, so a result that is a
// float64 comes out exactly.
D_FUNCTION f64 d_scaled_exp(f64 high, f64 low, int power) {
    const exp_parts64 e =
        d_exp_parts(d_capped(high, D(1024.0f)), d_less(d_abs(high), D(1024.0f)) ? low : D(0.0f));
    const double_double line = d_exact_sum(D(1.0f), e.r);
    const f64 fraction = d_add(line.high, d_add(line.low, e.rest));
    // The scaling takes two steps, so that only the last can overflow or underflow.
    const i64 whole = d_is_nan(high) ? 0 : e.power + power,
              first = (i64)((u64)(whole + 4096) >> 1) - 2048;
    return d_mul(d_mul(fraction, d_power_of_two(first)), d_power_of_two(whole - first));
}

INLINE f64 d_exp(f64 x) {
    return d_scaled_exp(x, D(0.0f), 0);
}

// Returns 2 * (h * (r + rest) + (h - 1/2)) with h = 2^(power - 1), which cannot overflow early.
D_FUNCTION f64 d_expm1(f64 x) {
    const exp_parts64 e = d_exp_parts(d_capped(x, d_sign(x) ? D(50.0f) : D(710.0f)), D(0.0f));
    const f64 h = d_power_of_two(d_is_nan(x) ? 0 : e.power - 1);
    const f64 y = d_mul(d_fma(h, e.rest, d_fma(h, e.r, d_sub(h, D(0.5f)))), D(2.0f));
    return d_less(d_abs(x), D(0x1p-60f)) ? x : y;
}

// With x = 2^n * m and s = (m - 1) / (m + 1), log(m) = 2 s + 2/3 s^3 + a tail. Where the result is
// not finite, its low part is zero.
D_FUNCTION double_double dd_log(f64 x) {
    const bool is_subnormal = d_magnitude(x) < (i64)D_HIDDEN;
    const u64 bits = d_bits(d_mul(d_abs(x), is_subnormal ? D(0x1p64f) : D(1.0f))) & D_MAGNITUDE;
    const u64 field = (bits + (D_ONE_BITS + D_HIDDEN - d_bits(ROOT_2))) >> 52;
    const f64 m = d_from_bits(bits - ((field - 1023) << 52));
    const f64 n = d_from_int((i64)field - (is_subnormal ? 1087 : 1023));

    const f64 f = d_sub(m, D(1.0f)), inverse = d_div(D(1.0f), d_add(m, D(1.0f)));
    const f64 rough = d_mul(f, inverse), minus_rough = d_negate(rough);
    const double_double s = {rough,
                             d_mul(d_fma(minus_rough, f, d_fma(minus_rough, D(2.0f), f)), inverse)};
    const double_double square = dd_product(s, s.high, s.low);
    const double_double series = d_exact_sum(
        TWO_THIRDS, d_fma(POLYNOMIAL(LOG_TAIL, square.high), square.high, TWO_THIRDS_LOW));
    const double_double rest =
        dd_product(dd_product(square, s.high, s.low), series.high, series.low);

    const double_double whole = {n, D(0.0f)}, of_n = dd_product(whole, LN_2, LN_2_LOW);
    const double_double of_m = d_exact_sum(d_add(s.high, s.high), rest.high);
    const double_double all = d_exact_sum(of_n.high, of_m.high);
    const f64 low =
        d_add(d_add(d_fma(s.low, D(2.0f), rest.low), of_m.low), d_add(all.low, of_n.low));
    const double_double y = d_exact_sum(all.high, low);
    const double_double special = {d_is_zero(x) ? D_MINUS_INFINITY
                                   : d_sign(x)  ? D_NAN
                                                : x,
                                   D(0.0f)};
    return is_ordinary64(d_bits(x)) ? y : special;
}

INLINE f64 d_log(f64 x) {
    return dd_log(x).high;
}

// The factor turns a natural logarithm into that of another base, exactly at its powers.
INLINE f64 d_scaled_log(f64 x, f64 factor, f64 factor_low) {
    const double_double natural = dd_log(x), y = dd_product(natural, factor, factor_low);
    return d_is_finite(natural.high) ? d_add(y.high, y.low) : natural.high;
}

D_FUNCTION f64 d_log1p(f64 x) {
    const f64 whole = d_add(x, D(1.0f)), lost = d_div(d_sub(x, d_sub(whole, D(1.0f))), whole);
    const double_double y = dd_log(whole);
    return d_is_zero(x) ? x : d_add(y.high, d_is_finite(lost) ? d_add(y.low, lost) : D(0.0f));
}

// The special cases are those of C's pow.
D_FUNCTION f64 d_pow(f64 a, f64 b) {
    const double_double product = dd_product(dd_log(d_abs(a)), b, D(0.0f));
    const f64 size =
        d_magnitude(a) == (i64)D_ONE_BITS ? D(1.0f) : d_scaled_exp(product.high, product.low, 0);
    const bool is_odd = d_is_whole(b) & !d_is_whole(d_mul(b, D(0.5f))) & !d_less(d_abs(b), D(1.0f));
    const bool has_no_root = d_less(a, D(0.0f)) & d_is_finite(a) & !d_is_whole(b);
    const f64 y = (has_no_root | d_is_nan(b)) ? D_NAN : d_flipped(size, is_odd ? d_sign(a) : 0);
    return (d_is_zero(b) | (d_bits(a) == D_ONE_BITS)) ? D(1.0f) : y;
}

D_FUNCTION f64 d_logaddexp(f64 a, f64 b) {
    const f64 maximum = d_extreme(a, b, false), other = d_extreme(a, b, true);
    const f64 y = d_add(maximum, d_log1p(d_exp(d_sub(other, maximum))));
    return d_is_infinite(other) ? maximum : y;
}

INLINE f64 d_sigmoid(f64 x) {
    const f64 e = d_exp(d_negate(d_abs(x)));
    return d_div(d_sign(x) ? e : D(1.0f), d_add(e, D(1.0f)));
}

INLINE f64 d_tanh(f64 x) {
    const f64 e = d_expm1(d_mul(d_capped(d_abs(x), D(30.0f)), D(2.0f)));
    return d_flipped(d_div(e, d_add(e, D(2.0f))), d_sign(x));
}

INLINE f64 d_cosh(f64 x) {
    const f64 h = d_scaled_exp(d_abs(x), D(0.0f), -1);
    return d_add(h, d_div(D(0.25f), h));
}

// A large x is halved, as exp(x) would overflow before the result does.
INLINE f64 d_sinh(f64 x) {
    const bool is_large = d_less(D(128.0f), d_abs(x));
    const f64 e = d_expm1(d_mul(d_abs(x), is_large ? D(0.5f) : D(1.0f)));
    const f64 near = d_mul(d_add(e, d_div(e, d_add(e, D(1.0f)))), D(0.5f));
    return d_flipped(is_large ? d_mul(d_mul(e, D(0.5f)), e) : near, d_sign(x));
}

// Returns log(1 + t), but log(2 x) where x is so large that t would overflow.
INLINE f64 d_inverse_hyperbolic(f64 t, f64 x) {
    const bool is_large = d_less(D(0x1p100f), x);
    return d_add(d_log1p(is_large ? x : t), is_large ? LN_2 : D(0.0f));
}

INLINE f64 d_asinh(f64 x) {
    const f64 a = d_abs(x), square = d_mul(a, a);
    const f64 t = d_add(a, d_div(square, d_add(d_sqrt(d_add(square, D(1.0f))), D(1.0f))));
    return d_flipped(d_inverse_hyperbolic(t, a), d_sign(x));
}

INLINE f64 d_acosh(f64 x) {
    const f64 t = d_sub(x, D(1.0f));
    const f64 y = d_inverse_hyperbolic(d_add(t, d_sqrt(d_fma(t, t, d_add(t, t)))), x);
    return d_less(x, D(1.0f)) ? D_NAN : y;
}

INLINE f64 d_atanh(f64 x) {
    const f64 a = d_abs(x), y = d_log1p(d_div(d_add(a, a), d_sub(D(1.0f), a)));
    return d_flipped(d_mul(y, D(0.5f)), d_sign(x));
}

D_FUNCTION f64 d_hypot(f64 a, f64 b) {
    const i64 larger_magnitude = d_magnitude(a) > d_magnitude(b) ? d_magnitude(a) : d_magnitude(b);
    const i64 power = larger_magnitude >> 52 > 1423 ? 600 : larger_magnitude >> 52 < 623 ? -700 : 0;
    const f64 x = d_mul(a, d_power_of_two(-power)), y = d_mul(b, d_power_of_two(-power));
    const f64 length = d_mul(d_sqrt(d_fma(x, x, d_mul(y, y))), d_power_of_two(power));
    return (d_is_infinite(a) | d_is_infinite(b)) ? D_INFINITY : length;
}

// Returns the exact remainder of a division toward zero. An iteration takes 11 bits of quotient.
D_FUNCTION f64 d_fmod(f64 a, f64 b) {
    if (!d_is_finite(a) | d_is_nan(b) | d_is_zero(b))
        return D_NAN;
    if (d_magnitude(a) < d_magnitude(b))
        return a;
    const unpacked64 x = unpack64((u64)d_magnitude(a)), y = unpack64((u64)d_magnitude(b));
    u64 rest = x.significand;
    for (i32 gap = x.scale - y.scale; gap >= 0; gap -= 11) {
        rest <<= gap < 11 ? gap : 11;
        rest -= quotient_of(rest, y.significand) * y.significand;
    }
    return d_from_bits(d_sign(a) | (rest == 0 ? 0 : round64(rest, y.scale)));
}

// Returns what d_fmod does, for operands that are float32 values, and vectorises. Their quotient is
// below 2^277. Each step subtracts the nearest multiple of b * 2^power, which leaves no more digits
// than a float32 has, so it is exact however the quotient's estimate was rounded.
INLINE f64 d_fmod_of_float32(f64 a, f64 b) {
    enum { STEP_BITS = 48, STEPS = 6 };
    const f64 size = d_abs(b), inverse = d_div(D(1.0f), size);
    f64 rest = d_abs(a);
    D_UNROLL
    for (int power = (STEPS - 1) * STEP_BITS; power >= 0; power -= STEP_BITS) {
        const f64 shifted = d_fma(rest, d_mul(inverse, d_power_of_two(-power)), D_ROUNDER);
        rest = d_fma(d_sub(D_ROUNDER, shifted), d_mul(size, d_power_of_two(power)), rest);
    }
    rest = d_abs(d_less(rest, D(0.0f)) ? d_add(rest, size) : rest);
    return d_less(d_abs(a), size) ? a : d_flipped(rest, d_sign(a));
}

INLINE bool d_wraps_around(f64 rest, f64 b) {
    return !d_is_zero(rest) & (d_sign(rest) != d_sign(b));
}

// The next two functions round the quotient down, as Python's operators do. `rest` is the
// remainder of the division toward zero.
INLINE f64 d_floor_remainder(f64 rest, f64 b) {
    return d_wraps_around(rest, b) ? d_add(rest, b) : rest;
}

INLINE f64 d_floor_divide(f64 rest, f64 a, f64 b) {
    const f64 near = d_div(d_sub(a, rest), b), below = d_floor(near);
    const f64 whole = d_less(D(0.5f), d_sub(near, below)) ? d_add(below, D(1.0f)) : below;
    const f64 y = d_wraps_around(rest, b) ? d_sub(whole, D(1.0f)) : whole;
    return d_is_zero(b) ? d_div(a, b) : d_is_zero(y) ? d_from_bits(d_sign(a) ^ d_sign(b)) : y;
}
