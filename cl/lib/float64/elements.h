// Loads an element of any float type as a float64, and stores a float64 as such an element. A
// 16-bit result is rounded twice: to float32, and then to its own type.
#pragma once

#include "../convert.h"
#include "arithmetic.h"

#if SB_DOUBLES
#define d_widened(bits) ((f64)as_float((uint)(bits)))
#define d_narrowed(x) v_bits(v_canonical((real)(x)))
#else
#define d_widened(bits) float_from_float(bits, TYPE_FLOAT64, TYPE_FLOAT32)
#define d_narrowed(x) float_from_float(x, TYPE_FLOAT32, TYPE_FLOAT64)
#endif

D_FUNCTION f64 d_of_element(ulong bits, uint type) {
    if (type_size(type) == 8)
        return d_from_bits(bits);
    return d_widened(type_size(type) == 4 ? bits : float_from_float(bits, TYPE_FLOAT32, type));
}

D_FUNCTION ulong d_as_element(f64 x, uint type) {
    if (type_size(type) == 8)
        return d_bits(d_canonical(x));
    const ulong bits = d_narrowed(x);
    return type_size(type) == 4 ? bits : float_from_float(bits, type, TYPE_FLOAT32);
}

INLINE f64 d_load(element x) {
    return d_of_element(load_bits(x), x.type);
}
INLINE void d_store(element y, f64 x) {
    store_bits(y, d_as_element(x, y.type));
}
