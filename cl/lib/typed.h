// Loads and stores one element of any type. The type is a TYPE_ constant, and may be known only at
// run time. Where the compiler knows it, each function is a single instruction.
//
// Declare such a tensor as TENSOR(uchar, x). Its offset counts elements and not bytes, so use
// ELEMENT(x, type, i) in place of DATA(x)[i].
#pragma once

#include "../args/dtypes.h"
#include "../args/map.h"
#include "memory.h"

// A property of a type is a sum over the table in which one term is not zero. Unlike a chain of
// conditions this has no branch, so the compiler hoists it out of a loop.
#define SIZE_TERM(constant, number, name, bytes, kind, fraction) (type == (number)) * (bytes) +
#define KIND_TERM(constant, number, name, bytes, kind, fraction) (type == (number)) * (kind) +
#define FRACTION_TERM(constant, number, name, bytes, kind, fraction)                               \
    (type == (number)) * (fraction) +

INLINE uint type_size(uint type) {
    return FOR_EACH_TYPE(SIZE_TERM) 0;
}
INLINE uint type_kind(uint type) {
    return FOR_EACH_TYPE(KIND_TERM) 0;
}
INLINE uint type_fraction_bits(uint type) {
    return FOR_EACH_TYPE(FRACTION_TERM) 0;
}
INLINE uint type_bits(uint type) {
    return 8 * type_size(type);
}

INLINE bool is_float(uint type) {
    return type_kind(type) == TYPE_KIND_FLOAT;
}
INLINE ulong sign_bit(uint type) {
    return 1UL << (type_bits(type) - 1);
}
// Returns the bits of a float type's infinity. A larger magnitude is a NaN.
INLINE ulong infinity_bits(uint type) {
    return sign_bit(type) - (1UL << type_fraction_bits(type));
}

INLINE bool is_nan_of_type(ulong bits, uint type) {
    return is_float(type) && (bits & (sign_bit(type) - 1)) > infinity_bits(type);
}

// -0 is zero. A subnormal and a NaN are not.
INLINE bool is_nonzero(ulong bits, uint type) {
    return (is_float(type) ? bits & (sign_bit(type) - 1) : bits) != 0;
}

// These read the members `types` and `operation` of a struct. A variant for large tensors defines
// FIXED_TYPES and FIXED_OPERATION instead, and the compiler then drops every branch on them.
#ifdef FIXED_TYPES
#define TYPES_OF(s) FIXED_TYPES
#else
#define TYPES_OF(s) (s).types
#endif
#ifdef FIXED_OPERATION
#define OPERATION_OF(s) FIXED_OPERATION
#else
#define OPERATION_OF(s) (s).operation
#endif
#define OPERAND_TYPE(s, t) (((uint)TYPES_OF(s) >> (BITS_A_TYPE * (t))) & ((1U << BITS_A_TYPE) - 1))

// Holds the location and the type of one element.
typedef struct {
    global uchar *buffer;
    long index; // in elements, from the start of the buffer
    uint type;
} element;

INLINE element element_at(global const uchar *buffer, uint type, long index) {
    element x = {(global uchar *)buffer, index, type};
    return x;
}
#define ELEMENT(tensor, type, i) element_at(tensor##_buffer, type, args.tensor + (i))

// Returns the element's bits, extended with zeros.
INLINE ulong load_bits(element x) {
    uint size = type_size(x.type);
    if (size == 8)
        return ((global const ulong *)x.buffer)[x.index];
    if (size == 4)
        return ((global const uint *)x.buffer)[x.index];
    if (size == 2)
        return ((global const ushort *)x.buffer)[x.index];
    return x.buffer[x.index];
}

// Stores as many of the low bits as the element has.
INLINE void store_bits(element y, ulong bits) {
    uint size = type_size(y.type);
    if (size == 8)
        ((global ulong *)y.buffer)[y.index] = bits;
    else if (size == 4)
        ((global uint *)y.buffer)[y.index] = (uint)bits;
    else if (size == 2)
        ((global ushort *)y.buffer)[y.index] = (ushort)bits;
    else
        y.buffer[y.index] = (uchar)bits;
}

// Returns the value of an integer's bits. A bool is 1 for every byte but 0.
INLINE long integer_of_bits(ulong bits, uint type) {
    uint unused = 64 - type_bits(type);
    if (type_kind(type) == TYPE_KIND_SIGNED)
        return (long)(bits << unused) >> unused;
    return type == TYPE_BOOL ? (long)(bits != 0) : (long)bits;
}

// From the usual forms of an absolute value, LLVM makes an instruction that Oclgrind 21.10 lacks.
INLINE ulong magnitude_of(long x) {
    return (ulong)(x ^ (x >> 63)) + ((ulong)x >> 63);
}

INLINE long load_integer(element x) {
    return integer_of_bits(load_bits(x), x.type);
}

// Returns an integer that sorts as the value does, with -0 below +0. The value must not be a NaN.
INLINE long order_of_bits(ulong bits, uint type) {
    if (!is_float(type))
        return integer_of_bits(bits, type);
    long magnitude = (long)(bits & (sign_bit(type) - 1));
    return bits & sign_bit(type) ? ~magnitude : magnitude;
}

// The value wraps in two's complement. A bool becomes 1 for every value but 0.
INLINE void store_integer(element y, long value) {
    store_bits(y, y.type == TYPE_BOOL ? (ulong)(value != 0) : (ulong)value);
}
