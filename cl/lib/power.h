// pow is exp(b * log|a|), with the logarithm and the product in double-float arithmetic. Every
// operation here is part of the numerical contract.
#pragma once

#include "elementary.h"

// A double-float is the unevaluated sum high + low.
typedef struct {
    vreal high, low;
} double_float;

// This is Fast2Sum, which is exact where a is zero or has at least the exponent of b.
INLINE double_float exact_sum(vreal a, vreal b) {
    vreal high = v_add(a, b);
    double_float sum = {high, v_add(v_sub(a, high), b)};
    return sum;
}

INLINE double_float double_float_product(double_float a, double_float b) {
    vreal high = v_mul(a.high, b.high);
    double_float product = {
        high, v_fma(a.high, b.low, v_fma(a.low, b.high, v_fma(a.high, b.high, v_negate(high))))};
    return product;
}

// x must be finite and not zero. With |x| = 2^e m and s = (m - 1) / (m + 1), the logarithm of m is
// 2 s + 2/3 s^3 + 2/5 s^5 + ...
INLINE double_float double_float_log(vreal x) {
    unpacked parts = v_unpack(x);
    vi32 halved = v_signed(0x00b504f3U - parts.significand) >> 31; // It is -1 above sqrt(2).
    vreal m = v_from_bits(parts.significand + (ONE_BITS - HIDDEN_BIT) + (v_unsigned(halved) << 23));
    vreal e = v_from_int(parts.exponent - 127 - halved), f = v_sub(m, V(1.0f));
    double_float d = exact_sum(V(1.0f), m), s;
    vreal inverse = v_div(V(1.0f), d.high);
    s.high = v_mul(f, inverse);
    s.low = v_mul(v_fma(v_negate(s.high), d.low, v_fma(v_negate(s.high), d.high, f)), inverse);

    double_float square = double_float_product(s, s), series;
    vreal p = v_fma(V(0x1.3b13b2p-3f), square.high, V(0x1.745d18p-3f));
    p = v_fma(p, square.high, V(0x1.c71c72p-3f));
    p = v_fma(p, square.high, V(0x1.24924ap-2f));
    p = v_fma(p, square.high, V(0x1.99999ap-2f));
    series = exact_sum(V(0x1.555556p-1f), v_fma(p, square.high, V(-0x1.555556p-26f)));
    double_float rest = double_float_product(double_float_product(square, s), series);

    double_float of_m = exact_sum(v_add(s.high, s.high), rest.high);
    double_float all = exact_sum(v_mul(e, V(0x1.62e4p-1f)), of_m.high);
    vreal low = v_add(v_add(v_fma(s.low, V(2.0f), rest.low), of_m.low), all.low);
    return exact_sum(all.high, v_fma(e, V(0x1.7f7d1cp-20f), low));
}

// The last addition is the only large rounding, so a result that is a float comes out exactly.
INLINE vreal exp_of_double_float(double_float x) {
    vreal high = v_capped(x.high, V(128.0f));
    vreal low = v_select(v_magnitude(x.high) < v_magnitude(V(128.0f)), x.low, V(0.0f));
    vreal shifted = v_fma(high, V(0x1.715476p0f), V(ROUNDER)), n = v_sub(shifted, V(ROUNDER));
    vreal r = v_fma(n, V(-0x1.62e430p-1f), high), square = v_mul(r, r), curve = exp_curve(r);
    double_float line = exact_sum(V(1.0f), r);
    vreal tail =
        v_fma(v_fma(n, V(0x1.05c610p-29f), low), v_fma(square, curve, line.high), line.low);
    return times_power_of_two(v_add(line.high, v_fma(square, curve, tail)), v_rounded_int(shifted));
}

INLINE vreal v_pow(vreal a, vreal b) {
    vi32 a_magnitude = v_magnitude(a), b_magnitude = v_magnitude(b);
    double_float exponent = {b, V(0.0f)}, logarithm = double_float_log(a);
    double_float product = double_float_product(exponent, logarithm);
    // These cases end at zero or infinity, by the sign of the product alone.
    vi32 extreme = (a_magnitude == 0) | (a_magnitude == (i32)INFINITY_BITS) |
                   (b_magnitude == (i32)INFINITY_BITS);
    vu32 falls = v_sign(b) ^ (v_unsigned(a_magnitude - (i32)ONE_BITS) & SIGN_BIT);
    product.high = v_select(extreme, v_from_bits(falls | INFINITY_BITS), product.high);
    vreal y = v_select(a_magnitude == (i32)ONE_BITS, V(1.0f), exp_of_double_float(product));

    // `fraction` counts the bits of b below the binary point.
    vu32 fraction =
        v_unsigned(v_larger(v_smaller(150 - (b_magnitude >> 23), (vi32)(24)), (vi32)(0)));
    vu32 significand = (v_bits(b) & FRACTION_BITS) | HIDDEN_BIT, units = significand >> fraction;
    vi32 whole = (units << fraction) == significand;
    vu32 odd = (whole & (b_magnitude < v_magnitude(V(0x1p24f)))) ? units << 31 : (vu32)(0);
    y = v_from_bits(v_bits(y) | (odd & v_sign(a)));
    vi32 no_root = (v_sign(a) != 0U) & (whole == 0) & (extreme == 0);
    y = v_select(v_is_nan(a) | v_is_nan(b) | no_root, V_NAN, y);
    return v_select((b_magnitude == 0) | (v_bits(a) == ONE_BITS), V(1.0f), y);
}
