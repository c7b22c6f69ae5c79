// These float64 wrappers serve kernels and the host. With SB_DOUBLES an f64 is the device's own
// type. Without, it is a bit pattern, and its arithmetic is done in integers.
#pragma once

#include "soft.h"

#ifdef __OPENCL_C_VERSION__
#define TABLE static constant
#define TABLE_SPACE constant
#else
// Truth values are joined with & and | here, so that kernels select and do not branch.
#if __clang_major__ >= 14
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif
#define TABLE static const
#define TABLE_SPACE const
#endif

#if SB_DOUBLES
#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define d_bits(x) __builtin_astype((f64)(x), ulong)
#define d_from_bits(bits) __builtin_astype((ulong)(bits), f64)
#ifdef SB_DECLARE_BUILT_INS
DECLARE_ARITHMETIC(double);
DECLARE_ARITHMETIC(double8);
#endif
#define d_fma(a, b, c) fma(a, b, c)
#define d_sqrt(x) sqrt(x)
#define D_UNROLL _Pragma("unroll")
#if SB_GPU
typedef f64 f64_lanes;
#define D_LANES 1
#else
// A vector holds FLOAT64_LANES doubles.
typedef double8 __attribute__((aligned(8))) f64_lanes;
typedef float8 __attribute__((aligned(4))) f32_lanes; // for loading and storing those as float32
#define D_LANES FLOAT64_LANES
#endif
#else
typedef double f64;
INLINE u64 d_bits(f64 x) {
    u64 bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
INLINE f64 d_from_bits(u64 bits) {
    f64 x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
#define d_fma(a, b, c) __builtin_fma(a, b, c)
#define d_sqrt(x) __builtin_sqrt(x)
#define D_UNROLL
#undef NO_UNROLL
#define NO_UNROLL
#undef IN_ORDER
#define IN_ORDER
#endif
#ifdef SB_INLINE_PTX
// NVIDIA's assembler may fuse a multiply and an add unless they name their rounding. Its compiler
// would make an unnamed multiply of a division by a power of two.
#define IN_PTX(name, instruction)                                                                  \
    INLINE f64 name(f64 a, f64 b) {                                                                \
        f64 r;                                                                                     \
        __asm__(instruction " %0, %1, %2;" : "=d"(r) : "d"(a), "d"(b));                            \
        return r;                                                                                  \
    }
IN_PTX(d_add, "add.rn.f64")
IN_PTX(d_sub, "sub.rn.f64")
IN_PTX(d_mul, "mul.rn.f64")
IN_PTX(d_div, "div.rn.f64")
#else
#define d_add(a, b) ((a) + (b))
#define d_sub(a, b) ((a) - (b))
#define d_mul(a, b) ((a) * (b))
#define d_div(a, b) ((a) / (b))
#endif
#define d_less(a, b) ((a) < (b))
// D widens a float32 literal.
#define D(literal) ((f64)(literal))

#else
typedef u64 f64;
typedef f64 f64_lanes;
#define D_LANES 1
#define d_bits(x) (x)
#define d_from_bits(bits) ((u64)(bits))
#define d_add(a, b) soft_fma64(a, D_ONE_BITS, b)
#define d_sub(a, b) soft_fma64(a, D_ONE_BITS, (b) ^ D_SIGN)
#define d_mul(a, b) soft_fma64(a, b, D_SIGN)
#define d_fma(a, b, c) soft_fma64(a, b, c)
#define d_div(a, b) soft_div64(a, b)
#define d_sqrt(x) soft_sqrt64(x)
#define D_UNROLL NO_UNROLL

INLINE bool d_less(f64 a, f64 b) {
    const i64 a_magnitude = (i64)(a & D_MAGNITUDE), b_magnitude = (i64)(b & D_MAGNITUDE);
    return (a_magnitude <= (i64)D_INFINITY_BITS) & (b_magnitude <= (i64)D_INFINITY_BITS) &
           ((a & D_SIGN ? -a_magnitude : a_magnitude) < (b & D_SIGN ? -b_magnitude : b_magnitude));
}

INLINE f64 widened_literal(u32 bits) {
    const u64 size = bits & MAGNITUDE_BITS;
    return (u64)(bits & SIGN_BIT) << 32 | (size == 0 ? 0 : (size << 29) + (896UL << 52));
}
#define D(literal) widened_literal(as_uint(literal))
#endif

// D_FUNCTION marks the larger functions. A variant for large tensors inlines and vectorises them,
// and any other calls them, so that it compiles quickly.
#if SB_DOUBLES && defined(FIXED_OPERATION)
#define D_FUNCTION INLINE
#else
#define D_FUNCTION OUT_OF_LINE
#endif

#define D_NAN d_from_bits(D_NAN_BITS)
#define D_INFINITY d_from_bits(D_INFINITY_BITS)
#define D_MINUS_INFINITY d_from_bits(D_SIGN | D_INFINITY_BITS)

INLINE i64 d_magnitude(f64 x) {
    return (i64)(d_bits(x) & D_MAGNITUDE);
}
INLINE u64 d_sign(f64 x) {
    return d_bits(x) & D_SIGN;
}
INLINE f64 d_abs(f64 x) {
    return d_from_bits(d_bits(x) & D_MAGNITUDE);
}
// Negates x if `sign` is the sign bit, and returns it unchanged if `sign` is 0.
INLINE f64 d_flipped(f64 x, u64 sign) {
    return d_from_bits(d_bits(x) ^ sign);
}
INLINE f64 d_negate(f64 x) {
    return d_flipped(x, D_SIGN);
}
INLINE bool d_is_zero(f64 x) {
    return d_magnitude(x) == 0;
}
INLINE bool d_is_nan(f64 x) {
    return d_magnitude(x) > (i64)D_INFINITY_BITS;
}
INLINE bool d_is_infinite(f64 x) {
    return d_magnitude(x) == (i64)D_INFINITY_BITS;
}
INLINE bool d_is_finite(f64 x) {
    return d_magnitude(x) < (i64)D_INFINITY_BITS;
}
INLINE f64 d_canonical(f64 x) {
    return d_is_nan(x) ? D_NAN : x;
}
// Returns x with its magnitude capped at that of `limit`. NaN stays.
INLINE f64 d_capped(f64 x, f64 limit) {
    return d_less(limit, d_abs(x)) ? d_flipped(limit, d_sign(x)) : x;
}
INLINE f64 d_power_of_two(i64 n) {
    return d_from_bits((u64)(n + 1023) << 52);
}

// Adding this to x, |x| < 2^51, leaves the nearest integer in the low bits.
#define D_ROUNDER D(0x1.8p52f)
INLINE i64 d_rounded_int(f64 x_plus_rounder) {
    return (i64)(d_bits(x_plus_rounder) - d_bits(D_ROUNDER));
}
// The conversion is exact for |n| < 2^51.
INLINE f64 d_from_int(i64 n) {
    return d_sub(d_from_bits(d_bits(D_ROUNDER) + (u64)n), D_ROUNDER);
}

INLINE f64 d_truncate(f64 x) {
    const i64 power = (d_magnitude(x) >> 52) - 1023;
    const u64 dropped = power < 0 ? D_MAGNITUDE : power > 51 ? 0 : D_FRACTION >> (power & 63);
    return d_from_bits(d_bits(x) & ~dropped);
}
INLINE f64 d_floor(f64 x) {
    const f64 whole = d_truncate(x);
    return d_less(x, whole) ? d_sub(whole, D(1.0f)) : whole;
}
INLINE bool d_is_whole(f64 x) {
    return d_bits(d_truncate(x)) == d_bits(x);
}

// Returns the minimum or the maximum. As in float32, NaN propagates, and -0 is below +0.
INLINE f64 d_extreme(f64 a, f64 b, bool minimum) {
    const bool a_is_lower = d_less(a, b) | (d_is_zero(a) & d_is_zero(b) & (d_sign(a) != 0));
    return (d_is_nan(a) | d_is_nan(b)) ? D_NAN : a_is_lower == minimum ? a : b;
}

INLINE f64 d_horner(TABLE_SPACE u64 *coefficients, int count, f64 x) {
    f64 y = d_from_bits(coefficients[0]);
    D_UNROLL
    for (int i = 1; i < count; i++)
        y = d_fma(y, x, d_from_bits(coefficients[i]));
    return y;
}
#define POLYNOMIAL(table, x) d_horner(table, (int)(sizeof(table) / sizeof(u64)), x)
