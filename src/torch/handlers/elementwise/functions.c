// Handles the elementary and the special functions.
#include "torch/handlers/elementwise/arithmetic.h"

#define PI 3.14159265358979323846

// ---- Elementary functions ----

SB_ATEN_UNARY_HANDLER(sqrt, sb_sqrt)
SB_ATEN_UNARY_HANDLER(rsqrt, sb_rsqrt)
SB_ATEN_UNARY_HANDLER(exp, sb_exp)
SB_ATEN_UNARY_HANDLER(expm1, sb_expm1)
SB_ATEN_UNARY_HANDLER(log, sb_log)
SB_ATEN_UNARY_HANDLER(log2, sb_log2)
SB_ATEN_UNARY_HANDLER(log10, sb_log10)
SB_ATEN_UNARY_HANDLER(log1p, sb_log1p)
SB_ATEN_UNARY_HANDLER(sin, sb_sin)
SB_ATEN_UNARY_HANDLER(cos, sb_cos)
SB_ATEN_UNARY_HANDLER(tan, sb_tan)
SB_ATEN_UNARY_HANDLER(sinc, sb_sinc)
SB_ATEN_UNARY_HANDLER(asin, sb_asin)
SB_ATEN_UNARY_HANDLER(acos, sb_acos)
SB_ATEN_UNARY_HANDLER(atan, sb_atan)
SB_ATEN_UNARY_HANDLER(sinh, sb_sinh)
SB_ATEN_UNARY_HANDLER(cosh, sb_cosh)
SB_ATEN_UNARY_HANDLER(asinh, sb_asinh)
SB_ATEN_UNARY_HANDLER(acosh, sb_acosh)
SB_ATEN_UNARY_HANDLER(atanh, sb_atanh)
SB_ATEN_UNARY_HANDLER(erf, sb_erf)
SB_ATEN_UNARY_HANDLER(frac, sb_fraction)
SB_ATEN_BINARY_HANDLER(atan2, sb_atan2, self, other)
SB_ATEN_BINARY_HANDLER(hypot, sb_hypot, self, other)
SB_ATEN_BINARY_HANDLER(ldexp, sb_ldexp, self, other)
SB_ATEN_BINARY_HANDLER(logaddexp, sb_logaddexp, self, other)
SB_ATEN_BINARY_HANDLER(logaddexp2, sb_logaddexp2, self, other)
SB_ATEN_BINARY_HANDLER(xlogy, sb_xlogy, self, other)
SB_ATEN_BINARY_HANDLER(special_xlog1py, sb_xlog1py, self, other)
SB_ATEN_UNARY_HANDLER(special_entr, sb_entropy_term)

SB_ATEN_HANDLER(exp2, self) {
    const sb_aten_map map =
        sb_aten_in_floats(call, &args->self, SB_ATEN_INPUTS(SB_ATEN_OF_REAL(2), &args->self));
    sb_aten_return(call, sb_aten_binary(call, sb_pow, map));
}

SB_ATEN_HANDLER(deg2rad, self) {
    sb_aten_return(call, sb_aten_scale(call, &args->self, &args->self, PI / 180));
}

SB_ATEN_HANDLER(rad2deg, self) {
    sb_aten_return(call, sb_aten_scale(call, &args->self, &args->self, 180 / PI));
}

// Adding +0 first gives -0 the angle 0.
SB_ATEN_HANDLER(angle, self) {
    const sb_aten_value *x = SB_ATEN_OF_TENSOR(sb_aten_affine(call, NULL, &args->self, 1, 0));
    const sb_aten_map map = sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(SB_ATEN_OF_REAL(0), x));
    sb_aten_return(call, sb_aten_binary(call, sb_atan2, map));
}

// ---- Special functions ----

SB_ATEN_UNARY_HANDLER(erfc, sb_erfc)
SB_ATEN_UNARY_HANDLER(erfinv, sb_erfinv)
SB_ATEN_UNARY_HANDLER(i0, sb_i0)
SB_ATEN_UNARY_HANDLER(lgamma, sb_lgamma)
SB_ATEN_UNARY_HANDLER(digamma, sb_digamma)
SB_ATEN_UNARY_HANDLER(special_erfcx, sb_erfcx)
SB_ATEN_UNARY_HANDLER(special_ndtri, sb_ndtri)
SB_ATEN_UNARY_HANDLER(special_log_ndtr, sb_log_ndtr)
SB_ATEN_UNARY_HANDLER(special_i1, sb_i1)
SB_ATEN_UNARY_HANDLER(special_i0e, sb_i0e)
SB_ATEN_UNARY_HANDLER(special_i1e, sb_i1e)
SB_ATEN_UNARY_HANDLER(special_modified_bessel_i0, sb_i0)
SB_ATEN_UNARY_HANDLER(special_modified_bessel_i1, sb_i1)
SB_ATEN_BINARY_HANDLER(special_zeta, sb_zeta, self, other)
SB_ATEN_BINARY_HANDLER(igamma, sb_gammainc, self, other)
SB_ATEN_BINARY_HANDLER(igammac, sb_gammaincc, self, other)
SB_ATEN_BINARY_HANDLER(_standard_gamma_grad, sb_gamma_sample_slope, self, output)

SB_ATEN_HANDLER(polygamma, self, n) {
    sb_aten_require(call, args->n.integer >= 0, SB_CAUSE_VALUE,
                    "the order of polygamma is %lld, and must not be negative",
                    (long long)args->n.integer);
    const sb_aten_map map =
        sb_aten_in_floats(call, &args->self, SB_ATEN_INPUTS(&args->n, &args->self));
    sb_aten_return(call, sb_aten_binary(call, sb_polygamma, map));
}

SB_ATEN_HANDLER(_dirichlet_grad, x, alpha, total) {
    const sb_aten_map map =
        sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(&args->x, &args->alpha, &args->total));
    sb_aten_return(call, sb_aten_ternary(call, sb_beta_sample_slope, map));
}

SB_ATEN_HANDLER(mvlgamma, self, p) {
    const sb_tensor x = sb_aten_as_floats(call, args->self.tensor);
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    SB_ATEN_RUN(call, sb_multivariate_lgamma, y, x, args->p.integer);
    sb_aten_return(call, y);
}

// ---- Orthogonal polynomials ----

enum { HIGHEST_DEGREE = 1000 };

// The library would give NaN for a higher degree. This waits for the device.
static void check_degrees(sb_aten_call *call, sb_tensor degrees) {
    const sb_aten_value *const *inputs =
        SB_ATEN_INPUTS(SB_ATEN_OF_TENSOR(degrees), SB_ATEN_OF_REAL(HIGHEST_DEGREE));
    const sb_tensor fits =
        sb_aten_binary(call, sb_less_equal, sb_aten_promoted(call, NULL, SB_BOOL, inputs));
    const sb_tensor all_fit = sb_aten_new(call, SB_BOOL, 0, NULL);
    uint8_t holds = 0;
    SB_ATEN_RUN(call, sb_all, all_fit, fits, SB_ALL_AXES);
    SB_ATEN_RUN(call, sb_read, &holds, sizeof holds, all_fit);
    sb_aten_require(call, holds, SB_CAUSE_VALUE, "the degree of a polynomial must be at most %d",
                    HIGHEST_DEGREE);
}

// A shifted polynomial takes 2 x - 1.
static void return_polynomial(sb_aten_call *call, sb_aten_binary_op *op, bool is_shifted,
                              const sb_aten_value *x, const sb_aten_value *degree) {
    const sb_aten_value *argument =
        is_shifted ? SB_ATEN_OF_TENSOR(sb_aten_affine(call, NULL, x, 2, -1)) : x;
    const sb_aten_map map = sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(argument, degree));
    check_degrees(call, map.b);
    sb_aten_return(call, sb_aten_binary(call, op, map));
}

#define POLYNOMIAL_HANDLER(name, op, is_shifted)                                                   \
    SB_ATEN_HANDLER(name, x, n) {                                                                  \
        return_polynomial(call, op, is_shifted, &args->x, &args->n);                               \
    }

POLYNOMIAL_HANDLER(special_chebyshev_polynomial_t, sb_chebyshev_t, false)
POLYNOMIAL_HANDLER(special_chebyshev_polynomial_u, sb_chebyshev_u, false)
POLYNOMIAL_HANDLER(special_chebyshev_polynomial_v, sb_chebyshev_v, false)
POLYNOMIAL_HANDLER(special_chebyshev_polynomial_w, sb_chebyshev_w, false)
POLYNOMIAL_HANDLER(special_hermite_polynomial_h, sb_hermite_h, false)
POLYNOMIAL_HANDLER(special_hermite_polynomial_he, sb_hermite_he, false)
POLYNOMIAL_HANDLER(special_laguerre_polynomial_l, sb_laguerre_l, false)
POLYNOMIAL_HANDLER(special_legendre_polynomial_p, sb_legendre_p, false)
POLYNOMIAL_HANDLER(special_shifted_chebyshev_polynomial_t, sb_chebyshev_t, true)
POLYNOMIAL_HANDLER(special_shifted_chebyshev_polynomial_u, sb_chebyshev_u, true)
POLYNOMIAL_HANDLER(special_shifted_chebyshev_polynomial_v, sb_chebyshev_v, true)
POLYNOMIAL_HANDLER(special_shifted_chebyshev_polynomial_w, sb_chebyshev_w, true)
