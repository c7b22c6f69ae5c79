// The element-wise parts of layer and RMS normalisation. A row's statistics arrive broadcast.
#include "lib/map.h"

// a: a row's sum of squares. Scalars: n, epsilon.
MAP(map_inverse_deviation,
    put(y, v_div(V(1.0f), v_sqrt(v_add(v_div(get(a), SCALAR(0)), SCALAR(1))))))

// In place on y = g - mean(g). a: the normalised x; b: the row's mean of g * a; c: its inverse
// deviation.
MAP(map_normalization_gradient, put(y, v_mul(get(c), v_fma(v_negate(get(a)), get(b), get(y)))))
