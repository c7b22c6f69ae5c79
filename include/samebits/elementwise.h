// Element-wise ops. Inputs broadcast to the shape of the output, which comes first and may be the
// very same view as one of them. Tensors are SB_FLOAT32 unless a comment says otherwise, and in
// arithmetic one type of 16-bit float may stand in for any of them. Otherwise an op's operands all
// have one type, apart from the bools that a comment names. Integers wrap, and a division by zero
// gives 0 and is reported like a bad index: see docs/types.md.
#ifndef SAMEBITS_ELEMENTWISE_H
#define SAMEBITS_ELEMENTWISE_H

#include <samebits/tensor.h>

// clang-format off
// Generated from scripts/elementwise_ops.py. Edit that list, and not these lines.

// ---- Arithmetic ----

// a + b. Takes any float type or an integer type or bool.
SB_API sb_status sb_add(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a - b. Takes any float type or an integer type.
SB_API sb_status sb_subtract(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a * b. Takes any float type or an integer type or bool.
SB_API sb_status sb_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a / b. Takes any float type.
SB_API sb_status sb_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a * b + c, rounded once. Takes any float type.
SB_API sb_status sb_fma(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c);
// The larger. NaN propagates, and -0 is below +0. Takes any float type or an integer type or bool.
SB_API sb_status sb_maximum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// The smaller. NaN propagates, and -0 is below +0. Takes any float type or an integer type or bool.
SB_API sb_status sb_minimum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a to the power b, for floats with C's special cases. Takes any float type or an integer type.
SB_API sb_status sb_pow(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// fma(x, factor, shift).
SB_API sb_status sb_affine(sb_context *context, sb_tensor y, sb_tensor x, float factor,
                           float shift);
// x * factor.
SB_API sb_status sb_scale(sb_context *context, sb_tensor y, sb_tensor x, float factor);
// -x. Takes any float type or an integer type.
SB_API sb_status sb_negate(sb_context *context, sb_tensor y, sb_tensor x);
// start + weight * (end - start), exact at both ends. Takes any float type.
SB_API sb_status sb_lerp(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end,
                         sb_tensor weight);
// fma(a * factor, b, x).
SB_API sb_status sb_add_product(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                sb_tensor b, float factor);
// fma(a / b, factor, x).
SB_API sb_status sb_add_quotient(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                 sb_tensor b, float factor);
// The maximum with low, and then the minimum with high.
SB_API sb_status sb_clamp(sb_context *context, sb_tensor y, sb_tensor x, float low, float high);
// x less its whole part. Takes any float type.
SB_API sb_status sb_fraction(sb_context *context, sb_tensor y, sb_tensor x);
// The magnitude. Takes any float type or an integer type.
SB_API sb_status sb_abs(sb_context *context, sb_tensor y, sb_tensor x);

// ---- Elementary functions ----

// The square root. Takes any float type.
SB_API sb_status sb_sqrt(sb_context *context, sb_tensor y, sb_tensor x);
// 1 / sqrt(x). Takes any float type.
SB_API sb_status sb_rsqrt(sb_context *context, sb_tensor y, sb_tensor x);
// e to the power x. Takes any float type.
SB_API sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x);
// exp(x) - 1, accurate near zero. Takes any float type.
SB_API sb_status sb_expm1(sb_context *context, sb_tensor y, sb_tensor x);
// The natural logarithm. Takes any float type.
SB_API sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x);
// The logarithm to base 2, exact for its powers. Takes any float type.
SB_API sb_status sb_log2(sb_context *context, sb_tensor y, sb_tensor x);
// The logarithm to base 10, exact for its powers from -10 to 10. Takes any float type.
SB_API sb_status sb_log10(sb_context *context, sb_tensor y, sb_tensor x);
// log(1 + x), accurate near zero. Takes any float type.
SB_API sb_status sb_log1p(sb_context *context, sb_tensor y, sb_tensor x);
// log(exp(a) + exp(b)), without overflow. Takes any float type.
SB_API sb_status sb_logaddexp(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a * log(b), or +0 where a is zero. Takes any float type.
SB_API sb_status sb_xlogy(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// log(p / (1 - p)), where p is x within the bounds.
SB_API sb_status sb_logit(sb_context *context, sb_tensor y, sb_tensor x, float low, float high);
// The error function. Takes any float type.
SB_API sb_status sb_erf(sb_context *context, sb_tensor y, sb_tensor x);
// The sine. Takes any float type.
SB_API sb_status sb_sin(sb_context *context, sb_tensor y, sb_tensor x);
// The cosine. Takes any float type.
SB_API sb_status sb_cos(sb_context *context, sb_tensor y, sb_tensor x);

// ---- Further functions, computed in float64 ----

// The tangent. Takes any float type.
SB_API sb_status sb_tan(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the sine. Takes any float type.
SB_API sb_status sb_asin(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the cosine. Takes any float type.
SB_API sb_status sb_acos(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the tangent. Takes any float type.
SB_API sb_status sb_atan(sb_context *context, sb_tensor y, sb_tensor x);
// The angle of a point, with C's special cases. Takes any float type.
SB_API sb_status sb_atan2(sb_context *context, sb_tensor y, sb_tensor rise, sb_tensor run);
// sqrt(a * a + b * b), without overflow. Takes any float type.
SB_API sb_status sb_hypot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// sin(pi * x) / (pi * x). Takes any float type.
SB_API sb_status sb_sinc(sb_context *context, sb_tensor y, sb_tensor x);
// The hyperbolic sine. Takes any float type.
SB_API sb_status sb_sinh(sb_context *context, sb_tensor y, sb_tensor x);
// The hyperbolic cosine. Takes any float type.
SB_API sb_status sb_cosh(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the hyperbolic sine. Takes any float type.
SB_API sb_status sb_asinh(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the hyperbolic cosine. Takes any float type.
SB_API sb_status sb_acosh(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the hyperbolic tangent. Takes any float type.
SB_API sb_status sb_atanh(sb_context *context, sb_tensor y, sb_tensor x);
// a * log1p(b), or +0 where a is zero. Takes any float type.
SB_API sb_status sb_xlog1py(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// x * pow(2, exponent). Takes any float type.
SB_API sb_status sb_ldexp(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor exponent);
// logaddexp(a / c, b / c) * c, where c is log2(e). Takes any float type.
SB_API sb_status sb_logaddexp2(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// 0 - xlogy(x, x), or -infinity below zero. Takes any float type.
SB_API sb_status sb_entropy_term(sb_context *context, sb_tensor y, sb_tensor x);
// 1 - erf(x), accurate in the tail. Takes any float type.
SB_API sb_status sb_erfc(sb_context *context, sb_tensor y, sb_tensor x);
// exp(x * x) * erfc(x). Takes any float type.
SB_API sb_status sb_erfcx(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the error function. Takes any float type.
SB_API sb_status sb_erfinv(sb_context *context, sb_tensor y, sb_tensor x);
// The inverse of the normal distribution function. Takes any float type.
SB_API sb_status sb_ndtri(sb_context *context, sb_tensor y, sb_tensor x);
// The logarithm of the normal distribution function. Takes any float type.
SB_API sb_status sb_log_ndtr(sb_context *context, sb_tensor y, sb_tensor x);
// Bessel's modified function of the order 0. Takes any float type.
SB_API sb_status sb_i0(sb_context *context, sb_tensor y, sb_tensor x);
// Bessel's modified function of the order 1. Takes any float type.
SB_API sb_status sb_i1(sb_context *context, sb_tensor y, sb_tensor x);
// exp(-abs(x)) * i0(x). Takes any float type.
SB_API sb_status sb_i0e(sb_context *context, sb_tensor y, sb_tensor x);
// exp(-abs(x)) * i1(x). Takes any float type.
SB_API sb_status sb_i1e(sb_context *context, sb_tensor y, sb_tensor x);
// The logarithm of the gamma function's magnitude. Takes any float type.
SB_API sb_status sb_lgamma(sb_context *context, sb_tensor y, sb_tensor x);
// The derivative of lgamma. Takes any float type.
SB_API sb_status sb_digamma(sb_context *context, sb_tensor y, sb_tensor x);
// The derivative of digamma of the whole order n. Takes any float type.
SB_API sb_status sb_polygamma(sb_context *context, sb_tensor y, sb_tensor n, sb_tensor x);
// Hurwitz's zeta function. Takes any float type.
SB_API sb_status sb_zeta(sb_context *context, sb_tensor y, sb_tensor s, sb_tensor q);
// The mass below x of a gamma distribution. Takes any float type.
SB_API sb_status sb_gammainc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x);
// The mass above x of a gamma distribution. Takes any float type.
SB_API sb_status sb_gammaincc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x);
// How a gamma sample x moves with its shape. Takes any float type.
SB_API sb_status sb_gamma_sample_slope(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x);
// How a beta sample x moves with its first shape, over 1 - x. Takes any float type.
SB_API sb_status sb_beta_sample_slope(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                      sb_tensor total);

// ---- Orthogonal polynomials, of a degree up to 1000 and else NaN ----

// Chebyshev's of the first kind. Takes any float type.
SB_API sb_status sb_chebyshev_t(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Chebyshev's of the second kind. Takes any float type.
SB_API sb_status sb_chebyshev_u(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Chebyshev's of the third kind. Takes any float type.
SB_API sb_status sb_chebyshev_v(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Chebyshev's of the fourth kind. Takes any float type.
SB_API sb_status sb_chebyshev_w(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Hermite's, as in physics. Takes any float type.
SB_API sb_status sb_hermite_h(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Hermite's, as in statistics. Takes any float type.
SB_API sb_status sb_hermite_he(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Laguerre's. Takes any float type.
SB_API sb_status sb_laguerre_l(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);
// Legendre's. Takes any float type.
SB_API sb_status sb_legendre_p(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree);

// ---- Activations ----

// The hyperbolic tangent. Takes any float type.
SB_API sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x);
// 1 / (1 + exp(-x)). Takes any float type.
SB_API sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x);
// +0 where x <= 0, else x. Takes any float type.
SB_API sb_status sb_relu(sb_context *context, sb_tensor y, sb_tensor x);
// x * sigmoid(x).
SB_API sb_status sb_silu(sb_context *context, sb_tensor y, sb_tensor x);
// x times the normal distribution function, with erf.
SB_API sb_status sb_gelu(sb_context *context, sb_tensor y, sb_tensor x);
// GELU's approximation with tanh.
SB_API sb_status sb_gelu_tanh(sb_context *context, sb_tensor y, sb_tensor x);
// alpha * expm1(x) where x <= 0, else x.
SB_API sb_status sb_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha);
// scale times: x above zero, else expm1(x * rate) * alpha.
SB_API sb_status sb_scaled_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha,
                               float scale, float rate);
// x above zero, else x * slope.
SB_API sb_status sb_leaky_relu(sb_context *context, sb_tensor y, sb_tensor x, float slope);
// x above zero, else x * slope.
SB_API sb_status sb_prelu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor slope);
// clamp(x + 3, 0, 6) / 6.
SB_API sb_status sb_hardsigmoid(sb_context *context, sb_tensor y, sb_tensor x);
// x * clamp(x + 3, 0, 6) / 6.
SB_API sb_status sb_hardswish(sb_context *context, sb_tensor y, sb_tensor x);
// log1p(exp(x * beta)) / beta, or x past the threshold.
SB_API sb_status sb_softplus(sb_context *context, sb_tensor y, sb_tensor x, float beta,
                             float threshold);
// x * tanh(softplus(x)).
SB_API sb_status sb_mish(sb_context *context, sb_tensor y, sb_tensor x);
// log(sigmoid(x)), without overflow.
SB_API sb_status sb_log_sigmoid(sb_context *context, sb_tensor y, sb_tensor x);
// x * sigmoid(gate).
SB_API sb_status sb_glu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor gate);

// ---- Gradients of activations ----

// From the forward result: dy * fma(-y, y, 1). Takes any float type.
SB_API sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y);
// From the forward result: dy * fma(-y, y, y). Takes any float type.
SB_API sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y);
// From the forward input.
SB_API sb_status sb_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
// From the forward input.
SB_API sb_status sb_silu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
// From the forward input.
SB_API sb_status sb_gelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
// From the forward input.
SB_API sb_status sb_gelu_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor x);
// From the forward input.
SB_API sb_status sb_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 float alpha);
// From the forward result. depth is alpha * scale, and x only gives the sign.
SB_API sb_status sb_scaled_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor y, sb_tensor x, float depth, float scale,
                                        float rate);
// From the forward input.
SB_API sb_status sb_leaky_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor x, float slope);
// From the forward input.
SB_API sb_status sb_prelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   sb_tensor slope);
// What the slope's gradient sums.
SB_API sb_status sb_prelu_slope_terms(sb_context *context, sb_tensor terms, sb_tensor dy,
                                      sb_tensor x);
// +0 at the bounds and beyond, else dy.
SB_API sb_status sb_clamp_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float low, float high);
// From the forward input.
SB_API sb_status sb_hardsigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x);
// From the forward input.
SB_API sb_status sb_hardswish_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor x);
// From the forward input.
SB_API sb_status sb_softplus_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                      float beta, float threshold);
// From the forward input.
SB_API sb_status sb_mish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
// From the forward input.
SB_API sb_status sb_log_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x);
// That of the gate; sb_glu of dy gives that of x.
SB_API sb_status sb_glu_gate_backward(sb_context *context, sb_tensor d_gate, sb_tensor dy,
                                      sb_tensor x, sb_tensor gate);
// dy / (x * (1 - x)) within the bounds, else outside.
SB_API sb_status sb_logit_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float low, float high, float outside);

// ---- Terms of losses ----

// The squared difference.
SB_API sb_status sb_squared_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target);
// Huber's loss.
SB_API sb_status sb_huber_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                float delta);
// Huber's loss divided by its beta.
SB_API sb_status sb_smooth_l1_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                    float beta);
// log1p(exp(-x * target)).
SB_API sb_status sb_soft_margin_terms(sb_context *context, sb_tensor y, sb_tensor x,
                                      sb_tensor target);
// Binary cross-entropy of probabilities.
SB_API sb_status sb_probability_terms(sb_context *context, sb_tensor y, sb_tensor x,
                                      sb_tensor target);
// Binary cross-entropy of logits.
SB_API sb_status sb_logit_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                sb_tensor positive_weight);
// With a factor of 2, or 2 / n for a mean.
SB_API sb_status sb_squared_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                           sb_tensor x, sb_tensor target, float factor);
// With a factor of 1, or 1 / n for a mean.
SB_API sb_status sb_huber_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x, sb_tensor target, float delta, float factor);
// With a factor of 1, or 1 / n for a mean.
SB_API sb_status sb_smooth_l1_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                             sb_tensor x, sb_tensor target, float beta,
                                             float factor);
// From the forward input.
SB_API sb_status sb_soft_margin_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                               sb_tensor x, sb_tensor target);
// From the forward input.
SB_API sb_status sb_probability_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                               sb_tensor x, sb_tensor target);

// ---- Division with a remainder ----

// a / b, rounded down. Takes any float type or an integer type.
SB_API sb_status sb_floor_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// What is left after rounding down, with the sign of b. Takes any float type or an integer type.
SB_API sb_status sb_floor_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a / b, rounded toward zero. Takes an integer type.
SB_API sb_status sb_truncated_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// What is left after rounding toward zero, with the sign of a. Takes any float type or an integer
// type.
SB_API sb_status sb_truncated_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// ---- Bits ----

// The bits that both have. Takes an integer type or bool.
SB_API sb_status sb_bitwise_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// The bits that either has. Takes an integer type or bool.
SB_API sb_status sb_bitwise_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// The bits that only one has. Takes an integer type or bool.
SB_API sb_status sb_bitwise_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// Every bit inverted, or the opposite of a bool. Takes an integer type or bool.
SB_API sb_status sb_bitwise_not(sb_context *context, sb_tensor y, sb_tensor x);
// a << b. Takes an integer type.
SB_API sb_status sb_shift_left(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a >> b, which keeps the sign. Takes an integer type.
SB_API sb_status sb_shift_right(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// ---- Comparisons ----

// a == b. Takes any type; y is bool.
SB_API sb_status sb_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a != b, the only comparison that holds for a NaN. Takes any type; y is bool.
SB_API sb_status sb_not_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a < b. Takes any type; y is bool.
SB_API sb_status sb_less(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a <= b. Takes any type; y is bool.
SB_API sb_status sb_less_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a > b. Takes any type; y is bool.
SB_API sb_status sb_greater(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// a >= b. Takes any type; y is bool.
SB_API sb_status sb_greater_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// ---- Logic and choice ----

// Whether neither is zero. Takes any type; y is bool.
SB_API sb_status sb_logical_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// Whether at most one is zero. Takes any type; y is bool.
SB_API sb_status sb_logical_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// Whether exactly one is zero. Takes any type; y is bool.
SB_API sb_status sb_logical_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
// Whether x is zero. Takes any type; y is bool.
SB_API sb_status sb_logical_not(sb_context *context, sb_tensor y, sb_tensor x);
// a where the condition holds, and else b. Takes any type; the condition is bool.
SB_API sb_status sb_where(sb_context *context, sb_tensor y, sb_tensor condition, sb_tensor a,
                          sb_tensor b);

// End of the generated lines.
// clang-format on

#endif
