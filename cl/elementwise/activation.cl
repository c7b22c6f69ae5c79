// Activations and their gradients, in float32. Each kernel is a MAP function (lib/map.h): its
// operands have one shape, and a call takes one span of each. samebits/elementwise.h states the
// roundings.
#include "../args/elementwise.h"
#include "../lib/map.h"
#include "../lib/relations.h"
#include "derivatives.h"
#include "log_sigmoid.h"

#define ZERO V(0.0f)
#define ONE V(1.0f)

// ---- The sigmoid and its relatives ----

MAP map_tanh(span y, span x) {
    put_bits(y, v_tanh(get(x)));
}

MAP map_tanh_backward(span dx, span dy, span y) {
    put(dx, tanh_gradient(get(dy), get(y)));
}

MAP map_sigmoid(span y, span x) {
    put_bits(y, v_sigmoid(get(x)));
}

MAP map_sigmoid_backward(span dx, span dy, span y) {
    put(dx, sigmoid_gradient(get(dy), get(y)));
}

MAP map_log_sigmoid(span y, span x) {
    put(y, log_sigmoid(get(x)));
}

MAP map_logit(span y, span x_span, piecewise_scalars s) {
    const vreal x = get(x_span), low = (vreal)(s.low), high = (vreal)(s.high);
    const vreal p = v_select(v_less(x, low), low, v_select(v_less(high, x), high, x));
    put(y, v_log(v_div(p, v_sub(ONE, p))));
}

// The sign is 1 for GLU, and -1 for the gradient of log_sigmoid.
MAP map_gate(span y, span x, span gate, value_scalars sign) {
    put(y, v_mul(get(x), v_sigmoid(v_mul(get(gate), (vreal)(sign.value)))));
}

MAP map_gate_backward(span d_gate, span dy, span x, span gate) {
    const vreal s = v_sigmoid(get(gate));
    put(d_gate, v_mul(v_mul(v_mul(v_sub(ONE, s), s), get(x)), get(dy)));
}

// ---- ReLU and its smooth relatives ----

INLINE vi32 is_positive_or_nan(vreal x) {
    return v_order(x, 0) > 0;
}

MAP map_relu(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_select(is_positive_or_nan(x), x, ZERO));
}

MAP map_relu_backward(span dx, span dy, span x) {
    put(dx, v_select(is_positive_or_nan(get(x)), get(dy), ZERO));
}

MAP map_elu(span y, span x_span, value_scalars alpha) {
    const vreal x = get(x_span);
    put(y, v_select(is_positive_or_nan(x), x, v_mul((vreal)(alpha.value), v_expm1(x))));
}

MAP map_elu_backward(span dx, span dy, span x_span, value_scalars alpha) {
    const vreal x = get(x_span);
    const vreal slope = v_select(is_positive_or_nan(x), ONE, v_mul((vreal)(alpha.value), v_exp(x)));
    put(dx, v_mul(get(dy), slope));
}

MAP map_scaled_elu(span y, span x_span, scaled_elu_scalars s) {
    const vreal x = get(x_span);
    const vreal curve = v_mul(v_expm1(v_mul(x, (vreal)(s.rate))), (vreal)(s.alpha));
    put(y, v_mul(v_select(v_less(ZERO, x), x, curve), (vreal)(s.scale)));
}

MAP map_scaled_elu_backward(span dx, span dy, span y, span x, scaled_elu_scalars s) {
    const vreal curve_slope = v_mul(v_add(get(y), (vreal)(s.depth)), (vreal)(s.rate));
    put(dx, v_mul(get(dy), v_select(v_less(ZERO, get(x)), (vreal)(s.scale), curve_slope)));
}

MAP map_silu(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_mul(x, v_sigmoid(x)));
}

MAP map_silu_backward(span dx, span dy, span x_span) {
    const vreal x = get(x_span), s = v_sigmoid(x);
    put(dx, v_mul(get(dy), v_mul(s, v_fma(x, v_sub(ONE, s), ONE))));
}

#define SQRT_HALF V(0x1.6a09e6p-1f)
#define NORMAL_PEAK V(0x1.988454p-2f) // 1 / sqrt(2 pi)

INLINE vreal normal_cdf(vreal x) {
    return v_fma(v_erf(v_mul(x, SQRT_HALF)), V(0.5f), V(0.5f));
}

MAP map_gelu(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_mul(x, normal_cdf(x)));
}

MAP map_gelu_backward(span dx, span dy, span x_span) {
    const vreal x = get(x_span), bell = v_exp(v_mul(v_mul(x, V(-0.5f)), x));
    put(dx, v_mul(get(dy), v_fma(v_mul(x, NORMAL_PEAK), bell, normal_cdf(x))));
}

#define GELU_SCALE V(0x1.988454p-1f) // sqrt(2 / pi)

INLINE vreal gelu_tanh_factor(vreal x) {
    return v_tanh(v_mul(v_add(x, v_mul(v_mul(v_mul(x, x), x), V(0.044715f))), GELU_SCALE));
}

MAP map_gelu_tanh(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_mul(v_mul(x, V(0.5f)), v_add(gelu_tanh_factor(x), ONE)));
}

MAP map_gelu_tanh_backward(span dx, span dy, span x_span) {
    const vreal x = get(x_span), t = gelu_tanh_factor(x);
    const vreal inner_slope = v_mul(v_add(v_mul(v_mul(x, x), V(0.134145f)), ONE), GELU_SCALE);
    const vreal tanh_term = v_mul(v_mul(v_mul(x, V(0.5f)), v_sub(ONE, v_mul(t, t))), inner_slope);
    put(dx, v_mul(get(dy), v_add(v_mul(v_add(t, ONE), V(0.5f)), tanh_term)));
}

MAP map_softplus(span y, span x_span, softplus_scalars s) {
    const vreal x = get(x_span), beta = (vreal)(s.beta), scaled = v_mul(x, beta);
    put(y, v_select(v_less((vreal)(s.threshold), scaled), x, v_div(v_log1p(v_exp(scaled)), beta)));
}

// Where the condition holds, dy passes with its bits, even those of a NaN.
INLINE vreal pass_or(vi32 condition, vreal dy, vreal computed) {
    return v_select(condition, dy, v_canonical(computed));
}

MAP map_softplus_backward(span dx, span dy_span, span x, softplus_scalars s) {
    const vreal dy = get(dy_span), scaled = v_mul(get(x), (vreal)(s.beta)), e = v_exp(scaled);
    put_bits(dx,
             pass_or(v_less((vreal)(s.threshold), scaled), dy, v_div(v_mul(dy, e), v_add(e, ONE))));
}

INLINE vreal tanh_of_softplus(vreal x) {
    return v_tanh(v_select(v_less(V(20.0f), x), x, v_log1p(v_exp(x))));
}

MAP map_mish(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_mul(x, tanh_of_softplus(x)));
}

MAP map_mish_backward(span dx, span dy, span x_span) {
    const vreal x = get(x_span), t = tanh_of_softplus(x);
    put(dx, v_mul(get(dy), v_add(t, v_mul(v_mul(x, v_sigmoid(x)), v_sub(ONE, v_mul(t, t))))));
}

// ---- Piecewise formulas ----
// Each is so short that a kernel of its own would cost more to compile than a branch costs to run.

INLINE vreal ramp_to_six(vreal x) {
    return v_clamped(v_add(x, V(3.0f)), ZERO, V(6.0f));
}

INLINE vreal piecewise(vreal x, piecewise_scalars s) {
    switch (s.operation) {
    case PIECEWISE_LEAKY_RELU:
        return v_select(v_less(ZERO, x), x, v_mul(x, (vreal)(s.value)));
    case PIECEWISE_HARDSIGMOID:
        return v_div(ramp_to_six(x), V(6.0f));
    case PIECEWISE_HARDSWISH:
        return v_div(v_mul(x, ramp_to_six(x)), V(6.0f));
    default:
        return v_clamped(x, (vreal)(s.low), (vreal)(s.high));
    }
}

MAP map_piecewise(span y, span x, piecewise_scalars s) {
    put(y, piecewise(get(x), s));
}

INLINE vreal piecewise_gradient(vreal dy, vreal x, piecewise_scalars s) {
    const vreal low = (vreal)(s.low), high = (vreal)(s.high), value = (vreal)(s.value);
    switch (s.operation) {
    case PIECEWISE_LEAKY_RELU:
        return pass_or(v_less(ZERO, x), dy, v_mul(dy, value));
    case PIECEWISE_HARDSIGMOID:
        return v_select(v_less(v_abs(x), V(3.0f)), v_canonical(v_mul(dy, V(0x1.555556p-3f))), ZERO);
    case PIECEWISE_HARDSWISH:
        return v_select(
            v_at_most(x, V(-3.0f)), ZERO,
            pass_or(v_less(x, V(3.0f)) == 0, dy, v_mul(dy, v_add(v_div(x, V(3.0f)), V(0.5f)))));
    case PIECEWISE_CLAMP:
        return v_select(v_at_most(x, low) | v_at_most(high, x), ZERO, dy);
    case PIECEWISE_PRELU_SLOPE:
        return v_canonical(v_select(v_less(ZERO, x), ZERO, v_mul(dy, x)));
    default:
        return v_canonical(v_select(v_at_most(low, x) & v_at_most(x, high),
                                    v_div(dy, v_mul(x, v_sub(ONE, x))), value));
    }
}

MAP map_piecewise_backward(span dx, span dy, span x, piecewise_scalars s) {
    put_bits(dx, piecewise_gradient(get(dy), get(x), s));
}

MAP map_prelu(span y, span x_span, span slope) {
    const vreal x = get(x_span);
    put(y, v_select(v_less(ZERO, x), x, v_mul(x, get(slope))));
}

MAP map_prelu_backward(span dx, span dy_span, span x, span slope) {
    const vreal dy = get(dy_span);
    put_bits(dx, pass_or(v_less(ZERO, get(x)), dy, v_mul(dy, get(slope))));
}
