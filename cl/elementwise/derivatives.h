// The gradients of tanh and the sigmoid, from the upstream gradient dy and the result y. The
// recurrent cells use them too.
#pragma once

#include "../lib/arithmetic.h"

INLINE vreal tanh_gradient(vreal dy, vreal y) {
    return v_mul(dy, v_fma(v_negate(y), y, V(1.0f)));
}
INLINE vreal sigmoid_gradient(vreal dy, vreal y) {
    return v_mul(dy, v_fma(v_negate(y), y, y));
}
