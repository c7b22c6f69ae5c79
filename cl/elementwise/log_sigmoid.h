// The logarithm of the sigmoid, which an activation and a loss share.
#pragma once

#include "../lib/log1p.h"

INLINE vreal log_sigmoid(vreal x) {
    return v_sub(v_extreme(x, V(0.0f), -1), v_log1p(v_exp(v_negate(v_abs(x)))));
}
