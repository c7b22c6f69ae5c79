// Arithmetic and the basic functions, element by element.
#include "../lib/elementary.h"
#include "../lib/map.h"
#include "derivatives.h"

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

MAP map_abs(span y, span x) {
    put(y, v_abs(get(x)));
}

MAP map_sqrt(span y, span x) {
    put(y, v_sqrt(get(x)));
}

MAP map_exp(span y, span x) {
    put_bits(y, v_exp(get(x)));
}

MAP map_log(span y, span x) {
    put_bits(y, v_log(get(x)));
}

MAP map_tanh(span y, span x) {
    put_bits(y, v_tanh(get(x)));
}

MAP map_sigmoid(span y, span x) {
    put_bits(y, v_sigmoid(get(x)));
}

MAP map_tanh_backward(span dx, span dy, span y) {
    put(dx, tanh_gradient(get(dy), get(y)));
}

MAP map_sigmoid_backward(span dx, span dy, span y) {
    put(dx, sigmoid_gradient(get(dy), get(y)));
}
