// Loads and stores of a vec4: four neighbouring elements of float32 or a 16-bit float, which one
// instruction moves where the address is aligned.
#pragma once

#include "../lib/memory.h"

#if SB_KIND == KIND_SOFT
typedef uint4 real4;
#else
typedef float4 real4;
#endif

// Stores to an aligned address. Oclgrind splits the plain store of a vector that was made from
// scalars, and then reports one of the pieces as uninitialised.
#ifdef SB_CHECKED_BY_OCLGRIND
#define STORE_VECTOR(space, scalar, width, p, v) vstore##width(v, 0, (space scalar *)(p))
#else
#define STORE_VECTOR(space, scalar, width, p, v) (*(space scalar##width *)(p) = (v))
#endif

// These are four scalars because LLVM would make shuffles from a vector, which crash Oclgrind.
typedef struct {
    real part[4];
} vec4;

INLINE vec4 vec4_of(real4 v) {
    vec4 q = {{v.s0, v.s1, v.s2, v.s3}};
    return q;
}
INLINE real4 vector_of(vec4 q) {
    return (real4)(q.part[0], q.part[1], q.part[2], q.part[3]);
}

// Points at a tensor's elements, for code that serves both 16-bit and 32-bit floats.
typedef struct {
    global uchar *bytes;
    long are_halves; // no bool, since GPU compilers keep a struct's padding on the stack
} elements;

INLINE elements elements_at(global const void *p, bool are_halves) {
    elements x = {(global uchar *)p, are_halves};
    return x;
}
#define ELEMENTS(p) elements_at(p, IS_HALF(p))

INLINE elements moved_by(elements x, long count) {
    x.bytes += count * (x.are_halves ? 2 : 4);
    return x;
}

INLINE real load_element(elements x) {
    return x.are_halves ? load_one((global half_bits *)x.bytes) : load_one((global real *)x.bytes);
}

INLINE void store_element(elements y, real value) {
    if (y.are_halves)
        v_store((global half_bits *)y.bytes, value);
    else
        v_store((global real *)y.bytes, value);
}

// The address must be a multiple of four elements.
INLINE vec4 load_aligned(elements x) {
#ifdef SB_HALF
    if (x.are_halves) {
        uint2 pairs = *(global const uint2 *)x.bytes;
        vec4 q = {{v_widened(pairs.s0 & 0xffffU), v_widened(pairs.s0 >> 16),
                   v_widened(pairs.s1 & 0xffffU), v_widened(pairs.s1 >> 16)}};
        return q;
    }
#endif
    return vec4_of(*(global const real4 *)x.bytes);
}

INLINE void store_aligned(elements y, vec4 q) {
#ifdef SB_HALF
    if (y.are_halves) {
        const uint2 pairs = (uint2)(v_narrowed(q.part[0]) | v_narrowed(q.part[1]) << 16,
                                    v_narrowed(q.part[2]) | v_narrowed(q.part[3]) << 16);
        STORE_VECTOR(global, uint, 2, y.bytes, pairs);
        return;
    }
#endif
    STORE_VECTOR(global, real, 4, y.bytes, vector_of(q));
}

INLINE bool is_whole_and_aligned(elements x, long stride, int count) {
    return (stride == 1) & (count >= 4) & (((size_t)x.bytes & (x.are_halves ? 7 : 15)) == 0);
}

// Of the four elements `stride` apart, `count` exist. The others read as +0.
INLINE vec4 load_strided(elements x, long stride, int count) {
    vec4 q;
    UNROLL
    for (int i = 0; i < 4; i++)
        q.part[i] = i < count ? load_element(moved_by(x, i * stride)) : V(0.0f);
    return q;
}

INLINE vec4 load_vec4(elements x, long stride, int count) {
    if (is_whole_and_aligned(x, stride, count))
        return load_aligned(x);
    return load_strided(x, stride, count);
}

INLINE void store_vec4(elements y, long stride, int count, vec4 q) {
    if (is_whole_and_aligned(y, stride, count)) {
        store_aligned(y, q);
        return;
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        if (i < count)
            store_element(moved_by(y, i * stride), q.part[i]);
}
