// Turns one random word into a standard normal value, by the inverse distribution function. The
// formula is part of the numerical contract.
#pragma once

#include "../lib/elementary.h"

// This polynomial serves about one value in a thousand.
INLINE vreal normal_tail(vreal w) {
    vreal t = v_sub(v_sqrt(w), V(3.5f));
    vreal tail = v_fma(V(0x1.ad9da0p-15f), t, V(-0x1.307982p-12f));
    tail = v_fma(tail, t, V(0x1.5d3fe8p-11f));
    tail = v_fma(tail, t, V(-0x1.048506p-10f));
    tail = v_fma(tail, t, V(0x1.8f9f1cp-10f));
    tail = v_fma(tail, t, V(-0x1.7d1e86p-9f));
    tail = v_fma(tail, t, V(0x1.2fe1e8p-8f));
    tail = v_fma(tail, t, V(0x1.6cb4d0p+0f));
    tail = v_fma(tail, t, V(0x1.2de4cap+2f));
    return tail;
}

INLINE vreal normal_centre(vreal w) {
    vreal c = v_sub(w, V(3.125f));
    vreal centre = v_fma(V(0x1.25a3c0p-30f), c, V(-0x1.c781cep-28f));
    centre = v_fma(centre, c, V(-0x1.4cc6eap-25f));
    centre = v_fma(centre, c, V(0x1.444a82p-21f));
    centre = v_fma(centre, c, V(-0x1.0269f8p-19f));
    centre = v_fma(centre, c, V(-0x1.49aefcp-16f));
    centre = v_fma(centre, c, V(0x1.14d3bap-12f));
    centre = v_fma(centre, c, V(-0x1.1297b0p-10f));
    centre = v_fma(centre, c, V(-0x1.1799cap-7f));
    centre = v_fma(centre, c, V(0x1.5bc944p-2f));
    centre = v_fma(centre, c, V(0x1.2b57ecp+1f));
    return centre;
}

// Converts up to four words at once. A word's highest bit is the sign, and the other 31 give the
// two-sided tail probability q = (m + 1/2) * 2^-31.
INLINE void normals_from_words(vreal *z, const vu32 *words, int count) {
    vreal q[4], w[4];
    vi32 largest = (vi32)(0);
    UNROLL
    for (int i = 0; i < count; i++) {
        vi32 m = v_signed(words[i] & MAGNITUDE_BITS);
        vreal low = v_fma(v_from_int(m & 0xff), V(0x1p-31f), V(0x1p-32f));
        q[i] = v_fma(v_from_int(m >> 8), V(0x1p-23f), low);
        w[i] = v_abs(log_of_normal(v_bits(v_mul(q[i], v_sub(V(2.0f), q[i]))), (vi32)(0)));
        z[i] = normal_centre(w[i]);
        largest = v_larger(largest, v_magnitude(w[i]));
    }
    if (v_any(largest >= v_magnitude(V(6.25f)))) {
        UNROLL
        for (int i = 0; i < count; i++)
            z[i] = v_select(v_magnitude(w[i]) < v_magnitude(V(6.25f)), z[i], normal_tail(w[i]));
    }
    UNROLL
    for (int i = 0; i < count; i++)
        z[i] = v_from_bits(v_bits(v_mul(z[i], v_sub(V(1.0f), q[i]))) | (words[i] & SIGN_BIT));
}

INLINE vreal v_normal_from_word(vu32 word) {
    vreal z;
    normals_from_words(&z, &word, 1);
    return z;
}
