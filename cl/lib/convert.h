// These functions convert between any two types, with at most one rounding. They use only integer
// operations: a device may lack doubles, AMD's compilers are reported to merge a multiply into a
// conversion to half, and out-of-range conversions to integers differ between drivers.
//
// A float is a sign bit, an exponent field and a fraction. The table of types gives their widths.
#pragma once

#include "typed.h"

// A word holds an element of either type. Where 32 bits suffice, a vector has twice as many.
#ifndef WORD_BITS
#define WORD_BITS 64
#endif
#if WORD_BITS == 32
typedef uint word;
#else
typedef ulong word;
#endif

INLINE word bit_at(int position) {
    return (word)1 << position;
}
INLINE int exponent_bits(uint type) {
    return (int)(type_bits(type) - 1 - type_fraction_bits(type));
}
INLINE int exponent_bias(uint type) {
    return (1 << (exponent_bits(type) - 1)) - 1;
}

// A finite magnitude is significand * 2^exponent.
typedef struct {
    word significand;
    int exponent;
} scaled;

// `magnitude` is a float's bits without the sign.
INLINE scaled value_of_float(word magnitude, uint type) {
    int fraction_bits = (int)type_fraction_bits(type), field = (int)(magnitude >> fraction_bits);
    word fraction = magnitude & (bit_at(fraction_bits) - 1);
    scaled x = {field == 0 ? fraction : fraction | bit_at(fraction_bits),
                (field == 0 ? 1 : field) - exponent_bias(type) - fraction_bits};
    return x;
}

// Rounds x / 2^shift to the nearest integer, with ties to even. The shift is from 1 to WORD_BITS.
INLINE word rounded_shift(word x, int shift) {
    word halves = x >> (shift - 1), whole = halves >> 1;
    word beyond_half = (x & (bit_at(shift - 1) - 1)) != 0;
    return whole + (halves & (beyond_half | whole) & 1);
}

INLINE int leading_zeros_of_word(word significand) {
    return (int)clz(significand | 1);
}

// Returns the nearest float's bits without a sign. `zeros` counts the significand's leading zeros.
INLINE word nearest_float(scaled x, int zeros, uint type) {
    int fraction_bits = (int)type_fraction_bits(type);
    int field = x.exponent + (WORD_BITS - 1 - zeros) + exponent_bias(type);
    // A subnormal has the scale of the field 1, and so keeps fewer bits.
    int scale = field < 1 ? 1 : field;
    int dropped = WORD_BITS - 1 - fraction_bits + (scale - field);
    if (x.significand == 0 || dropped > WORD_BITS)
        return 0;
    if (field > 2 * exponent_bias(type))
        return (word)infinity_bits(type);
    // The leading bit, and a carry out of the fraction, both add to the field.
    return ((word)(scale - 1) << fraction_bits) + rounded_shift(x.significand << zeros, dropped);
}

INLINE word float_from_float(word bits, uint to, uint from) {
    word magnitude = bits & ((word)sign_bit(from) - 1);
    word sign = magnitude == bits ? 0 : (word)sign_bit(to), infinity = (word)infinity_bits(to);
    if (magnitude > (word)infinity_bits(from))
        return infinity | bit_at((int)type_fraction_bits(to) - 1);
    // bfloat16 is the upper half of a float32.
    if (from == TYPE_BFLOAT16 && to == TYPE_FLOAT32)
        return bits << 16;
    if (from == TYPE_FLOAT32 && to == TYPE_BFLOAT16)
        return rounded_shift(bits, 16);
    if (magnitude == (word)infinity_bits(from))
        return sign | infinity;
    // Counting zeros is slow in a vector. A subnormal needs it, unless it is too small to matter.
    scaled x = value_of_float(magnitude, from);
    int zeros = exponent_bits(to) < exponent_bits(from)
                    ? WORD_BITS - 1 - (int)type_fraction_bits(from)
                    : leading_zeros_of_word(x.significand);
    return sign | nearest_float(x, zeros, to);
}

INLINE word float_from_integer(long value, uint to) {
    scaled x = {(word)magnitude_of(value), 0};
    return (value < 0 ? (word)sign_bit(to) : 0) |
           nearest_float(x, leading_zeros_of_word(x.significand), to);
}

// Truncates to a signed integer of `width` bits. It saturates, and NaN gives 0.
INLINE word integer_from_float(word bits, int width, uint from) {
    word magnitude = bits & ((word)sign_bit(from) - 1), negative = magnitude != bits;
    scaled x = value_of_float(magnitude, from);
    int power = x.exponent + (int)type_fraction_bits(from); // of the leading bit
    if (magnitude > (word)infinity_bits(from) || power < 0)
        return 0;
    if (magnitude == (word)infinity_bits(from) || power >= width - 1)
        return bit_at(width - 1) - 1 + negative;
    word whole = x.exponent < 0 ? x.significand >> -x.exponent : x.significand << x.exponent;
    return negative ? 0 - whole : whole;
}

// The result may have further bits above the element's own, which a store drops. So a float that
// goes to an integer of 8 or 16 bits becomes an int32, and wraps.
INLINE ulong converted(ulong bits, uint to, uint from) {
    if (to == TYPE_BOOL)
        return is_nonzero(bits, from);
    if (is_float(from))
        return is_float(to) ? float_from_float((word)bits, to, from)
                            : integer_from_float((word)bits, to == TYPE_INT64 ? 64 : 32, from);
    long value = integer_of_bits(bits, from);
    return is_float(to) ? float_from_integer(value, to) : (ulong)value;
}
