// These are the gamma function and its relatives in float64. Every operation is part of the
// numerical contract.
#pragma once

#include "angles.h"
#include "special.h"

#define LARGE_SHAPE D(10000.0f) // Past it, MOST_TERMS would not reach full precision.

INLINE bool is_pole(f64 x) {
    return !d_less(D(0.0f), x) & d_is_whole(x);
}

#define STIRLING_FROM 8

// From 8 on this uses Stirling's series. Below, gamma(x + 1) = x gamma(x) leads into [1.5, 2.5].
// The two share one logarithm and the loop has a fixed length, so that the function vectorises.
D_FUNCTION f64 lgamma_of_abs(f64 x) {
    const bool is_small = d_less(x, d_from_int(STIRLING_FROM));
    const f64 shifted = d_add(x, D_ROUNDER), t = d_sub(x, d_sub(shifted, D_ROUNDER));
    const i32 n = is_small ? (i32)d_rounded_int(shifted) : 1;
    f64 factors = n == 0 ? d_fma(x, x, x) : n == 1 ? x : D(1.0f);
    D_UNROLL
    for (i32 k = 2; k < STIRLING_FROM; k++)
        factors = k < n ? d_mul(factors, d_add(t, d_from_int(k))) : factors;
    const f64 of_factors = d_log(factors);
    if (is_small)
        return d_fma(POLYNOMIAL(LGAMMA_RATIO, t), t,
                     n < 2 ? d_sub(D(0.0f), of_factors) : of_factors);
    const f64 z = d_div(D(1.0f), x);
    const f64 rest =
        d_fma(POLYNOMIAL(STIRLING_REST, d_mul(z, z)), z, d_sub(LOG_ROOT_2_PI, D(0.5f)));
    return d_fma(d_sub(x, D(0.5f)), d_sub(of_factors, D(1.0f)), rest);
}

INLINE f64 d_lgamma(f64 x) {
    const f64 y = lgamma_of_abs(d_abs(x));
    if (!d_less(x, D(-0x1p-60f)))
        return y;
    const f64 reflected = d_log(d_div(D_PI, d_abs(d_mul(x, d_sincospi(x).sine))));
    return d_is_whole(x) ? D_INFINITY : d_sub(reflected, y);
}

D_FUNCTION f64 d_digamma(f64 x) {
    if (is_pole(x))
        return d_is_zero(x) ? d_flipped(D_MINUS_INFINITY, d_sign(x)) : D_NAN;
    f64 total = D(0.0f);
    if (d_less(x, D(0.0f))) {
        const rotation r = d_sincospi(x);
        total = d_mul(d_div(r.cosine, r.sine), D_PI);
        x = d_sub(D(1.0f), x);
    }
    IN_ORDER
    while (d_less(x, D(8.0f))) {
        total = d_add(total, d_div(D(1.0f), x));
        x = d_add(x, D(1.0f));
    }
    const f64 z = d_div(D(1.0f), x), square = d_mul(z, z);
    const f64 rest = d_fma(POLYNOMIAL(DIGAMMA_REST, square), square, d_mul(z, D(-0.5f)));
    return d_add(d_sub(d_log(x), total), rest);
}

// Sums (q + k)^-s over k for q above zero, by nine terms and the Euler-Maclaurin formula.
OUT_OF_LINE f64 zeta_of_positive(f64 s, f64 q) {
    f64 total = D(0.0f), term = D(0.0f), x = q;
    IN_ORDER
    NO_UNROLL
    for (int k = 0; k < 10; k++) {
        total = d_add(total, term);
        x = d_add(q, d_from_int(k));
        term = d_pow(x, d_negate(s));
    }
    if (d_is_zero(term))
        return total;
    f64 tail = d_add(d_div(x, d_sub(s, D(1.0f))), D(0.5f)), factor = d_div(s, x);
    IN_ORDER
    NO_UNROLL
    for (int k = 0; k < (int)(sizeof BERNOULLI_RATIOS / sizeof(u64)); k++) {
        tail = d_fma(factor, d_from_bits(BERNOULLI_RATIOS[k]), tail);
        const f64 next = d_add(s, d_from_int(2 * k + 1));
        factor = d_mul(factor, d_div(d_fma(next, next, next), d_mul(x, x)));
    }
    return d_fma(tail, term, total);
}

// This is the Hurwitz zeta function. A negative q needs a whole s, and its negative terms are the
// difference of two sums.
OUT_OF_LINE f64 d_zeta(f64 s, f64 q) {
    if (!d_less(D(1.0f), s) | d_is_nan(q))
        return d_bits(s) == D_ONE_BITS ? D_INFINITY : D_NAN;
    if (d_less(D(0.0f), q))
        return zeta_of_positive(s, q);
    if (d_is_whole(q) | !d_is_whole(s))
        return d_is_whole(q) ? D_INFINITY : D_NAN;
    const f64 gap = d_sub(d_truncate(q), q);
    const f64 negative = d_sub(zeta_of_positive(s, gap), zeta_of_positive(s, d_sub(D(1.0f), q)));
    return d_add(zeta_of_positive(s, d_sub(D(1.0f), gap)),
                 d_flipped(negative, d_is_whole(d_mul(s, D(0.5f))) ? 0 : D_SIGN));
}

// Returns the nth derivative of digamma, for an integer n.
INLINE f64 d_polygamma(f64 n, f64 x) {
    if (d_is_zero(n))
        return d_digamma(x);
    const f64 s = d_add(n, D(1.0f)),
              factorial = d_floor(d_add(d_exp(lgamma_of_abs(d_abs(s))), D(0.5f)));
    const f64 y =
        d_flipped(d_mul(factorial, d_zeta(s, x)), d_is_whole(d_mul(n, D(0.5f))) ? D_SIGN : 0);
    return d_is_whole(n) ? y : D_NAN;
}

INLINE bool has_converged(f64 change, f64 total) {
    return !d_less(d_mul(d_abs(total), D(0x1p-52f)), d_abs(change));
}

// Lentz's algorithm evaluates 1 / (b0 + a1 / (b1 + a2 / (b2 + ...))) from the front.
typedef struct {
    f64 value, ahead, behind;
    bool is_done;
} continued_fraction;

INLINE continued_fraction first_level(f64 b) {
    const continued_fraction f = {d_div(D(1.0f), b), b, D(0.0f), false};
    return f;
}

INLINE continued_fraction next_level(continued_fraction f, f64 a, f64 b) {
    f.behind = d_div(D(1.0f), d_fma(a, f.behind, b));
    f.ahead = d_add(b, d_div(a, f.ahead));
    const f64 ratio = d_mul(f.ahead, f.behind);
    f.value = d_div(f.value, ratio);
    f.is_done = has_converged(d_sub(ratio, D(1.0f)), D(1.0f));
    return f;
}

// Returns the mass of a gamma distribution below x, or above it, over x times its density there.
OUT_OF_LINE f64 gamma_tail_ratio(f64 a, f64 x, bool is_above) {
    if (is_above) {
        const f64 first = d_add(d_sub(x, a), D(1.0f));
        continued_fraction f = first_level(first);
        IN_ORDER
        for (int k = 1; k < MOST_TERMS && !f.is_done; k++) {
            const f64 n = d_from_int(k);
            f = next_level(f, d_mul(n, d_sub(a, n)), d_fma(n, D(2.0f), first));
        }
        return f.value;
    }
    f64 term = d_div(D(1.0f), a), total = term;
    IN_ORDER
    for (int k = 1; k < MOST_TERMS && !has_converged(term, total); k++) {
        term = d_mul(term, d_div(x, d_add(a, d_from_int(k))));
        total = d_add(total, term);
    }
    return total;
}

// Returns the mass beyond x, on its side of a large a, by two terms of Temme's expansion.
INLINE f64 large_gamma_tail(f64 a, f64 x) {
    const f64 excess = d_div(d_sub(x, a), a), loss = d_abs(d_sub(excess, d_log1p(excess)));
    const f64 eta = d_flipped(d_sqrt(d_add(loss, loss)), d_sign(excess));
    const f64 bend = d_less(d_abs(excess), D(0x1p-11f))
                         ? d_div(d_sub(excess, D(4.0f)), D(12.0f))
                         : d_sub(d_div(D(1.0f), excess), d_div(D(1.0f), eta));
    const f64 exponent = d_mul(a, loss);
    const f64 density = d_div(d_exp(d_negate(d_add(exponent, LOG_ROOT_2_PI))), d_sqrt(a));
    return d_fma(d_erfc(d_sqrt(exponent)), D(0.5f),
                 d_flipped(d_mul(bend, density), d_sign(excess)));
}

// The regularised incomplete gamma function is the mass below x, or with `upper` that above it.
OUT_OF_LINE f64 d_incomplete_gamma(f64 a, f64 x, bool upper) {
    const bool is_above = d_less(d_less(a, LARGE_SHAPE) ? d_add(a, D(1.0f)) : a, x);
    const bool is_full = d_is_zero(a) | d_is_infinite(x),
               is_empty = d_is_zero(x) | d_is_infinite(a);
    if (d_is_nan(a) | d_is_nan(x) | d_less(a, D(0.0f)) | d_less(x, D(0.0f)))
        return D_NAN;
    if (is_full | is_empty)
        return d_magnitude(a) == d_magnitude(x) ? D_NAN : is_full == upper ? D(0.0f) : D(1.0f);
    if (!d_less(a, LARGE_SHAPE)) {
        const f64 tail = large_gamma_tail(a, x);
        return d_less(x, a) != upper ? tail : d_sub(D(1.0f), tail);
    }
    const f64 scale = d_exp(d_sub(d_fma(a, d_log(x), d_negate(x)), lgamma_of_abs(a)));
    const f64 tail = d_mul(scale, gamma_tail_ratio(a, x, is_above));
    return is_above == upper ? tail : d_sub(D(1.0f), tail);
}

// A tail is a density times a ratio, whose slope comes from the ratio at a - step and a + step.
INLINE f64 quantile_slope(f64 x, f64 log_slope, f64 before, f64 after, f64 step, bool is_above) {
    const f64 twice = d_fma(d_add(before, after), log_slope, d_div(d_sub(after, before), step));
    return d_mul(d_mul(twice, x), is_above ? D(0.5f) : D(-0.5f));
}

INLINE f64 step_around(f64 a) {
    return d_mul(d_less(a, D(1.0f)) ? a : d_sqrt(a), D(0x1p-16f));
}

// Returns dx/da for a sample x of a gamma distribution with the shape a, at a fixed quantile.
INLINE f64 d_gamma_sample_slope(f64 a, f64 x) {
    if (!d_less(a, LARGE_SHAPE)) {
        const f64 excess = d_div(d_sub(x, a), a);
        const f64 ratio = d_is_zero(excess) ? D(1.0f) : d_div(d_log1p(excess), excess);
        return d_mul(d_mul(ratio, d_div(x, a)), d_add(d_div(D(1.0f), d_mul(a, D(6.0f))), D(1.0f)));
    }
    const bool is_above = d_less(d_add(a, D(1.0f)), x);
    const f64 step = step_around(a);
    return quantile_slope(x, d_sub(d_log(x), d_digamma(a)),
                          gamma_tail_ratio(d_sub(a, step), x, is_above),
                          gamma_tail_ratio(d_add(a, step), x, is_above), step, is_above);
}

// Returns the mass of a beta distribution below x, over x (1 - x) times its density there.
OUT_OF_LINE f64 beta_tail_ratio(f64 a, f64 b, f64 x) {
    continued_fraction f = first_level(D(1.0f));
    bool was_done = false;
    IN_ORDER
    for (int k = 1; k < MOST_TERMS && !(was_done && f.is_done); k++) {
        const f64 m = d_from_int(k >> 1), end = d_add(a, d_from_int(k));
        const f64 numerator =
            k & 1 ? d_mul(d_negate(d_add(a, m)), d_add(d_add(a, b), m)) : d_mul(m, d_sub(b, m));
        was_done = f.is_done;
        f = next_level(f, d_div(d_mul(numerator, x), d_mul(d_add(a, d_from_int(k - 1)), end)),
                       D(1.0f));
    }
    return d_div(f.value, a);
}

// Returns dx/da / (1 - x) for a sample x of a beta distribution with the shapes a and total - a.
INLINE f64 d_beta_sample_slope(f64 x, f64 a, f64 total) {
    const f64 b = d_sub(total, a), rest = d_sub(D(1.0f), x), step = step_around(a);
    const bool is_above = d_less(d_add(a, D(1.0f)), d_mul(x, d_add(total, D(2.0f))));
    const f64 lower = d_sub(a, step), higher = d_add(a, step);
    const f64 before =
        beta_tail_ratio(is_above ? b : lower, is_above ? lower : b, is_above ? rest : x);
    const f64 after =
        beta_tail_ratio(is_above ? b : higher, is_above ? higher : b, is_above ? rest : x);
    return quantile_slope(x, d_add(d_log(x), d_sub(d_digamma(total), d_digamma(a))), before, after,
                          step, is_above);
}
