// Each element-wise operation in float64, by its constant in args/float64.h. An operation ignores
// the operands that it does not have.
#ifndef SB_CL_FLOAT64_OPERATIONS_H
#define SB_CL_FLOAT64_OPERATIONS_H

#include "../../args/float64.h"
#include "gamma.h"

// p(k + 1) = (factor * p(k) - weight * p(k - 1)) / divisor, from p(0) = 1. The degree is n toward
// zero, and one below zero gives 0.
D_FUNCTION f64 d_orthogonal_polynomial(u32 family, f64 x, f64 n) {
    if (!d_less(n, d_from_int(MOST_TERMS + 1)))
        return D_NAN;
    const f64 twice = d_add(x, x);
    // Chebyshev's four kinds differ in what they take for p(-1).
    f64 y = D(1.0f),
        before = family == F64_CHEBYSHEV_T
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
        const f64 sum = d_fma(factor, y, d_negate(d_mul(weight, before)));
        before = y;
        y = family >= F64_LAGUERRE_L ? d_div(sum, next) : sum;
    }
    return d_less(D(-1.0f), n) ? y : D(0.0f);
}

// clang-format off
INLINE f64 d_arithmetic(u32 operation, f64 a, f64 b, f64 c) {
    switch (operation) {
    case F64_ADD: return d_add(a, b);
    case F64_SUBTRACT: return d_sub(a, b);
    case F64_MULTIPLY: return d_mul(a, b);
    case F64_DIVIDE: return d_div(a, b);
    case F64_FMA: return d_fma(a, b, c);
    case F64_MAXIMUM: return d_extreme(a, b, false);
    case F64_MINIMUM: return d_extreme(a, b, true);
    case F64_NEGATE: return d_negate(a);
    case F64_ABS: return d_abs(a);
    case F64_SQRT: return d_sqrt(a);
    case F64_RSQRT: return d_div(D(1.0f), d_sqrt(a));
    case F64_FRACTION: return d_sub(a, d_truncate(a));
    case F64_LERP: return d_fma(d_sub(b, a), d_less(c, D(0.5f)) ? c : d_sub(c, D(1.0f)), d_less(c, D(0.5f)) ? a : b);
    case F64_RELU: return (d_is_nan(a) | d_less(D(0.0f), a)) ? a : D(0.0f);
    case F64_TANH_BACKWARD: return d_mul(a, d_fma(d_negate(b), b, D(1.0f)));
    case F64_SIGMOID_BACKWARD: return d_mul(a, d_fma(d_negate(b), b, b));
    case F64_HYPOT: return d_hypot(a, b);
    case F64_TRUNCATED_REMAINDER: return d_fmod(a, b);
    case F64_FLOOR_REMAINDER: return d_floor_remainder(a, b);
    case F64_FLOOR_DIVIDE: return d_floor_divide(a, b);
    default: return a;
    }
}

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
    case F64_SIN: return d_rotation(a).sine;
    case F64_COS: return d_rotation(a).cosine;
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

#endif
