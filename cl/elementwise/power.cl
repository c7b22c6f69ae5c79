// pow and its gradients, in float32. Each kernel is a MAP function (lib/map.h): its operands have
// one shape, and a call takes one span of each.
#include "../args/elementwise.h"
#include "../lib/map.h"
#include "../lib/power.h"

// Returns the gradient of the base a, or of the exponent b. As in PyTorch, it is zero where a zero
// operand would make it NaN.
INLINE vreal pow_gradient(vreal dy, vreal a, vreal b, bool of_base) {
    vreal power = v_pow(a, of_base ? v_sub(b, V(1.0f)) : b);
    vi32 is_zero = of_base ? v_magnitude(b) == 0
                           : (v_magnitude(a) == 0) & (v_order(b, 0) >= -1) & (v_is_nan(b) == 0);
    return v_select(is_zero, V(0.0f), v_mul(dy, v_mul(power, of_base ? b : v_log(a))));
}

MAP map_pow(span y, span a, span b) {
    put_bits(y, v_pow(get(a), get(b)));
}

MAP map_pow_backward(span gradient, span dy, span a, span b, pow_backward_scalars s) {
    put(gradient, pow_gradient(get(dy), get(a), get(b), s.of_base));
}
