// The optimisers' steps, for one tensor and for a list.
#ifndef SB_CL_OPTIMIZER_H
#define SB_CL_OPTIMIZER_H

#include "../lib/map.h"

// Without decay, an infinite weight must not turn its gradient into NaN.
INLINE vreal with_decay(vreal g, vreal weight, vreal decay) {
    return v_select(v_magnitude(decay) == 0, g, v_fma(decay, weight, g));
}

INLINE void adam_step(span weight, span first, span second, span gradient, adam_scalars s) {
    vreal w = get(weight), m = get(first);
    vreal g = with_decay(get(gradient), w, (vreal)(s.decay));
    m = v_fma((vreal)(s.first_rate), v_sub(g, m), m);
    vreal v = v_fma(v_mul((vreal)(s.second_rate), g), g, v_mul((vreal)(s.beta2), get(second)));
    vreal direction = v_div(m, v_fma(v_sqrt(v), (vreal)(s.root_correction), (vreal)(s.epsilon)));
    put(first, m);
    put(second, v);
    w = v_fma(v_negate((vreal)(s.step_size)), direction, v_mul(w, (vreal)(s.shrink_before)));
    put(weight, v_mul(w, (vreal)(s.shrink_after)));
}

INLINE void sgd_step(span weight, span velocity, span gradient, sgd_scalars s) {
    vreal momentum = (vreal)(s.momentum), w = get(weight);
    vreal g = with_decay(get(gradient), w, (vreal)(s.decay));
    vreal v = v_fma(momentum, get(velocity), g);
    put(velocity, v);
    put(weight, v_fma(v_negate((vreal)(s.rate)), s.nesterov ? v_fma(momentum, v, g) : v, w));
}

#endif
