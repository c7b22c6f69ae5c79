// This is log1p in float32. Every operation here is part of the numerical contract.
#pragma once

#include "elementary.h"

// Takes log(1 + x), and adds a correction for what the rounding of 1 + x lost.
INLINE vreal v_log1p(vreal x) {
    const vreal whole = v_add(x, V(1.0f));
    const vreal lost = v_div(v_sub(x, v_sub(whole, V(1.0f))), whole);
    const vreal result =
        v_add(v_log(whole), v_select(v_magnitude(lost) < (i32)INFINITY_BITS, lost, V(0.0f)));
    return v_select(v_magnitude(x) == 0, x, result);
}
