// Declares the element-wise ops. The output comes first, and the inputs broadcast to its shape. An
// input may be the very same view as the output. Any other overlap with the output is an error.
//
// The type of the output decides how an op computes. For a float32, float16 or bfloat16 output, it
// computes in float32, and the operands may mix float32 with one of the 16-bit types. For a float64
// output, it computes in float64, and the inputs may have any float types. For an integer or bool
// output, the inputs have that type too. An op that is said to compute in float64 does so for every
// output, and takes any mix of float types.
//
// The formulas give each rounding in float32, in the notation of docs/reference/numerics.md. A
// condition such as x > 0 is false for a NaN. An op that calls an elementary function may take
// other steps in float64, and cl/lib/float64 defines those.
#ifndef SAMEBITS_ELEMENTWISE_H
#define SAMEBITS_ELEMENTWISE_H

#include <samebits/tensor.h>

// ---- Arithmetic ----

// These take every type. Integers wrap. In a maximum or a minimum a NaN wins, and -0 is below +0.
SB_API sb_status sb_add(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_maximum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_minimum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These take float and integer types. sb_negate and sb_abs change the sign bit of a float. They
// count as arithmetic, so a NaN becomes the canonical one.
SB_API sb_status sb_subtract(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_negate(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_abs(sb_context *context, sb_tensor y, sb_tensor x);

// These are Python's // and %: the quotient is rounded down, and the remainder has the sign of b.
// They take integer types, and float types, for which they compute in float64. An integer division
// by zero gives 0, and is reported like a bad index.
SB_API sb_status sb_floor_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_floor_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These are C's / and %: the quotient is rounded toward zero, and the remainder has the sign of a.
// Both take integer types. The remainder also takes float types, and then computes in float64.
SB_API sb_status sb_truncated_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_truncated_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These take float types. sb_lerp is exact at both ends. sb_hypot is sqrt(a * a + b * b) without
// overflow, and computes in float64.
//
//     sb_fma       a * b + c, rounded once
//     sb_lerp      fma(end - start, weight, start) where weight < 0.5,
//                  else fma(end - start, weight - 1, end)
//     sb_fraction  x - trunc(x)
//     sb_rsqrt     1 / sqrt(x)
SB_API sb_status sb_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_fma(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c);
SB_API sb_status sb_lerp(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end,
                         sb_tensor weight);
SB_API sb_status sb_fraction(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_sqrt(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_rsqrt(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_hypot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These take float32.
//
//     sb_scale         x * factor
//     sb_affine        fma(x, factor, shift)
//     sb_add_product   fma(a * factor, b, x)
//     sb_add_quotient  fma(a / b, factor, x)
SB_API sb_status sb_scale(sb_context *context, sb_tensor y, sb_tensor x, float factor);
SB_API sb_status sb_affine(sb_context *context, sb_tensor y, sb_tensor x, float factor,
                           float shift);
SB_API sb_status sb_add_product(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                sb_tensor b, float factor);
SB_API sb_status sb_add_quotient(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                 sb_tensor b, float factor);

// ---- Rounding ----
// These ops are exact. x and y have the same float type.

// These round to a whole number: to the nearest with ties to even, down, up, and toward zero. They
// keep the sign of x, also in a zero, and the bits of a NaN.
SB_API sb_status sb_round(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_floor(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_ceil(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_truncate(sb_context *context, sb_tensor y, sb_tensor x);

// This is -1 below zero and 1 above it. A zero or a NaN gives +0.
SB_API sb_status sb_sign(sb_context *context, sb_tensor y, sb_tensor x);

// ---- Power ----

// Raises a to the power b. It takes float types, with the special cases of C's pow, and integer
// types.
SB_API sb_status sb_pow(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// ---- Elementary functions ----
// These ops take float types. docs/reference/numerics.md gives their methods and error bounds.

// sb_expm1 is exp(x) - 1, and is accurate near zero. sb_ldexp is x * pow(2, exponent), and computes
// in float64.
SB_API sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_expm1(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_ldexp(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor exponent);

// sb_log1p is log(1 + x), and is accurate near zero.
//
//     sb_log2   log(x) / 0x1.62e430p-1, but exactly n for 2^n
//     sb_log10  log(x) / 0x1.26bb1cp1, but exactly n for the float nearest to 10^n, if |n| <= 10
//     sb_log1p  log(w) + (x - (w - 1)) / w, with w = x + 1
//
// In sb_log1p, a quotient that is not finite counts as +0, and a zero x keeps its sign.
SB_API sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log2(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log10(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log1p(sb_context *context, sb_tensor y, sb_tensor x);

// sb_logaddexp is log(exp(a) + exp(b)) without overflow. It gives a if a and b are the same
// infinity. sb_logaddexp2 is its form for base 2, and computes in float64.
//
//     sb_logaddexp   a + log1p(exp(b - a)) where a >= b, else b + log1p(exp(a - b))
//     sb_logaddexp2  logaddexp(a / c, b / c) * c, with c = log2(e)
SB_API sb_status sb_logaddexp(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logaddexp2(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// The first two are a * log(b) and a * log1p(b), but +0 where a is zero and b is not NaN.
// sb_entropy_term is 0 - xlogy(x, x), and -infinity below zero. sb_xlog1py and sb_entropy_term
// compute in float64.
SB_API sb_status sb_xlogy(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_xlog1py(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_entropy_term(sb_context *context, sb_tensor y, sb_tensor x);

// sb_sinc is sin(pi * x) / (pi * x). sb_atan2 is the angle of a point, with the special cases of
// C's atan2. All but sb_sin and sb_cos compute in float64.
SB_API sb_status sb_sin(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_cos(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_tan(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_sinc(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_asin(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_acos(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_atan(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_atan2(sb_context *context, sb_tensor y, sb_tensor rise, sb_tensor run);

// These are the hyperbolic functions and their inverses, which compute in float64, and the error
// function. sb_tanh is among the activations.
SB_API sb_status sb_sinh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_cosh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_asinh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_acosh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_atanh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_erf(sb_context *context, sb_tensor y, sb_tensor x);

// ---- Special functions ----
// These ops take float types, and compute in float64. The files in cl/lib/float64 define them.

// sb_erfc is 1 - erf(x), and is accurate in the tail. sb_erfcx is exp(x * x) * erfc(x), and
// sb_erfinv is the inverse of erf. sb_ndtri is the inverse of the normal distribution function, and
// sb_log_ndtr is that function's logarithm.
SB_API sb_status sb_erfc(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_erfcx(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_erfinv(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_ndtri(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log_ndtr(sb_context *context, sb_tensor y, sb_tensor x);

// These are the modified Bessel functions of the orders 0 and 1. The last two are scaled by
// exp(-abs(x)).
SB_API sb_status sb_i0(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_i1(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_i0e(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_i1e(sb_context *context, sb_tensor y, sb_tensor x);

// sb_lgamma is the logarithm of the gamma function's magnitude, and sb_digamma is its derivative.
// sb_polygamma is the n-th derivative of digamma. sb_zeta is Hurwitz's zeta function.
SB_API sb_status sb_lgamma(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_digamma(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_polygamma(sb_context *context, sb_tensor y, sb_tensor n, sb_tensor x);
SB_API sb_status sb_zeta(sb_context *context, sb_tensor y, sb_tensor s, sb_tensor q);

// These give the mass below x and the mass above x of the gamma distribution with the shape a.
SB_API sb_status sb_gammainc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x);
SB_API sb_status sb_gammaincc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x);

// These give the derivative of a gamma sample x by its shape a, and that of a beta sample x by its
// first shape a, divided by 1 - x.
SB_API sb_status sb_gamma_sample_slope(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x);
SB_API sb_status sb_beta_sample_slope(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                      sb_tensor total);

// These are Chebyshev's polynomials of the first to the fourth kind, Hermite's as in physics and as
// in statistics, Laguerre's and Legendre's. A degree above 1000 gives NaN.
SB_API sb_status sb_chebyshev_t(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_chebyshev_u(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_chebyshev_v(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_chebyshev_w(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_hermite_h(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_hermite_he(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_laguerre_l(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
SB_API sb_status sb_legendre_p(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);

// ---- Activations ----
// These ops take float32, unless a comment says otherwise. A backward op takes the gradient dy of
// the result, and either the forward input x or the result y. Where a gradient is dy itself, it
// keeps the bits of a NaN, except in ReLU and ELU.

// These take float types. The sigmoid is 1 / (1 + exp(-x)), computed as an elementary function.
//
//     tanh     dx = dy * fma(-y, y, 1)
//     sigmoid  dx = dy * fma(-y, y, y)
SB_API sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y);
SB_API sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y);

// This is log(sigmoid(x)), without overflow.
//
//     y  = min(x, +0) - log1p(exp(-abs(x)))
//     dx = dy * sigmoid(-x)
SB_API sb_status sb_log_sigmoid(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x);

// This is the inverse of the sigmoid, of x clamped to the bounds.
//
//     p  = low where x < low, high where x > high, else x
//     y  = log(p / (1 - p))
//     dx = dy / (x * (1 - x)) where low <= x <= high, else outside
SB_API sb_status sb_logit(sb_context *context, sb_tensor y, sb_tensor x, float low, float high);
SB_API sb_status sb_logit_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float low, float high, float outside);

// This is the gated linear unit. For the gradient of x, call sb_glu on dy and the gate.
//
//     y      = x * s, with s = sigmoid(gate)
//     d_gate = (1 - s) * s * x * dy
SB_API sb_status sb_glu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor gate);
SB_API sb_status sb_glu_gate_backward(sb_context *context, sb_tensor d_gate, sb_tensor dy,
                                      sb_tensor x, sb_tensor gate);

// The forward op of ReLU takes float types.
//
//     y  = +0 where x <= 0, else x
//     dx = +0 where x <= 0, else dy
SB_API sb_status sb_relu(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// This is the exponential linear unit.
//
//     y  = alpha * expm1(x)      where x <= 0, else x
//     dx = dy * (alpha * exp(x)) where x <= 0, else dy
SB_API sb_status sb_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha);
SB_API sb_status sb_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 float alpha);

// This is the general form of ELU, which covers SELU and CELU. In the backward op, depth is
// alpha * scale, and only the sign of x matters.
//
//     y  = x * scale  where x > 0, else expm1(x * rate) * alpha * scale
//     dx = dy * scale where x > 0, else dy * ((y + depth) * rate)
SB_API sb_status sb_scaled_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha,
                               float scale, float rate);
SB_API sb_status sb_scaled_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor y, sb_tensor x, float depth, float scale,
                                        float rate);

// This is the sigmoid linear unit, also called swish.
//
//     y  = x * s, with s = sigmoid(x)
//     dx = dy * (s * fma(x, 1 - s, 1))
SB_API sb_status sb_silu(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_silu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// GELU is x times the normal distribution function. The constants are 1 / sqrt(2) and
// 1 / sqrt(2 pi).
//
//     y  = x * p, with p = fma(erf(x * 0x1.6a09e6p-1), 0.5, 0.5)
//     dx = dy * fma(x * 0x1.988454p-2, exp(x * -0.5 * x), p)
SB_API sb_status sb_gelu(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_gelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// This approximates GELU with tanh. The constant b is sqrt(2 / pi), or 0x1.988454p-1.
//
//     t  = tanh((x + x * x * x * 0.044715) * b)
//     y  = x * 0.5 * (t + 1)
//     dx = dy * ((t + 1) * 0.5 + x * 0.5 * (1 - t * t) * ((x * x * 0.134145 + 1) * b))
SB_API sb_status sb_gelu_tanh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_gelu_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor x);

// Softplus is a smooth form of ReLU.
//
//     y  = x  where x * beta > threshold, else log1p(e) / beta, with e = exp(x * beta)
//     dx = dy where x * beta > threshold, else dy * e / (e + 1)
SB_API sb_status sb_softplus(sb_context *context, sb_tensor y, sb_tensor x, float beta,
                             float threshold);
SB_API sb_status sb_softplus_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                      float beta, float threshold);

// Mish uses softplus with a beta of 1 and a threshold of 20.
//
//     y  = x * t, with t = tanh(softplus(x))
//     dx = dy * (t + x * sigmoid(x) * (1 - t * t))
SB_API sb_status sb_mish(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_mish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// Leaky ReLU has one slope, and PReLU a tensor of slopes. The gradient of PReLU's slope is a sum of
// the terms that sb_prelu_slope_terms gives.
//
//     y     = x  where x > 0, else x * slope
//     dx    = dy where x > 0, else dy * slope
//     terms = +0 where x > 0, else dy * x
SB_API sb_status sb_leaky_relu(sb_context *context, sb_tensor y, sb_tensor x, float slope);
SB_API sb_status sb_leaky_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor x, float slope);
SB_API sb_status sb_prelu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor slope);
SB_API sb_status sb_prelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   sb_tensor slope);
SB_API sb_status sb_prelu_slope_terms(sb_context *context, sb_tensor terms, sb_tensor dy,
                                      sb_tensor x);

// This is a piecewise linear form of the sigmoid.
//
//     y  = clamp(x + 3, 0, 6) / 6
//     dx = dy * (1 / 6) where abs(x) < 3, else +0
SB_API sb_status sb_hardsigmoid(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_hardsigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x);

// This is the matching form of SiLU.
//
//     y  = x * clamp(x + 3, 0, 6) / 6
//     dx = +0 where x <= -3, dy * (x / 3 + 0.5) where -3 < x < 3, else dy
SB_API sb_status sb_hardswish(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_hardswish_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor x);

// This limits x to the bounds. No gradient passes at the bounds themselves.
//
//     y  = min(max(x, low), high)
//     dx = +0 where x <= low or x >= high, else dy
SB_API sb_status sb_clamp(sb_context *context, sb_tensor y, sb_tensor x, float low, float high);
SB_API sb_status sb_clamp_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float low, float high);

// ---- Activations in float64 ----
// These two ops are here to check gradients, and are slow: each operation in their formulas is a
// separate element-wise op. Below, s is sigmoid(x), and softplus(x) is logaddexp(x, 0).
//
//     SB_SILU         y  = x * s
//                     dx = dy * (s + x * (1 - s) * s)
//     SB_GELU         y  = x * p, with p = erfc(x * -sqrt(1 / 2)) * 0.5
//                     dx = dy * (p + x * (exp(x * x * -0.5) * (1 / sqrt(2 pi))))
//     SB_GELU_TANH    g  = sigmoid((x * x * 0.044715 + 1) * x * c), with c = sqrt(8 / pi)
//                     y  = x * g
//                     dx = dy * (g + x * ((x * x * 0.134145 + 1) * c) * (1 - g) * g)
//     SB_MISH         y  = x * t, with t = tanh(softplus(x))
//                     dx = dy * (t + x * s * (1 - t * t))
//     SB_SOFTPLUS     y  = x  where x * beta > threshold, else softplus(x * beta) / beta
//                     dx = dy where x * beta > threshold, else dy * sigmoid(x * beta)
//     SB_LOG_SIGMOID  y  = -softplus(-x)
//                     dx = dy * sigmoid(-x)
//     SB_SCALED_ELU   y  = x * scale  where x > 0, else expm1(x * rate) * alpha * scale
//                     dx = dy * scale where x > 0, else dy * (e * rate)
//                     e  = exp(x * rate) * alpha * scale, or y + alpha * scale with is_result
//     SB_HARDSIGMOID  y  = clamp(x + 3, 0, 6) / 6
//                     dx = dy / 6 where -3 < x < 3, else +0
//     SB_HARDSWISH    y  = x * clamp(x + 3, 0, 6) / 6
//                     dx = +0 where x <= -3, dy where x >= 3, else dy * (x / 3 + 0.5)
//     SB_LOGIT        y  = log(p / (1 - p)), with p = clamp(x, low, high)
//                     dx = dy / (x * (1 - x)) where low <= x <= high, else outside

typedef enum sb_activation_kind {
    SB_SILU,
    SB_GELU,
    SB_GELU_TANH,
    SB_MISH,
    SB_SOFTPLUS,
    SB_LOG_SIGMOID,
    SB_SCALED_ELU,
    SB_HARDSIGMOID,
    SB_HARDSWISH,
    SB_LOGIT,
} sb_activation_kind;

// The parameters mean what they do in the float32 op of that name, and other kinds ignore them.
typedef struct sb_activation {
    sb_activation_kind kind;
    double beta, threshold;    // of softplus
    double alpha, scale, rate; // of scaled ELU
    bool is_result;            // the backward op of scaled ELU gets the result in place of x
    double low, high, outside; // of logit
} sb_activation;

SB_API sb_status sb_float64_activation(sb_context *context, sb_tensor y, sb_tensor x,
                                       const sb_activation *activation);
SB_API sb_status sb_float64_activation_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                                sb_tensor x, const sb_activation *activation);

// ---- Loss terms ----
// These ops take float32, and give one term for each element. They have PyTorch's roundings, which
// differ from those of the whole losses in ops.h. Below, t is the target, and d is x - t.

// This is the squared error. The gradient's factor is 2, or 2 / n for a mean of n terms.
//
//     y  = d * d
//     dx = d * factor * dy
SB_API sb_status sb_squared_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target);
SB_API sb_status sb_squared_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                           sb_tensor x, sb_tensor target, float factor);

// This is Huber's loss. The gradient's factor is 1, or 1 / n for a mean of n terms.
//
//     y  = abs(d) * 0.5 * abs(d) where abs(d) < delta, else (abs(d) - delta * 0.5) * delta
//     dx = dy * factor * delta * sign(d) where abs(d) > delta, else d * factor * dy
SB_API sb_status sb_huber_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                float delta);
SB_API sb_status sb_huber_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x, sb_tensor target, float delta, float factor);

// This is Huber's loss divided by beta, and takes the same factor. The sign of a NaN is NaN.
//
//     y  = d * d * 0.5 / beta     where abs(d) < beta, else abs(d) - beta * 0.5
//     dx = dy * factor * d / beta where abs(d) < beta, else dy * factor * sign(d)
SB_API sb_status sb_smooth_l1_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                    float beta);
SB_API sb_status sb_smooth_l1_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                             sb_tensor x, sb_tensor target, float beta,
                                             float factor);

// This is the logistic loss for targets of 1 and -1.
//
//     y  = log1p(exp(-x * t))
//     dx = t * dy * (sigmoid(t * x) - 1)
SB_API sb_status sb_soft_margin_terms(sb_context *context, sb_tensor y, sb_tensor x,
                                      sb_tensor target);
SB_API sb_status sb_soft_margin_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                               sb_tensor x, sb_tensor target);

// This is the binary cross-entropy of probabilities.
//
//     y  = (t - 1) * max(log1p(-x), -100) - t * max(log(x), -100)
//     dx = dy * d / max(x * (1 - x), 1e-12)
SB_API sb_status sb_probability_terms(sb_context *context, sb_tensor y, sb_tensor x,
                                      sb_tensor target);
SB_API sb_status sb_probability_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                               sb_tensor x, sb_tensor target);

// This is the binary cross-entropy of logits.
//
//     w = 1 where positive_weight is 1, else (positive_weight - 1) * t + 1
//     y = (1 - t) * x - w * log_sigmoid(x)
SB_API sb_status sb_logit_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                sb_tensor positive_weight);

// ---- Integer ops on bits ----

// These take integer types and bool. sb_bitwise_not gives the opposite of a bool.
SB_API sb_status sb_bitwise_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_bitwise_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_bitwise_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_bitwise_not(sb_context *context, sb_tensor y, sb_tensor x);

// These take integer types. A shift to the right keeps the sign.
SB_API sb_status sb_shift_left(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_shift_right(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// ---- Comparisons, logic and selection ----
// These ops take every type, unless a comment says otherwise. All operands that need not be bool
// have the same type.

// The output is bool. The two zeros are equal, and only sb_not_equal holds for a NaN. Subnormals
// count as nonzero, also on a device that flushes them.
SB_API sb_status sb_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_not_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_less(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_less_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_greater(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_greater_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// The output is bool. An input counts as true wherever it is not zero, so -0 is false, and a
// subnormal or a NaN is true.
SB_API sb_status sb_logical_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logical_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logical_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logical_not(sb_context *context, sb_tensor y, sb_tensor x);

// Takes a where the bool condition holds, and b elsewhere. It keeps the bits of the element that it
// chooses, except that a bool becomes 0 or 1.
SB_API sb_status sb_where(sb_context *context, sb_tensor y, sb_tensor condition, sb_tensor a,
                          sb_tensor b);

// Takes the magnitude of a and the sign bit of b, also from and for a NaN. It takes only float
// types.
SB_API sb_status sb_copysign(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

#endif
