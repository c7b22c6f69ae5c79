// The terms of losses and their gradients, in float32. Each kernel is a MAP function (lib/map.h):
// its operands have one shape, and a call takes one span of each. samebits/elementwise.h states
// the roundings.
#include "../args/elementwise.h"
#include "../lib/map.h"
#include "../lib/relations.h"
#include "log_sigmoid.h"

#define ZERO V(0.0f)
#define ONE V(1.0f)
#define LOWEST_LOGARITHM V(-100.0f)

INLINE vreal regression_term(vreal x, vreal target, loss_term_scalars s) {
    const vreal distance = v_abs(v_sub(x, target)), delta = (vreal)(s.delta);
    const vreal linear = v_sub(distance, v_mul(delta, V(0.5f)));
    switch (s.operation) {
    case TERM_SQUARED:
        return v_mul(distance, distance);
    case TERM_HUBER:
        return v_select(v_less(distance, delta), v_mul(v_mul(distance, V(0.5f)), distance),
                        v_mul(linear, delta));
    default:
        return v_select(v_less(distance, delta),
                        v_div(v_mul(v_mul(distance, distance), V(0.5f)), delta), linear);
    }
}

// Formulas without an elementary function share a kernel, because the branch costs less than
// compiling one for each would.
MAP map_regression_terms(span y, span x, span target, loss_term_scalars s) {
    put(y, regression_term(get(x), get(target), s));
}

INLINE vreal term_gradient(vreal dy, vreal x, vreal target, loss_term_scalars s) {
    const vreal error = v_sub(x, target), factor = (vreal)(s.factor), delta = (vreal)(s.delta);
    const vreal scaled = v_mul(dy, factor);
    switch (s.operation) {
    case TERM_SQUARED:
        return v_mul(v_mul(error, factor), dy);
    case TERM_HUBER:
        return v_select(
            v_less(error, v_negate(delta)), v_mul(v_negate(scaled), delta),
            v_select(v_less(delta, error), v_mul(scaled, delta), v_mul(v_mul(error, factor), dy)));
    case TERM_SMOOTH_L1: {
        // An error that has no sign is zero or NaN, and its magnitude then stands in for the sign.
        const vreal times_sign =
            v_select(v_less(ZERO, error), scaled,
                     v_select(v_less(error, ZERO), v_negate(scaled), v_mul(scaled, v_abs(error))));
        return v_select(v_less(v_abs(error), delta), v_div(v_mul(scaled, error), delta),
                        times_sign);
    }
    default:
        return v_div(v_mul(dy, error), v_maximum(v_mul(x, v_sub(ONE, x)), V(1e-12f)));
    }
}

MAP map_terms_backward(span dx, span dy, span x, span target, loss_term_scalars s) {
    put(dx, term_gradient(get(dy), get(x), get(target), s));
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
