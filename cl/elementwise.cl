#include "lib/derivatives.h"
#include "lib/elementary.h"
#include "lib/map.h"

MAP(map_add, put(y, v_add(get(a), get(b))))
MAP(map_subtract, put(y, v_sub(get(a), get(b))))
MAP(map_multiply, put(y, v_mul(get(a), get(b))))
MAP(map_divide, put(y, v_div(get(a), get(b))))
MAP(map_fma, put(y, v_fma(get(a), get(b), get(c))))
MAP(map_extreme, put_bits(y, v_extreme(get(a), get(b), (int)scalars.s0)))
MAP(map_affine, put(y, v_fma(get(a), SCALAR(0), SCALAR(1))))
MAP(map_divide_by, put(y, v_div(get(a), SCALAR(0))))
MAP(map_abs, put(y, v_abs(get(a))))
MAP(map_sqrt, put(y, v_sqrt(get(a))))
MAP(map_exp, put_bits(y, v_exp(get(a))))
MAP(map_log, put_bits(y, v_log(get(a))))
MAP(map_tanh, put_bits(y, v_tanh(get(a))))
MAP(map_sigmoid, put_bits(y, v_sigmoid(get(a))))
MAP(map_tanh_backward, put(y, tanh_gradient(get(a), get(b))))
MAP(map_sigmoid_backward, put(y, sigmoid_gradient(get(a), get(b))))
