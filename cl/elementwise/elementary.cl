// Elementary functions in float32. Each kernel is a MAP function (lib/map.h): its operands have one
// shape, and a call takes one span of each. samebits/elementwise.h states the roundings.
#include "../lib/log1p.h"
#include "../lib/map.h"
#include "../lib/relations.h"
#include "../lib/trigonometric.h"

#define LN_2 V(0x1.62e430p-1f)
#define LN_10 V(0x1.26bb1cp1f)
#define EXACT_POWERS_OF_TEN 10

MAP map_exp(span y, span x) {
    put_bits(y, v_exp(get(x)));
}

MAP map_expm1(span y, span x) {
    put_bits(y, v_expm1(get(x)));
}

MAP map_log(span y, span x) {
    put_bits(y, v_log(get(x)));
}

MAP map_log2(span y, span x_span) {
    const vreal x = get(x_span);
    const unpacked parts = v_unpack(x);
    const vi32 is_power = (parts.significand == HIDDEN_BIT) & (v_bits(x) - 1U < INFINITY_BITS - 1U);
    put(y, v_select(is_power, v_from_int(parts.exponent - 127), v_div(v_log(x), LN_2)));
}

MAP map_log10(span y, span x_span) {
    const vreal x = get(x_span);
    vreal result = v_div(v_log(x), LN_10), power = V(1.0f);
    // Only the power of ten nearest to the result can equal x. It is built by squaring.
    const vi32 n = v_rounded_int(v_add(v_capped(v_abs(result), V(64.0f)), V(ROUNDER)));
    vreal square = V(10.0f);
    UNROLL
    for (int bit = 1; bit <= EXACT_POWERS_OF_TEN; bit *= 2) {
        power = v_select((n & bit) != 0, v_mul(power, square), power);
        square = v_mul(square, square);
    }
    const vi32 is_below_one = v_bits(x) < ONE_BITS;
    power = v_select(is_below_one, v_div(V(1.0f), power), power);
    const vi32 is_power = (n <= EXACT_POWERS_OF_TEN) & (v_bits(x) == v_bits(power));
    put(y, v_select(is_power, v_from_int(is_below_one ? -n : n), result));
}

MAP map_log1p(span y, span x) {
    put(y, v_log1p(get(x)));
}

MAP map_logaddexp(span y, span a_span, span b_span) {
    const vreal a = get(a_span), b = get(b_span);
    const vi32 a_is_max = v_at_most(b, a);
    const vreal high = v_select(a_is_max, a, b), low = v_select(a_is_max, b, a);
    const vi32 same_infinity = (v_magnitude(a) == (i32)INFINITY_BITS) & (v_bits(a) == v_bits(b));
    put(y, v_select(same_infinity, a, v_add(high, v_log1p(v_exp(v_sub(low, high))))));
}

MAP map_xlogy(span y, span a_span, span b_span) {
    const vreal a = get(a_span), b = get(b_span);
    put(y, v_select(v_is_nan(b), b, v_select(v_magnitude(a) == 0, V(0.0f), v_mul(a, v_log(b)))));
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
