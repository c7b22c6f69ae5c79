// Further element-wise functions. In the backward kernels a is dy, and b is the forward input.
#include "lib/elementary.h"
#include "lib/map.h"
#include "lib/trigonometric.h"

INLINE vi32 is_positive_or_nan(vreal x) {
    return v_order(x, 0) > 0;
}

INLINE vreal relu(vreal x) {
    return v_select(is_positive_or_nan(x), x, V(0.0f));
}
INLINE vreal elu(vreal x, vreal alpha) {
    return v_select(is_positive_or_nan(x), x, v_mul(alpha, v_expm1(x)));
}
INLINE vreal elu_slope(vreal x, vreal alpha) {
    return v_select(is_positive_or_nan(x), V(1.0f), v_mul(alpha, v_exp(x)));
}
INLINE vreal silu(vreal x) {
    return v_mul(x, v_sigmoid(x));
}

INLINE vreal silu_slope(vreal x) {
    vreal s = v_sigmoid(x);
    return v_mul(s, v_fma(x, v_sub(V(1.0f), s), V(1.0f)));
}

// The standard normal distribution function.
INLINE vreal normal_share(vreal x) {
    return v_fma(v_erf(v_mul(x, V(0x1.6a09e6p-1f))), V(0.5f), V(0.5f));
}
INLINE vreal gelu(vreal x) {
    return v_mul(x, normal_share(x));
}

INLINE vreal gelu_slope(vreal x) {
    return v_fma(v_mul(x, V(0x1.988454p-2f)), v_exp(v_mul(v_mul(x, V(-0.5f)), x)), normal_share(x));
}

MAP(map_relu, put(y, relu(get(a))))
MAP(map_relu_backward, put(y, v_select(is_positive_or_nan(get(b)), get(a), V(0.0f))))
MAP(map_elu, put(y, elu(get(a), SCALAR(0))))
MAP(map_elu_backward, put(y, v_mul(get(a), elu_slope(get(b), SCALAR(0)))))
MAP(map_silu, put(y, silu(get(a))))
MAP(map_silu_backward, put(y, v_mul(get(a), silu_slope(get(b)))))
MAP(map_gelu, put(y, gelu(get(a))))
MAP(map_gelu_backward, put(y, v_mul(get(a), gelu_slope(get(b)))))
MAP(map_expm1, put_bits(y, v_expm1(get(a))))
MAP(map_erf, put_bits(y, v_erf(get(a))))
MAP(map_sin, put_bits(y, v_sin(get(a))))
MAP(map_cos, put_bits(y, v_cos(get(a))))
