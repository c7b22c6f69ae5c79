// Element-wise ops. The output comes first, and the inputs broadcast to its shape. An input may be
// the very same view as the output. docs/reference/numerics.md says which types may be mixed in one
// call, and states each rounding. Wherever an op takes float32, it also takes 16-bit floats.
#ifndef SAMEBITS_ELEMENTWISE_H
#define SAMEBITS_ELEMENTWISE_H

#include <samebits/tensor.h>

// ---- Arithmetic ----

// These take every type. Integers wrap. In a maximum or a minimum a NaN wins, and -0 is below +0.
SB_API sb_status sb_add(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_maximum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_minimum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These take float and integer types.
SB_API sb_status sb_subtract(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_negate(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_abs(sb_context *context, sb_tensor y, sb_tensor x);

// These take float and integer types, and divide with the quotient rounded down. The remainder has
// the sign of b. An integer division by zero gives 0, and is reported like a bad index.
SB_API sb_status sb_floor_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_floor_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These divide with the quotient rounded toward zero, so the remainder has the sign of a. Both take
// integer types, and the remainder also takes float types.
SB_API sb_status sb_truncated_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_truncated_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These take float types. sb_fma is a * b + c, rounded once. sb_lerp is start + weight * (end -
// start), and is exact at both ends. sb_fraction is x less its whole part, sb_rsqrt is 1 / sqrt(x),
// and sb_hypot is sqrt(a * a + b * b) without overflow.
SB_API sb_status sb_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_fma(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c);
SB_API sb_status sb_lerp(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end,
                         sb_tensor weight);
SB_API sb_status sb_fraction(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_sqrt(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_rsqrt(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_hypot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These take float32. They compute x * factor, fma(x, factor, shift), fma(a * factor, b, x) and
// fma(a / b, factor, x).
SB_API sb_status sb_scale(sb_context *context, sb_tensor y, sb_tensor x, float factor);
SB_API sb_status sb_affine(sb_context *context, sb_tensor y, sb_tensor x, float factor,
                           float shift);
SB_API sb_status sb_add_product(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                sb_tensor b, float factor);
SB_API sb_status sb_add_quotient(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                                 sb_tensor b, float factor);

// ---- Rounding. These take any one float type, and are exact. ----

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

// ---- Elementary functions. These take float types. ----

// sb_expm1 is exp(x) - 1, and is accurate near zero. sb_ldexp is x * pow(2, exponent).
SB_API sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_expm1(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_ldexp(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor exponent);

// sb_log2 is exact for powers of 2, and sb_log10 for the powers of 10 from -10 to 10. sb_log1p is
// log(1 + x), and is accurate near zero.
SB_API sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log2(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log10(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log1p(sb_context *context, sb_tensor y, sb_tensor x);

// These compute log(exp(a) + exp(b)) without overflow, and logaddexp(a / c, b / c) * c with c =
// log2(e).
SB_API sb_status sb_logaddexp(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logaddexp2(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// These compute a * log(b) and a * log1p(b), which are +0 where a is zero. sb_entropy_term is 0 -
// xlogy(x, x), and -infinity below zero.
SB_API sb_status sb_xlogy(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_xlog1py(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_entropy_term(sb_context *context, sb_tensor y, sb_tensor x);

// sb_sinc is sin(pi * x) / (pi * x). sb_atan2 is the angle of a point, with the special cases of
// C's.
SB_API sb_status sb_sin(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_cos(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_tan(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_sinc(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_asin(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_acos(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_atan(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_atan2(sb_context *context, sb_tensor y, sb_tensor rise, sb_tensor run);

// These are the hyperbolic functions and their inverses, and the error function. sb_tanh is among
// the activations.
SB_API sb_status sb_sinh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_cosh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_asinh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_acosh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_atanh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_erf(sb_context *context, sb_tensor y, sb_tensor x);

// ---- Special functions. These take float types, and compute in float64. ----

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
// sb_polygamma is the derivative of digamma of the whole order n. sb_zeta is Hurwitz's zeta
// function.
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

// ---- Activations. These take float32, unless a comment says otherwise. ----
// A backward op takes the gradient dy of the result, and either the forward input x or the result
// y.

// These take float types. The sigmoid is 1 / (1 + exp(-x)). The gradients are dy * fma(-y, y, 1)
// and dy * fma(-y, y, y).
SB_API sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y);
SB_API sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y);

// This is log(sigmoid(x)), without overflow.
SB_API sb_status sb_log_sigmoid(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_log_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x);

// This is log(p / (1 - p)), where p is x clamped to the bounds. The gradient is dy / (x * (1 - x))
// within the bounds, and `outside` beyond them.
SB_API sb_status sb_logit(sb_context *context, sb_tensor y, sb_tensor x, float low, float high);
SB_API sb_status sb_logit_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float low, float high, float outside);

// GLU is x * sigmoid(gate). The gradient of x is sb_glu of dy and the gate.
SB_API sb_status sb_glu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor gate);
SB_API sb_status sb_glu_gate_backward(sb_context *context, sb_tensor d_gate, sb_tensor dy,
                                      sb_tensor x, sb_tensor gate);

// ReLU is +0 where x <= 0, and x elsewhere. The forward op takes float types.
SB_API sb_status sb_relu(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// ELU is alpha * expm1(x) where x <= 0, and x elsewhere.
SB_API sb_status sb_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha);
SB_API sb_status sb_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 float alpha);

// Scaled ELU is scale * x above zero, and scale * alpha * expm1(x * rate) elsewhere. In the
// backward op, depth is alpha * scale, and x only gives the sign.
SB_API sb_status sb_scaled_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha,
                               float scale, float rate);
SB_API sb_status sb_scaled_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor y, sb_tensor x, float depth, float scale,
                                        float rate);

// SiLU is x * sigmoid(x). GELU is x times the normal distribution function, which sb_gelu computes
// with erf and sb_gelu_tanh approximates with tanh.
SB_API sb_status sb_silu(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_silu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
SB_API sb_status sb_gelu(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_gelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
SB_API sb_status sb_gelu_tanh(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_gelu_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor x);

// Softplus is log1p(exp(x * beta)) / beta, and x past the threshold. Mish is x * tanh(softplus(x)).
SB_API sb_status sb_softplus(sb_context *context, sb_tensor y, sb_tensor x, float beta,
                             float threshold);
SB_API sb_status sb_softplus_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                      float beta, float threshold);
SB_API sb_status sb_mish(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_mish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// Leaky ReLU and PReLU are x above zero, and x * slope elsewhere. The gradient of PReLU's slope is
// a sum of the terms that sb_prelu_slope_terms gives.
SB_API sb_status sb_leaky_relu(sb_context *context, sb_tensor y, sb_tensor x, float slope);
SB_API sb_status sb_leaky_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor x, float slope);
SB_API sb_status sb_prelu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor slope);
SB_API sb_status sb_prelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   sb_tensor slope);
SB_API sb_status sb_prelu_slope_terms(sb_context *context, sb_tensor terms, sb_tensor dy,
                                      sb_tensor x);

// These are clamp(x + 3, 0, 6) / 6 and x * clamp(x + 3, 0, 6) / 6.
SB_API sb_status sb_hardsigmoid(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_hardsigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x);
SB_API sb_status sb_hardswish(sb_context *context, sb_tensor y, sb_tensor x);
SB_API sb_status sb_hardswish_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                       sb_tensor x);

// This takes the maximum with low, and then the minimum with high. The gradient is +0 at the bounds
// and beyond them, and dy between them.
SB_API sb_status sb_clamp(sb_context *context, sb_tensor y, sb_tensor x, float low, float high);
SB_API sb_status sb_clamp_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float low, float high);

// ---- Activations in float64 ----
// These two ops are here to check gradients, and are slow. docs/reference/numerics.md has their
// formulas.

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

// ---- Loss terms. These take float32, and give one term for each element. ----

// This is the squared difference. The gradient's factor is 2, or 2 / n for a mean of n terms.
SB_API sb_status sb_squared_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target);
SB_API sb_status sb_squared_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                           sb_tensor x, sb_tensor target, float factor);

// These are Huber's loss, and Huber's loss divided by beta. The gradient's factor is 1, or 1 / n
// for a mean of n terms.
SB_API sb_status sb_huber_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                float delta);
SB_API sb_status sb_huber_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x, sb_tensor target, float delta, float factor);
SB_API sb_status sb_smooth_l1_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                                    float beta);
SB_API sb_status sb_smooth_l1_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                             sb_tensor x, sb_tensor target, float beta,
                                             float factor);

// This is log1p(exp(-x * target)).
SB_API sb_status sb_soft_margin_terms(sb_context *context, sb_tensor y, sb_tensor x,
                                      sb_tensor target);
SB_API sb_status sb_soft_margin_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                               sb_tensor x, sb_tensor target);

// These are the binary cross-entropy of probabilities, and that of logits.
SB_API sb_status sb_probability_terms(sb_context *context, sb_tensor y, sb_tensor x,
                                      sb_tensor target);
SB_API sb_status sb_probability_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                               sb_tensor x, sb_tensor target);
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

// ---- Comparisons, logic and selection. These take every type, unless a comment says not. ----

// The output is bool. Only sb_not_equal holds for a NaN.
SB_API sb_status sb_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_not_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_less(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_less_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_greater(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_greater_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

// The output is bool. An input counts as true wherever it is not zero.
SB_API sb_status sb_logical_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logical_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logical_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);
SB_API sb_status sb_logical_not(sb_context *context, sb_tensor y, sb_tensor x);

// Takes a where the condition holds, and b elsewhere. The condition is bool.
SB_API sb_status sb_where(sb_context *context, sb_tensor y, sb_tensor condition, sb_tensor a,
                          sb_tensor b);

// Takes the magnitude of a and the sign bit of b, also from and for a NaN. It takes only float
// types.
SB_API sb_status sb_copysign(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b);

#endif
