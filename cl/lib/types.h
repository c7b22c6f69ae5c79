// These scalar and vector types serve code that compiles both as OpenCL C and as host C.
//
// Every build defines SB_KIND (config.h), SB_GPU (the schedule), SB_LANES (elements in a vector: 1,
// 4, 8 or 16) and GROUP_SIZE. A program that has nothing to put side by side defines
// SCALAR_PROGRAM, and is always built with one lane.
#pragma once

#include "../args/types.h"

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#include "built_ins.h"
#else
#include <stdbool.h>
#include <string.h>
#define SB_LANES 1
#define INLINE static inline
#define OUT_OF_LINE static inline
INLINE u32 as_uint(float x) {
    u32 bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
INLINE float as_float(u32 bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
#endif

// In software floating point a real is its bit pattern, so the compiler sees no float to rewrite.
#if SB_KIND == KIND_SOFT
#if SB_LANES != 1
#error "soft arithmetic is scalar"
#endif
typedef u32 real;
#define REAL(literal) as_uint(literal)
#define real_bits(x) (x)
#define real_from_bits(bits) ((u32)(bits))
#define UNROLL
#else
typedef float real;
#define REAL(literal) (literal)
#define real_bits(x) as_uint(x)
#define real_from_bits(bits) as_float((u32)(bits))
#ifdef __OPENCL_C_VERSION__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif
#endif
#define NO_UNROLL _Pragma("nounroll")
// Put IN_ORDER before a loop that carries a float through + or *. Intel's CPU compiler would
// otherwise split the chain over vector lanes, even without relaxed math.
#define IN_ORDER _Pragma("clang loop vectorize(disable)")

#if SB_LANES == 1
typedef real vreal;
typedef u32 vu32;
typedef i32 vi32;
#define v_bits(x) real_bits(x)
#define v_from_bits(bits) real_from_bits(bits)
#define v_signed(x) ((i32)(x))
#define v_unsigned(x) ((u32)(x))
#define v_convert_float(i) ((float)(i))
#else
typedef PASTE(float, SB_LANES) vreal;
typedef PASTE(uint, SB_LANES) vu32;
typedef PASTE(int, SB_LANES) vi32;
#define v_bits(x) PASTE(as_uint, SB_LANES)(x)
#define v_from_bits(bits) PASTE(as_float, SB_LANES)(bits)
#define v_signed(x) PASTE(as_int, SB_LANES)(x)
#define v_unsigned(x) PASTE(as_uint, SB_LANES)(x)
#define v_convert_float(i) PASTE(convert_float, SB_LANES)(i)
#endif

// V puts a float literal into every lane.
#define V(literal) ((vreal)(REAL(literal)))

#define SIGN_BIT 0x80000000U
#define MAGNITUDE_BITS 0x7fffffffU
#define FRACTION_BITS 0x007fffffU
#define HIDDEN_BIT 0x00800000U
#define ONE_BITS 0x3f800000U
#define INFINITY_BITS 0x7f800000U
#define NAN_BITS 0x7fc00000U

INLINE i32 leading_zeros(u64 x) {
#ifdef __OPENCL_C_VERSION__
    return (i32)clz(x);
#else
    return __builtin_clzll(x);
#endif
}

typedef struct {
    vu32 low, high;
} wide_product;

// Multiplies the even and the odd lanes separately, which is how vector units multiply to 64 bits.
INLINE wide_product v_wide_product(vu32 a, vu32 b) {
#if SB_LANES == 1
    wide_product p = {a * b, (u32)(((u64)a * b) >> 32)};
#else
#if SB_LANES == 4
#define PAIRS ulong2
#elif SB_LANES == 8
#define PAIRS ulong4
#else
#define PAIRS ulong8
#endif
    PAIRS x = PASTE(as_, PAIRS)(a), y = PASTE(as_, PAIRS)(b);
    PAIRS even = (x & 0xffffffffUL) * (y & 0xffffffffUL), odd = (x >> 32) * (y >> 32);
    wide_product p = {v_unsigned((even & 0xffffffffUL) | (odd << 32)),
                      v_unsigned((even >> 32) | (odd & 0xffffffff00000000UL))};
#endif
    return p;
}

#if SB_LANES == 1
#define v_any(condition) (condition)
#else
#define v_any(condition) any(condition)
#endif
