// Gradients of activations, from the upstream gradient and the activation's own result y.
#ifndef SB_CL_DERIVATIVES_H
#define SB_CL_DERIVATIVES_H

#include "../lib/arithmetic.h"

INLINE vreal tanh_gradient(vreal dy, vreal y) {
    return v_mul(dy, v_fma(v_negate(y), y, V(1.0f)));
}
INLINE vreal sigmoid_gradient(vreal dy, vreal y) {
    return v_mul(dy, v_fma(v_negate(y), y, y));
}

#endif
