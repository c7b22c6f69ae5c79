// Reads and writes elements of any type as long double, which holds all of them exactly.
#pragma once

#include "conformance/reference.h"

#include <float.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds every int64");

typedef struct format {
    int fraction_bits, bias;
    uint64_t sign;
} format;

static inline format format_of(sb_dtype dtype) {
    int bits = 8 * (int)sb_element_size(dtype), fraction_bits = sb_fraction_bits(dtype);
    return (format){.fraction_bits = fraction_bits,
                    .bias = (1 << (bits - fraction_bits - 2)) - 1,
                    .sign = (uint64_t)1 << (bits - 1)};
}

// Returns the bits of the nearest float of that format.
static inline uint64_t encoded(long double x, format f) {
    uint64_t infinity = (uint64_t)(2 * f.bias + 1) << f.fraction_bits,
             sign = signbit(x) ? f.sign : 0;
    if (isnan(x))
        return infinity | (uint64_t)1 << (f.fraction_bits - 1);
    if (fabs(x) >= ldexp(2.0L, f.bias))
        return sign | infinity;
    int exponent = x == 0 || ilogb(x) < 1 - f.bias ? 1 - f.bias : ilogb(x);
    // The leading bit, and a carry out of the fraction, both add to the exponent's field.
    return sign | (((uint64_t)(exponent + f.bias - 1) << f.fraction_bits) +
                   (uint64_t)rint(ldexp(fabs(x), f.fraction_bits - exponent)));
}

static inline long double decoded(uint64_t bits, format f) {
    uint64_t one = (uint64_t)1 << f.fraction_bits, fraction = bits % one;
    int field = (int)((bits & (f.sign - 1)) / one);
    if (field == 2 * f.bias + 1 && fraction)
        return (long double)NAN;
    long double size = field == 2 * f.bias + 1
                           ? HUGE_VALL
                           : ldexp((long double)(fraction + (field ? one : 0)),
                                   (field ? field : 1) - f.bias - f.fraction_bits);
    return bits & f.sign ? -size : size;
}

static inline sb_dtype type_of(const sb_problem *p, int operand) {
    return p->operands[operand].form.dtype;
}

static inline long double number_at(const sb_problem *p, int operand, int64_t i) {
    sb_dtype dtype = type_of(p, operand);
    return sb_is_float_type(dtype) ? decoded(bits_at(p, operand, i), format_of(dtype))
                                   : (long double)integer_at(p, operand, i);
}

// Converts as sb_cast converts a float. Does nothing for an operand that is left out.
static inline void set_number(const sb_problem *p, int operand, int64_t i, long double x) {
    sb_dtype dtype = type_of(p, operand);
    long double highest = dtype == SB_INT64 ? INT64_MAX : INT32_MAX;
    if (sb_is_float_type(dtype))
        set_bits(p, operand, i, encoded(x, format_of(dtype)));
    else if (dtype == SB_BOOL)
        set_integer(p, operand, i, x != 0);
    else
        set_integer(p, operand, i, isnan(x) ? 0 : (int64_t)fmin(fmax(x, -highest - 1), highest));
}

enum { TYPE_COUNT = SB_FLOAT64 }; // The types are numbered from 1.
