#include "../lib/map.h"
#include "../lib/power.h"

// Of the base or of the exponent. As in PyTorch, it is zero where
// a zero operand would make it NaN.
INLINE vreal gradient(vreal dy, vreal a, vreal b, bool of_base) {
    vreal power = v_pow(a, of_base ? v_sub(b, V(1.0f)) : b);
    vi32 flat = of_base ? v_magnitude(b) == 0
                        : (v_magnitude(a) == 0) & (v_order(b, 0) >= -1) & (v_is_nan(b) == 0);
    return v_select(flat, V(0.0f), v_mul(dy, v_mul(power, of_base ? b : v_log(a))));
}

MAP map_pow(span y, span a, span b) {
    put_bits(y, v_pow(get(a), get(b)));
}

MAP map_pow_backward(span d, span dy, span a, span b, pow_backward_scalars s) {
    put(d, gradient(get(dy), get(a), get(b), s.of_base));
}
