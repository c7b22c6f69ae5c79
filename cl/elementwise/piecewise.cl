// Formulas of the basic operations alone, whose roundings docs/formulas.md states. Each is so short
// that a kernel of its own would cost more to compile than the choice among them costs to run.
#include "../args/operations.h"
#include "../lib/map.h"
#include "../lib/relations.h"

#define ZERO V(0.0f)

// `kept` keeps its bits, even those of a NaN.
INLINE vreal kept_or(vi32 keeps, vreal kept, vreal computed) {
    return v_select(keeps, kept, v_canonical(computed));
}

INLINE vreal ramp_to_six(vreal x) {
    return v_clamped(v_add(x, V(3.0f)), ZERO, V(6.0f));
}

INLINE vreal of_one(vreal x, formula_scalars s) {
    switch (s.operation) {
    case LEAKY_RELU:
        return v_select(v_less(ZERO, x), x, v_mul(x, (vreal)(s.value)));
    case HARDSIGMOID:
        return v_div(ramp_to_six(x), V(6.0f));
    case HARDSWISH:
        return v_div(v_mul(x, ramp_to_six(x)), V(6.0f));
    case CLAMP:
        return v_clamped(x, (vreal)(s.low), (vreal)(s.high));
    case INVERSE_ROOT:
        return v_div(V(1.0f), v_sqrt(x));
    default:
        return v_sub(x, v_truncated(x));
    }
}

MAP map_piecewise(span y, span x, formula_scalars s) {
    put(y, of_one(get(x), s));
}

INLINE vreal gradient_of_one(vreal dy, vreal x, formula_scalars s) {
    const vreal low = (vreal)(s.low), high = (vreal)(s.high), value = (vreal)(s.value);
    switch (s.operation) {
    case LEAKY_RELU_GRADIENT:
        return kept_or(v_less(ZERO, x), dy, v_mul(dy, value));
    case HARDSIGMOID_GRADIENT:
        return v_select(v_less(v_abs(x), V(3.0f)), v_canonical(v_mul(dy, V(0x1.555556p-3f))), ZERO);
    case HARDSWISH_GRADIENT:
        return v_select(
            v_at_most(x, V(-3.0f)), ZERO,
            kept_or(v_less(x, V(3.0f)) == 0, dy, v_mul(dy, v_add(v_div(x, V(3.0f)), V(0.5f)))));
    case CLAMP_GRADIENT:
        return v_select(v_at_most(x, low) | v_at_most(high, x), ZERO, dy);
    default:
        return v_canonical(v_select(v_at_most(low, x) & v_at_most(x, high),
                                    v_div(dy, v_mul(x, v_sub(V(1.0f), x))), value));
    }
}

INLINE vreal of_two(vreal a, vreal b, formula_scalars s) {
    const vreal distance = v_abs(v_sub(a, b)), value = (vreal)(s.value);
    const vreal beyond = v_sub(distance, v_mul(value, V(0.5f)));
    switch (s.operation) {
    case PRELU:
        return v_select(v_less(ZERO, a), a, v_mul(a, b));
    case PRELU_SLOPE_TERM:
        return v_select(v_less(ZERO, b), ZERO, v_mul(a, b));
    case SQUARED_TERM:
        return v_mul(distance, distance);
    case HUBER_TERM:
        return v_select(v_less(distance, value), v_mul(v_mul(distance, V(0.5f)), distance),
                        v_mul(beyond, value));
    default:
        return v_select(v_less(distance, value),
                        v_div(v_mul(v_mul(distance, distance), V(0.5f)), value), beyond);
    }
}

MAP map_piecewise_pair(span y, span a, span b, formula_scalars s) {
    const vreal first = get(a), second = get(b);
    put_bits(y, s.operation < PRELU ? gradient_of_one(first, second, s)
                                    : v_canonical(of_two(first, second, s)));
}

// `value` is the factor of a mean, and `high` where the loss turns linear.
INLINE vreal gradient_of_loss(vreal dy, vreal x, vreal target, formula_scalars s) {
    const vreal d = v_sub(x, target), factor = (vreal)(s.value), bend = (vreal)(s.high);
    const vreal scaled = v_mul(dy, factor);
    switch (s.operation) {
    case SQUARED_GRADIENT:
        return v_mul(v_mul(d, factor), dy);
    case HUBER_GRADIENT:
        return v_select(
            v_less(d, v_negate(bend)), v_mul(v_negate(scaled), bend),
            v_select(v_less(bend, d), v_mul(scaled, bend), v_mul(v_mul(d, factor), dy)));
    case SMOOTH_L1_GRADIENT: {
        // Where d has no sign it is zero or NaN, and so is its magnitude.
        const vreal times_sign =
            v_select(v_less(ZERO, d), scaled,
                     v_select(v_less(d, ZERO), v_negate(scaled), v_mul(scaled, v_abs(d))));
        return v_select(v_less(v_abs(d), bend), v_div(v_mul(scaled, d), bend), times_sign);
    }
    default:
        return v_div(v_mul(dy, d), v_maximum(v_mul(x, v_sub(V(1.0f), x)), V(1e-12f)));
    }
}

INLINE vreal of_three(vreal a, vreal b, vreal c, formula_scalars s) {
    switch (s.operation) {
    case ADD_PRODUCT:
        return v_canonical(v_fma(v_mul(b, (vreal)(s.value)), c, a));
    case ADD_QUOTIENT:
        return v_canonical(v_fma(v_div(b, c), (vreal)(s.value), a));
    case MULTIPLY_THEN_ADD:
        return v_canonical(v_add(v_mul(a, b), c));
    case PRELU_GRADIENT:
        return kept_or(v_less(ZERO, b), a, v_mul(a, c));
    case SCALED_ELU_GRADIENT:
        return v_canonical(v_mul(a, v_select(v_less(ZERO, c), (vreal)(s.value),
                                             v_mul(v_add(b, (vreal)(s.low)), (vreal)(s.high)))));
    default:
        return v_canonical(gradient_of_loss(a, b, c, s));
    }
}

MAP map_piecewise_triple(span y, span a, span b, span c, formula_scalars s) {
    put_bits(y, of_three(get(a), get(b), get(c), s));
}
