// Functions made of the elementary ones. Each rounding is part of the contract: docs/formulas.md.
#include "../lib/log1p.h"
#include "../lib/map.h"

#define EXACT_POWERS_OF_TEN 10
#define GELU_SCALE V(0x1.988454p-1f) // sqrt(2 / pi)
#define GELU_CUBIC V(0.044715f)

MAP map_log2(span y, span x_span) {
    const vreal x = get(x_span);
    const unpacked parts = v_unpack(x);
    const vi32 is_power = (parts.significand == HIDDEN_BIT) & (v_bits(x) - 1U < INFINITY_BITS - 1U);
    put(y,
        v_select(is_power, v_from_int(parts.exponent - 127), v_div(v_log(x), V(0x1.62e430p-1f))));
}

MAP map_log10(span y, span x_span) {
    const vreal x = get(x_span);
    vreal result = v_div(v_log(x), V(0x1.26bb1cp1f)), power = V(1.0f);
    // Only the power nearest to the result can be x.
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

// From the nearer end, so that both are exact.
MAP map_lerp(span y, span start, span end, span weight) {
    const vreal w = get(weight);
    const vi32 is_near_start = v_order(w, 0) < v_order(V(0.5f), 0);
    put(y, v_fma(v_sub(get(end), get(start)), v_select(is_near_start, w, v_sub(w, V(1.0f))),
                 v_select(is_near_start, get(start), get(end))));
}

INLINE vreal gelu_curve(vreal x) {
    return v_tanh(v_mul(v_add(x, v_mul(v_mul(v_mul(x, x), x), GELU_CUBIC)), GELU_SCALE));
}

MAP map_gelu_tanh(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_mul(v_mul(x, V(0.5f)), v_add(gelu_curve(x), V(1.0f))));
}

MAP map_gelu_tanh_backward(span dx, span dy, span x_span) {
    const vreal x = get(x_span), t = gelu_curve(x);
    const vreal inner_slope = v_mul(v_add(v_mul(v_mul(x, x), V(0.134145f)), V(1.0f)), GELU_SCALE);
    const vreal of_curve =
        v_mul(v_mul(v_mul(x, V(0.5f)), v_sub(V(1.0f), v_mul(t, t))), inner_slope);
    put(dx, v_mul(get(dy), v_add(v_mul(v_add(t, V(1.0f)), V(0.5f)), of_curve)));
}
