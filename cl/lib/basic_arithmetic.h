// These wrappers add, subtract, multiply and fuse. With those of arithmetic.h, they are the only
// float32 arithmetic in any kernel.
#pragma once

#include "soft_float.h"

#if SB_KIND == KIND_SOFT
INLINE vreal v_add(vreal a, vreal b) {
    return soft_fma(a, ONE_BITS, b);
}
INLINE vreal v_sub(vreal a, vreal b) {
    return soft_fma(a, ONE_BITS, b ^ SIGN_BIT);
}
INLINE vreal v_mul(vreal a, vreal b) {
    return soft_fma(a, b, SIGN_BIT);
}
INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return soft_fma(a, b, c);
}
INLINE vreal v_from_int(vi32 i) {
    return soft_from_integer((u32)i & SIGN_BIT, i < 0 ? 0 - (u32)i : (u32)i);
}
#else
#ifdef SB_INLINE_PTX
// NVIDIA's assembler may fuse a multiply and an add unless they name their rounding.
INLINE vreal v_add(vreal a, vreal b) {
    vreal r;
    __asm__("add.rn.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
    return r;
}
INLINE vreal v_sub(vreal a, vreal b) {
    vreal r;
    __asm__("sub.rn.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
    return r;
}
INLINE vreal v_mul(vreal a, vreal b) {
    vreal r;
    __asm__("mul.rn.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
    return r;
}
#else
INLINE vreal v_add(vreal a, vreal b) {
    return a + b;
}
INLINE vreal v_sub(vreal a, vreal b) {
    return a - b;
}
INLINE vreal v_mul(vreal a, vreal b) {
    return a * b;
}
#endif
#ifdef __OPENCL_C_VERSION__
INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return fma(a, b, c);
}
#else
INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return __builtin_fmaf(a, b, c);
}
#endif
// The integer must have at most 24 bits, which every device converts exactly.
INLINE vreal v_from_int(vi32 i) {
    return v_convert_float(i);
}
#endif

// Everything below works on bits, because drivers differ in how they compare and select floats.
INLINE vi32 v_magnitude(vreal x) {
    return v_signed(v_bits(x) & MAGNITUDE_BITS);
}
INLINE vu32 v_sign(vreal x) {
    return v_bits(x) & SIGN_BIT;
}
INLINE vreal v_abs(vreal x) {
    return v_from_bits(v_bits(x) & MAGNITUDE_BITS);
}
INLINE vreal v_negate(vreal x) {
    return v_from_bits(v_bits(x) ^ SIGN_BIT);
}
INLINE vi32 v_is_nan(vreal x) {
    return v_magnitude(x) > (i32)INFINITY_BITS;
}
INLINE vreal v_select(vi32 condition, vreal yes, vreal no) {
    return v_from_bits(condition ? v_bits(yes) : v_bits(no));
}
#define V_NAN v_from_bits((vu32)(NAN_BITS))
#define V_INFINITY v_from_bits((vu32)(INFINITY_BITS))
#define V_MINUS_ZERO v_from_bits((vu32)(SIGN_BIT))

// Replaces any NaN by the one NaN that arithmetic ops store, since devices differ in payloads.
INLINE vreal v_canonical(vreal x) {
    return v_select(v_is_nan(x), V_NAN, x);
}

// Adding this to x, |x| < 2^22, leaves the nearest integer in the low bits.
#define ROUNDER 0x1.8p23f
INLINE vi32 v_rounded_int(vreal x_plus_rounder) {
    return v_signed(v_bits(x_plus_rounder) - 0x4b400000U);
}

// A finite x other than zero has |x| = significand * 2^(exponent - 150), with bit 23 set.
typedef struct {
    vi32 exponent;
    vu32 significand;
} unpacked;

INLINE unpacked v_unpack(vreal x) {
    vi32 magnitude = v_magnitude(x);
    vi32 subnormal = magnitude < (i32)HIDDEN_BIT;
    vi32 normal = subnormal ? v_magnitude(v_from_int(magnitude & (i32)FRACTION_BITS)) : magnitude;
    unpacked parts = {(normal >> 23) - (subnormal ? (vi32)(149) : (vi32)(0)),
                      (v_unsigned(normal) & FRACTION_BITS) | HIDDEN_BIT};
    return parts;
}
