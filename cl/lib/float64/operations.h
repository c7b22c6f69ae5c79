// Selects an elementary or special function of float64 by its constant in args/float64.h. A
// function ignores the operands that it does not have. The host's reference compiles this file too.
#pragma once

#include "../../args/float64.h"
#include "gamma.h"

// Runs the recurrence p(k + 1) = (factor * p(k) - weight * p(k - 1)) / divisor from p(0) = 1. The
// degree is n rounded toward zero, and a negative degree gives 0.
D_FUNCTION f64 d_orthogonal_polynomial(u32 family, f64 x, f64 n) {
    if (!d_less(n, d_from_int(MOST_TERMS + 1)))
        return D_NAN;
    const f64 twice = d_add(x, x);
    // Chebyshev's four kinds differ in what they take for p(-1).
    f64 y = D(1.0f),
        previous = family == F64_CHEBYSHEV_T
                       ? x
                       : d_from_int((family == F64_CHEBYSHEV_V) - (family == F64_CHEBYSHEV_W));
    IN_ORDER
    for (f64 k = D(0.0f), next = D(1.0f); !d_less(n, next); k = next, next = d_add(k, D(1.0f))) {
        const f64 odd = d_add(k, next);
        const f64 factor = family == F64_LEGENDRE_P   ? d_mul(odd, x)
                           : family == F64_LAGUERRE_L ? d_sub(odd, x)
                           : family == F64_HERMITE_HE ? x
                                                      : twice;
        const f64 weight = family < F64_HERMITE_H    ? D(1.0f)
                           : family == F64_HERMITE_H ? d_add(k, k)
                                                     : k;
        const f64 sum = d_fma(factor, y, d_negate(d_mul(weight, previous)));
        previous = y;
        y = family >= F64_LAGUERRE_L ? d_div(sum, next) : sum;
    }
    return d_less(D(-1.0f), n) ? y : D(0.0f);
}

// clang-format off
// Returns a * logarithm, but +0 where a is zero and b, the logarithm's argument, is no NaN.
INLINE f64 times_logarithm(f64 a, f64 b, f64 logarithm) {
    return (d_is_zero(a) & !d_is_nan(b)) ? D(0.0f) : d_mul(a, logarithm);
}

INLINE f64 d_elementary(u32 operation, f64 a, f64 b) {
    switch (operation) {
    case F64_EXP: return d_exp(a);
    case F64_EXPM1: return d_expm1(a);
    case F64_LOG: return d_log(a);
    case F64_LOG2: return d_scaled_log(a, LOG2_E, LOG2_E_LOW);
    case F64_LOG10: return d_scaled_log(a, LOG10_E, LOG10_E_LOW);
    case F64_LOG1P: return d_log1p(a);
    case F64_POW: return d_pow(a, b);
    case F64_LOGADDEXP: return d_logaddexp(a, b);
    case F64_XLOGY: return times_logarithm(a, b, d_log(b));
    case F64_XLOG1PY: return times_logarithm(a, b, d_log1p(b));
    case F64_SIGMOID: return d_sigmoid(a);
    case F64_TANH: return d_tanh(a);
    case F64_SINH: return d_sinh(a);
    case F64_COSH: return d_cosh(a);
    case F64_ASINH: return d_asinh(a);
    case F64_ACOSH: return d_acosh(a);
    case F64_ATANH: return d_atanh(a);
    case F64_SIN: return d_sincos(a).sine;
    case F64_COS: return d_sincos(a).cosine;
    case F64_TAN: return d_tan(a);
    case F64_SINC: return d_sinc(a);
    case F64_ASIN: return d_atan2(a, d_other_leg(a));
    case F64_ACOS: return d_atan2(d_other_leg(a), a);
    case F64_ATAN: return d_atan2(a, D(1.0f));
    case F64_LDEXP: return d_mul(a, d_pow(D(2.0f), b));
    case F64_LOGADDEXP2: return d_mul(d_logaddexp(d_div(a, LOG2_E), d_div(b, LOG2_E)), LOG2_E);
    case F64_ENTROPY_TERM: return d_less(a, D(0.0f)) ? D_MINUS_INFINITY : d_sub(D(0.0f), times_logarithm(a, a, d_log(a)));
    default: return d_atan2(a, b);
    }
}

INLINE f64 d_special(u32 operation, f64 a, f64 b, f64 c) {
    switch (operation) {
    case F64_ERF: return d_erf(a);
    case F64_ERFC: return d_erfc(a);
    case F64_ERFCX: return d_erfcx(a);
    case F64_ERFINV: return d_erfinv(a);
    case F64_NDTRI: return d_ndtri(a);
    case F64_LOG_NDTR: return d_log_ndtr(a);
    case F64_I0: return d_bessel(a, false);
    case F64_I1: return d_bessel(a, true);
    case F64_I0E: return d_scaled_bessel(a, false);
    case F64_I1E: return d_scaled_bessel(a, true);
    case F64_LGAMMA: return d_lgamma(a);
    case F64_DIGAMMA: return d_digamma(a);
    case F64_POLYGAMMA: return d_polygamma(a, b);
    case F64_ZETA: return d_zeta(a, b);
    case F64_GAMMAINC: return d_incomplete_gamma(a, b, false);
    case F64_GAMMAINCC: return d_incomplete_gamma(a, b, true);
    case F64_GAMMA_SAMPLE_SLOPE: return d_gamma_sample_slope(a, b);
    case F64_BETA_SAMPLE_SLOPE: return d_beta_sample_slope(a, b, c);
    default: return d_orthogonal_polynomial(operation, a, b);
    }
}
// clang-format on
