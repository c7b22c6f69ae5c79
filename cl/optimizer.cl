#include "lib/map.h"

// Without decay, an infinite weight must not turn its gradient into NaN.
INLINE vreal with_decay(vreal g, vreal weight, vreal decay) {
    return v_select(v_magnitude(decay) == 0, g, v_fma(decay, weight, g));
}

INLINE void adam(span weight, span first, span second, vreal g, uint8 scalars) {
    vreal first_rate = SCALAR(0), beta2 = SCALAR(1), second_rate = SCALAR(2);
    vreal root_correction = SCALAR(3), epsilon = SCALAR(4), step_size = SCALAR(5);
    vreal w = get(weight), m = get(first);
    g = with_decay(g, w, SCALAR(6));
    m = v_fma(first_rate, v_sub(g, m), m);
    vreal v = v_fma(v_mul(second_rate, g), g, v_mul(beta2, get(second)));
    vreal direction = v_div(m, v_fma(v_sqrt(v), root_correction, epsilon));
    put(first, m);
    put(second, v);
    put(weight, v_fma(v_negate(step_size), direction, v_mul(w, SCALAR(7))));
}

MAP(map_adam, adam(y, a, b, get(c), scalars))

INLINE void sgd(span weight, span velocity, vreal g, uint8 scalars) {
    vreal rate = SCALAR(0), momentum = SCALAR(1), w = get(weight);
    g = with_decay(g, w, SCALAR(2));
    vreal v = v_fma(momentum, get(velocity), g);
    put(velocity, v);
    put(weight, v_fma(v_negate(rate), scalars.s3 ? v_fma(momentum, v, g) : v, w));
}

MAP(map_sgd, sgd(y, a, get(b), scalars))
