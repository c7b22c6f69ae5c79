// Further element-wise functions.
#include "../lib/elementary.h"
#include "../lib/map.h"
#include "../lib/trigonometric.h"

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

MAP map_relu(span y, span x) {
    put(y, relu(get(x)));
}

MAP map_relu_backward(span dx, span dy, span x) {
    put(dx, v_select(is_positive_or_nan(get(x)), get(dy), V(0.0f)));
}

MAP map_elu(span y, span x, value_scalars alpha) {
    put(y, elu(get(x), (vreal)(alpha.value)));
}

MAP map_elu_backward(span dx, span dy, span x, value_scalars alpha) {
    put(dx, v_mul(get(dy), elu_slope(get(x), (vreal)(alpha.value))));
}

MAP map_silu(span y, span x) {
    put(y, silu(get(x)));
}

MAP map_silu_backward(span dx, span dy, span x) {
    put(dx, v_mul(get(dy), silu_slope(get(x))));
}

MAP map_gelu(span y, span x) {
    put(y, gelu(get(x)));
}

MAP map_gelu_backward(span dx, span dy, span x) {
    put(dx, v_mul(get(dy), gelu_slope(get(x))));
}

MAP map_expm1(span y, span x) {
    put_bits(y, v_expm1(get(x)));
}

MAP map_erf(span y, span x) {
    put_bits(y, v_erf(get(x)));
}

MAP map_sin(span y, span x) {
    put_bits(y, v_sin(get(x)));
}

MAP map_cos(span y, span x) {
    put_bits(y, v_cos(get(x)));
}
