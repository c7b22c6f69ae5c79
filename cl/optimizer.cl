#include "lib/map.h"

INLINE void adam(span weight, span first, span second, vreal g, uint8 scalars) {
    vreal first_rate = SCALAR(0), beta2 = SCALAR(1), second_rate = SCALAR(2);
    vreal root_correction = SCALAR(3), epsilon = SCALAR(4), step_size = SCALAR(5);
    vreal m = get(first);
    m = v_fma(first_rate, v_sub(g, m), m);
    vreal v = v_fma(v_mul(second_rate, g), g, v_mul(beta2, get(second)));
    vreal direction = v_div(m, v_fma(v_sqrt(v), root_correction, epsilon));
    put(first, m);
    put(second, v);
    put(weight, v_fma(v_negate(step_size), direction, get(weight)));
}

MAP(map_adam, adam(y, a, b, get(c), scalars))
