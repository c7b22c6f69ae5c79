// Arithmetic in float32. Each kernel is a MAP function (lib/map.h): its operands have one shape,
// and a call takes one span of each. samebits/elementwise.h states the roundings.
#include "../args/elementwise.h"
#include "../lib/map.h"
#include "../lib/relations.h"

MAP map_add(span y, span a, span b) {
    put(y, v_add(get(a), get(b)));
}

MAP map_subtract(span y, span a, span b) {
    put(y, v_sub(get(a), get(b)));
}

MAP map_multiply(span y, span a, span b) {
    put(y, v_mul(get(a), get(b)));
}

MAP map_divide(span y, span a, span b) {
    put(y, v_div(get(a), get(b)));
}

MAP map_fma(span y, span a, span b, span c) {
    put(y, v_fma(get(a), get(b), get(c)));
}

MAP map_maximum(span y, span a, span b) {
    put_bits(y, v_extreme(get(a), get(b), 0));
}

MAP map_minimum(span y, span a, span b) {
    put_bits(y, v_extreme(get(a), get(b), -1));
}

MAP map_affine(span y, span x, affine_scalars s) {
    put(y, v_fma(get(x), (vreal)(s.factor), (vreal)(s.shift)));
}

MAP map_divide_by(span y, span x, value_scalars divisor) {
    put(y, v_div(get(x), (vreal)(divisor.value)));
}

// Interpolating from the nearer end makes the result exact at both ends.
MAP map_lerp(span y, span start, span end, span weight) {
    const vreal w = get(weight);
    const vi32 is_near_start = v_order(w, 0) < v_order(V(0.5f), 0);
    put(y, v_fma(v_sub(get(end), get(start)), v_select(is_near_start, w, v_sub(w, V(1.0f))),
                 v_select(is_near_start, get(start), get(end))));
}

INLINE vreal plus_term(u32 operation, vreal x, vreal a, vreal b, vreal factor) {
    switch (operation) {
    case ADD_FUSED_PRODUCT:
        return v_fma(v_mul(a, factor), b, x);
    case ADD_QUOTIENT:
        return v_fma(v_div(a, b), factor, x);
    default:
        return v_add(v_mul(a, b), x);
    }
}

// Three formulas share this kernel, because the branch costs less than compiling two more would.
MAP map_add_term(span y, span x, span a, span b, term_scalars s) {
    put(y, plus_term(s.operation, get(x), get(a), get(b), (vreal)(s.factor)));
}

MAP map_fraction(span y, span x_span) {
    const vreal x = get(x_span);
    put(y, v_sub(x, v_truncated(x)));
}

MAP map_abs(span y, span x) {
    put(y, v_abs(get(x)));
}

MAP map_sqrt(span y, span x) {
    put(y, v_sqrt(get(x)));
}

MAP map_rsqrt(span y, span x) {
    put(y, v_div(V(1.0f), v_sqrt(get(x))));
}
