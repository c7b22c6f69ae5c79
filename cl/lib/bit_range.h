// A bit range finds the maximum or minimum of many floats in three instructions for each, where
// v_order takes seven. It tracks three extremes of the bits as integers, and one is the answer.
#pragma once

#include "arithmetic.h"

typedef struct {
    vi32 highest;       // the largest float without a sign, if there is one
    vi32 lowest;        // the float nearest to zero, if all have one sign
    vu32 most_negative; // the smallest float with a sign, if there is one
} bit_range;

INLINE bit_range range_of(vreal x) {
    bit_range range = {v_signed(v_bits(x)), v_signed(v_bits(x)), v_bits(x)};
    return range;
}

INLINE bit_range range_with(bit_range range, vreal x) {
    range.highest = v_larger(range.highest, v_signed(v_bits(x)));
    range.lowest = v_smaller(range.lowest, v_signed(v_bits(x)));
    range.most_negative = range.most_negative > v_bits(x) ? range.most_negative : v_bits(x);
    return range;
}

// Returns what v_extreme would give over all the floats of the range.
INLINE vreal range_extreme(bit_range range, i32 flip) {
    const vi32 farthest = flip ? v_signed(range.most_negative) : range.highest;
    const vreal found = v_from_bits(v_unsigned((farthest ^ flip) >= 0 ? farthest : range.lowest));
    return v_select((range.highest > (i32)INFINITY_BITS) |
                        (range.most_negative > (0x80000000U | INFINITY_BITS)),
                    V_NAN, found);
}
