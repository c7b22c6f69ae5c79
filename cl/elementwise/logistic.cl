// The sigmoid's relatives, and the losses made of them. docs/formulas.md states each rounding.
#include "../lib/log1p.h"
#include "../lib/map.h"
#include "../lib/relations.h"

#define ONE V(1.0f)
#define LOWEST_LOGARITHM V(-100.0f)

INLINE vreal plain_softplus(vreal x) {
    return v_select(v_less(V(20.0f), x), x, v_log1p(v_exp(x)));
}

INLINE vreal log_sigmoid(vreal x) {
    return v_sub(v_extreme(x, V(0.0f), -1), v_log1p(v_exp(v_negate(v_abs(x)))));
}

MAP map_softplus(span y, span x_span, formula_scalars s) {
    const vreal x = get(x_span), beta = (vreal)(s.value), scaled = v_mul(x, beta);
    put(y, v_select(v_less((vreal)(s.high), scaled), x, v_div(v_log1p(v_exp(scaled)), beta)));
}

MAP map_softplus_backward(span dx, span dy_span, span x, formula_scalars s) {
    const vreal dy = get(dy_span), scaled = v_mul(get(x), (vreal)(s.value)), e = v_exp(scaled);
    put_bits(dx, v_select(v_less((vreal)(s.high), scaled), dy,
                          v_canonical(v_div(v_mul(dy, e), v_add(e, ONE)))));
}

MAP map_mish(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_mul(x, v_tanh(plain_softplus(x))));
}

MAP map_mish_backward(span dx, span dy, span x_span) {
    const vreal x = get(x_span), t = v_tanh(plain_softplus(x));
    put(dx, v_mul(get(dy), v_add(t, v_mul(v_mul(x, v_sigmoid(x)), v_sub(ONE, v_mul(t, t))))));
}

MAP map_log_sigmoid(span y, span x) {
    put(y, log_sigmoid(get(x)));
}

// `value` is 1, or -1 for the gradient of log_sigmoid.
MAP map_gate(span y, span x, span gate, formula_scalars s) {
    put(y, v_mul(get(x), v_sigmoid(v_mul(get(gate), (vreal)(s.value)))));
}

MAP map_gate_backward(span d_gate, span dy, span x, span gate) {
    const vreal s = v_sigmoid(get(gate));
    put(d_gate, v_mul(v_mul(v_mul(v_sub(ONE, s), s), get(x)), get(dy)));
}

MAP map_logit(span y, span x_span, formula_scalars s) {
    const vreal x = get(x_span), low = (vreal)(s.low), high = (vreal)(s.high);
    const vreal p = v_select(v_less(x, low), low, v_select(v_less(high, x), high, x));
    put(y, v_log(v_div(p, v_sub(ONE, p))));
}

MAP map_logaddexp(span y, span a_span, span b_span) {
    const vreal a = get(a_span), b = get(b_span);
    const vi32 a_leads = v_at_most(b, a);
    const vreal top = v_select(a_leads, a, b), other = v_select(a_leads, b, a);
    const vi32 are_one_infinity = (v_magnitude(a) == (i32)INFINITY_BITS) & (v_bits(a) == v_bits(b));
    put(y, v_select(are_one_infinity, a, v_add(top, v_log1p(v_exp(v_sub(other, top))))));
}

MAP map_xlogy(span y, span a_span, span b_span) {
    const vreal a = get(a_span), b = get(b_span);
    put(y, v_select(v_is_nan(b), b, v_select(v_magnitude(a) == 0, V(0.0f), v_mul(a, v_log(b)))));
}

MAP map_soft_margin_terms(span y, span x, span target) {
    put(y, v_log1p(v_exp(v_mul(v_negate(get(x)), get(target)))));
}

MAP map_soft_margin_backward(span dx, span dy, span x, span target) {
    const vreal t = get(target);
    put(dx, v_mul(v_mul(t, get(dy)), v_sub(v_sigmoid(v_mul(t, get(x))), ONE)));
}

MAP map_probability_terms(span y, span x_span, span target) {
    const vreal x = get(x_span), t = get(target);
    put(y, v_sub(v_mul(v_sub(t, ONE), v_maximum(v_log1p(v_negate(x)), LOWEST_LOGARITHM)),
                 v_mul(t, v_maximum(v_log(x), LOWEST_LOGARITHM))));
}

MAP map_logit_terms(span y, span x_span, span target, span positive_weight) {
    const vreal x = get(x_span), t = get(target), extra = v_sub(get(positive_weight), ONE);
    const vreal weight = v_select(v_magnitude(extra) == 0, ONE, v_add(v_mul(extra, t), ONE));
    put(y, v_sub(v_mul(v_sub(ONE, t), x), v_mul(weight, log_sigmoid(x))));
}

// `value` is the scale, `low` alpha, and `high` the rate.
MAP map_scaled_elu(span y, span x_span, formula_scalars s) {
    const vreal x = get(x_span), curve = v_mul(v_expm1(v_mul(x, (vreal)(s.high))), (vreal)(s.low));
    put(y, v_mul(v_select(v_less(V(0.0f), x), x, curve), (vreal)(s.value)));
}
