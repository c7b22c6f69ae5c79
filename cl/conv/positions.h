// Turns positions along an axis of an image, which must be below 2^22 in magnitude, into indices.
#pragma once

#include "../lib/map.h"
#include "../lib/relations.h"

#define ZERO V(0.0f)
#define HALF V(0.5f)
#define ONE V(1.0f)
#define FARTHEST V(0x1p21f) // beyond any axis

INLINE vi32 get_int(span x) {
    return v_signed(v_bits(get(x)));
}

INLINE vi32 nearest_int(vreal x) {
    return v_rounded_int(v_add(x, V(ROUNDER)));
}

INLINE vi32 floor_int(vreal x) {
    const vi32 nearest = nearest_int(x);
    return v_less(x, v_from_int(nearest)) ? nearest - 1 : nearest;
}

INLINE vi32 ceiling_int(vreal x) {
    return -floor_int(v_negate(x));
}
