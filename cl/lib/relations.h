// IEEE comparisons, clamping and truncation, all computed on the bits.
#pragma once

#include "arithmetic.h"

// Returns an integer that sorts as x does. Both zeros give 0.
INLINE vi32 signed_magnitude(vreal x) {
    return v_sign(x) != 0U ? -v_magnitude(x) : v_magnitude(x);
}
INLINE vi32 are_numbers(vreal a, vreal b) {
    return v_larger(v_magnitude(a), v_magnitude(b)) <= (i32)INFINITY_BITS;
}
INLINE vi32 v_less(vreal a, vreal b) {
    return are_numbers(a, b) & (signed_magnitude(a) < signed_magnitude(b));
}
INLINE vi32 v_at_most(vreal a, vreal b) {
    return are_numbers(a, b) & (signed_magnitude(a) <= signed_magnitude(b));
}

INLINE vreal v_maximum(vreal a, vreal b) {
    return v_extreme(a, b, 0);
}
INLINE vreal v_clamped(vreal x, vreal low, vreal high) {
    return v_extreme(v_maximum(x, low), high, -1);
}

// Rounds toward zero, to a whole number.
INLINE vreal v_truncated(vreal x) {
    const vi32 exponent = (v_magnitude(x) >> 23) - 127;
    const vu32 fraction =
        (vu32)(FRACTION_BITS) >> v_unsigned(v_smaller(v_larger(exponent, (vi32)(0)), (vi32)(23)));
    return v_from_bits(exponent < 0 ? v_sign(x) : v_bits(x) & ~fraction);
}
