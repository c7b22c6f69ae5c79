// These are the error functions and the modified Bessel functions in float64. Every operation is
// part of the numerical contract.
#pragma once

#include "elementary.h"

// Returns exp(x^2) * erfc(x), for x that is not negative.
D_FUNCTION f64 erfcx_of_abs(f64 x) {
    const f64 capped = d_capped(x, D(0x1p60f));
    const f64 t = d_div(d_sub(capped, D(4.0f)), d_add(capped, D(4.0f)));
    return d_div(d_mul(POLYNOMIAL(ERFCX_SCALED, t), D(0.5f)), d_add(x, D(0.5f)));
}

// Returns exp(x^2), or with a sign bit exp(-x^2), without the rounding of the square.
INLINE f64 exp_of_square(f64 x, u64 sign) {
    const f64 square = d_mul(x, x), lost = d_fma(x, x, d_negate(square));
    return d_scaled_exp(d_flipped(square, sign), d_flipped(lost, sign), 0);
}

D_FUNCTION f64 d_erfc(f64 x) {
    const f64 tail = d_mul(erfcx_of_abs(d_abs(x)), exp_of_square(x, D_SIGN));
    return d_is_zero(x) ? D(1.0f) : d_sign(x) ? d_sub(D(2.0f), tail) : tail;
}

INLINE f64 d_erf(f64 x) {
    const f64 near = d_mul(POLYNOMIAL(ERF_RATIO, d_mul(x, x)), x);
    const f64 far = d_flipped(d_sub(D(1.0f), d_erfc(d_abs(x))), d_sign(x));
    return d_less(d_abs(x), D(1.0f)) ? near : far;
}

INLINE f64 d_erfcx(f64 x) {
    const f64 tail = erfcx_of_abs(d_abs(x));
    return d_sign(x) ? d_fma(exp_of_square(x, 0), D(2.0f), d_negate(tail)) : tail;
}

INLINE f64 d_log_ndtr(f64 x) {
    const f64 z = d_div(x, ROOT_2);
    if (!d_sign(x))
        return d_log1p(d_mul(d_erfc(z), D(-0.5f)));
    return d_fma(d_mul(x, D(-0.5f)), x, d_log(d_mul(erfcx_of_abs(d_abs(z)), D(0.5f))));
}

// Returns erfinv(y), given y and rest = 1 - y^2.
D_FUNCTION f64 erfinv_with_rest(f64 y, f64 rest) {
    const f64 w = d_negate(d_log(rest));
    if (d_less(w, D(6.25f)))
        return d_mul(POLYNOMIAL(ERFINV_CENTRE, d_sub(w, D(3.125f))), y);
    const f64 t = d_div(d_sub(d_log(w), D(4.25f)), D(2.5f));
    return d_mul(d_is_zero(rest) ? w : d_mul(POLYNOMIAL(ERFINV_TAIL, t), d_sqrt(w)), y);
}

INLINE f64 d_erfinv(f64 y) {
    return erfinv_with_rest(y, d_fma(d_negate(y), y, D(1.0f)));
}

// This is the inverse of the normal distribution function.
INLINE f64 d_ndtri(f64 p) {
    const f64 rest = d_mul(d_mul(p, D(4.0f)), d_sub(D(1.0f), p));
    return d_mul(erfinv_with_rest(d_fma(p, D(2.0f), D(-1.0f)), rest), ROOT_2);
}

// Returns exp(-|x|) * I1(x) if `is_order_1`, and otherwise exp(-|x|) * I0(x).
D_FUNCTION f64 d_scaled_bessel(f64 x, bool is_order_1) {
    const f64 a = d_abs(x), near = d_fma(a, D(0.25f), D(-1.0f));
    const f64 far = d_sub(d_div(D(16.0f), a), D(1.0f));
    if (d_less(a, D(8.0f)))
        return is_order_1     ? d_mul(POLYNOMIAL(I1_NEAR, near), x)
               : d_is_zero(x) ? D(1.0f)
                              : POLYNOMIAL(I0_NEAR, near);
    return d_div(is_order_1 ? d_flipped(POLYNOMIAL(I1_FAR, far), d_sign(x))
                            : POLYNOMIAL(I0_FAR, far),
                 d_sqrt(a));
}

INLINE f64 d_bessel(f64 x, bool is_order_1) {
    const f64 capped = d_capped(x, D(1000.0f));
    return d_mul(d_exp(d_abs(capped)), d_scaled_bessel(capped, is_order_1));
}
