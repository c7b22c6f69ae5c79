// These are the elementary functions in float32. Every operation and constant is part of the
// numerical contract. The error bounds hold over all 2^32 inputs (docs/reference/numerics.md), and
// scripts/fit_coefficients.py shows where the polynomials come from.
#pragma once

#include "arithmetic.h"

INLINE vreal power_of_two(vi32 n) {
    return v_from_bits(v_unsigned(n + 127) << 23);
}

// exp(x) = fraction * 2^power, for |x| <= 128. The fraction is 1 + r + r^2 * curve, rounded.
typedef struct {
    vreal fraction, r, curve;
    vi32 power;
} scaled;

// Approximates (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2.
INLINE vreal exp_curve(vreal r) {
    vreal p = v_fma(V(0x1.6a4e68p-10f), r, V(0x1.12397cp-7f));
    p = v_fma(p, r, V(0x1.5558aep-5f));
    p = v_fma(p, r, V(0x1.555492p-3f));
    return v_fma(p, r, V(0x1.fffffcp-2f));
}

INLINE scaled exp_parts(vreal x) {
    vreal shifted = v_fma(x, V(0x1.715476p0f), V(ROUNDER));
    vreal n = v_sub(shifted, V(ROUNDER));
    vreal r = v_fma(n, V(-0x1.62e430p-1f), x); // This step is exact.
    r = v_fma(n, V(0x1.05c610p-29f), r);
    vreal p = exp_curve(r);
    scaled parts = {v_fma(v_fma(p, r, V(1.0f)), r, V(1.0f)), r, p, v_rounded_int(shifted)};
    return parts;
}

// Scales in two steps, so that only the last can round, overflow or underflow.
INLINE vreal times_power_of_two(vreal x, vi32 power) {
    vi32 half_power = power >> 1;
    return v_mul(v_mul(x, power_of_two(half_power)), power_of_two(power - half_power));
}

INLINE vreal exp_of_number(vreal x) {
    scaled parts = exp_parts(v_capped(x, V(128.0f)));
    return times_power_of_two(parts.fraction, parts.power);
}

// The error is at most 0.892 ULP, at -0x1.765026p+2.
INLINE vreal v_exp(vreal x) {
    return v_select(v_is_nan(x), V_NAN, exp_of_number(x));
}

// Returns log(x * 2^power) for a normal x above zero.
INLINE vreal log_of_normal(vu32 x_bits, vi32 power) {
    vi32 e = v_signed(x_bits - 0x3f2aaaabU) >> 23; // This leaves a factor in [2/3, 4/3).
    vreal f = v_sub(v_from_bits(x_bits - (v_unsigned(e) << 23)), V(1.0f));
    vreal p = v_fma(V(-0x1.07c878p-3f), f, V(0x1.1e678cp-3f));
    p = v_fma(p, f, V(-0x1.f332fep-4f));
    p = v_fma(p, f, V(0x1.1ed662p-3f));
    p = v_fma(p, f, V(-0x1.559c44p-3f));
    p = v_fma(p, f, V(0x1.99d044p-3f));
    p = v_fma(p, f, V(-0x1.fffefcp-3f));
    p = v_fma(p, f, V(0x1.555506p-2f));
    p = v_fma(p, f, V(-0.5f));
    return v_fma(v_from_int(e + power), V(0x1.62e430p-1f), v_fma(p, v_mul(f, f), f));
}

// The error is at most 0.934 ULP, at 0x1.4574e2p-1.
INLINE vreal v_log(vreal x) {
    unpacked parts = v_unpack(x);
    vreal y = log_of_normal(parts.significand + (ONE_BITS - HIDDEN_BIT), parts.exponent - 127);
    y = v_select(v_bits(x) == INFINITY_BITS, x, y);
    y = v_select(v_bits(x) > INFINITY_BITS, V_NAN, y);
    return v_select(v_magnitude(x) == 0, v_negate(V_INFINITY), y);
}

// The error is at most 1.363 ULP, at 0x1.429024p-1.
INLINE vreal v_tanh(vreal x) {
    vreal a = v_capped(v_abs(x), V(10.0f));
    vreal s = v_mul(a, a);
    vreal p = v_fma(V(-0x1.750ce2p-8f), s, V(0x1.51f8cep-6f));
    p = v_fma(p, s, V(-0x1.b835a4p-5f));
    p = v_fma(p, s, V(0x1.1106f6p-3f));
    p = v_fma(p, s, V(-0x1.555532p-2f));
    vreal near_zero = v_fma(v_mul(p, s), a, a);
    scaled e = exp_parts(v_add(a, a));
    vreal far = v_sub(V(1.0f), v_div(V(2.0f), v_fma(e.fraction, power_of_two(e.power), V(1.0f))));
    vreal y = v_select(v_magnitude(a) < v_magnitude(V(0.625f)), near_zero, far);
    return v_select(v_is_nan(x), V_NAN, v_from_bits(v_bits(y) | v_sign(x)));
}

// The error is at most 2.402 ULP, at -0x1.0a111ap+2.
INLINE vreal v_sigmoid(vreal x) {
    vreal e = exp_of_number(v_negate(v_abs(x)));
    vreal y = v_div(v_select(v_sign(x) != 0U, e, V(1.0f)), v_add(e, V(1.0f)));
    return v_select(v_is_nan(x), V_NAN, y);
}

// exp(x) - 1 = 2 * (h * (fraction - 1) + (h - 1/2)) with h = 2^(power - 1), which cannot overflow
// early. The error is at most 1.494 ULP, at 0x1.8c4394p-2.
INLINE vreal v_expm1(vreal x) {
    scaled e = exp_parts(v_capped(x, v_select(v_sign(x) != 0U, V(20.0f), V(89.0f))));
    vreal excess = v_fma(v_mul(e.curve, e.r), e.r, e.r), h = power_of_two(e.power - 1);
    vreal y = v_mul(v_fma(h, excess, v_sub(h, V(0.5f))), V(2.0f));
    return v_select(v_is_nan(x), V_NAN, v_select(v_magnitude(x) < v_magnitude(V(0x1p-30f)), x, y));
}

// The error is at most 1.073 ULP, at 0x1.1468ep+0.
INLINE vreal v_erf(vreal x) {
    vreal a = v_capped(v_abs(x), V(4.0f)), s = v_mul(a, a), t = v_sub(a, V(0.875f));
    vreal p = v_fma(V(-0x1.3c566ap-11f), s, V(0x1.47c52ap-8f));
    p = v_fma(p, s, V(-0x1.b6a216p-6f));
    p = v_fma(p, s, V(0x1.ce1beep-4f));
    p = v_fma(p, s, V(-0x1.8126eep-2f));
    p = v_fma(p, s, V(0x1.06eba6p-3f));
    vreal q = v_fma(V(0x1.1a4eb2p-12f), t, V(-0x1.2d6c00p-9f));
    q = v_fma(q, t, V(0x1.7aa332p-7f));
    q = v_fma(q, t, V(-0x1.8164dap-5f));
    q = v_fma(q, t, V(-0x1.a72b66p-1f));
    q = v_fma(q, t, V(-0x1.37118cp+1f));
    scaled rest = exp_parts(v_fma(q, t, V(-0x1.88672ep+0f)));
    vreal far = v_fma(v_negate(rest.fraction), power_of_two(rest.power), V(1.0f));
    vreal y = v_select(v_magnitude(a) < v_magnitude(V(0.875f)), v_fma(p, a, a), far);
    return v_select(v_is_nan(x), V_NAN, v_from_bits(v_bits(y) | v_sign(x)));
}
