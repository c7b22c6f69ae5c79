// Scalar and vector types for code that compiles both as OpenCL C and as host C.
//
// Build options: SB_KIND (config.h), SB_LANES (elements in a vector: 1, 4, 8 or 16),
// SB_GPU (the schedule) and SB_SIDE (a work-group is SB_SIDE x SB_SIDE items).
#ifndef SB_CL_TYPES_H
#define SB_CL_TYPES_H

#include "config.h"

// A program that has nothing to put side by side defines SCALAR_PROGRAM first.
#ifdef SCALAR_PROGRAM
#undef SB_LANES
#define SB_LANES 1
#endif

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
#else
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#define SB_LANES 1
#define INLINE static inline
#define OUT_OF_LINE static inline
typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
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

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

// Under soft arithmetic a real is its bit pattern, so the compiler sees no float to rewrite.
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
#define UNROLL _Pragma("unroll")
#endif
#define NO_UNROLL _Pragma("nounroll")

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

// A float literal in every lane.
#define V(literal) ((vreal)(REAL(literal)))

#define SIGN_BIT 0x80000000U
#define MAGNITUDE_BITS 0x7fffffffU
#define FRACTION_BITS 0x007fffffU
#define HIDDEN_BIT 0x00800000U
#define ONE_BITS 0x3f800000U
#define INFINITY_BITS 0x7f800000U
#define NAN_BITS 0x7fc00000U

INLINE vu32 v_high_product(vu32 a, vu32 b) {
#if SB_LANES == 1
    return (u32)(((u64)a * b) >> 32);
#else
    return PASTE(convert_uint, SB_LANES)(
        (PASTE(convert_ulong, SB_LANES)(a) * PASTE(convert_ulong, SB_LANES)(b)) >> 32);
#endif
}

#endif
