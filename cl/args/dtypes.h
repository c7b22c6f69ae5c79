// Holds the one table of element types, for kernels and for the host.
#pragma once

// Each kind is one bit, so that a set of kinds is their sum.
#define TYPE_KIND_BOOL 1
#define TYPE_KIND_UNSIGNED 2
#define TYPE_KIND_SIGNED 4
#define TYPE_KIND_FLOAT 8

// EACH gets the constant, number, name, bytes, kind, and bits of a float's fraction.
#define FOR_EACH_TYPE(EACH)                                                                        \
    EACH(FLOAT32, 1, "float32", 4, TYPE_KIND_FLOAT, 23)                                            \
    EACH(INT32, 2, "int32", 4, TYPE_KIND_SIGNED, 0)                                                \
    EACH(FLOAT16, 3, "float16", 2, TYPE_KIND_FLOAT, 10)                                            \
    EACH(BFLOAT16, 4, "bfloat16", 2, TYPE_KIND_FLOAT, 7)                                           \
    EACH(BOOL, 5, "bool", 1, TYPE_KIND_BOOL, 0)                                                    \
    EACH(UINT8, 6, "uint8", 1, TYPE_KIND_UNSIGNED, 0)                                              \
    EACH(INT8, 7, "int8", 1, TYPE_KIND_SIGNED, 0)                                                  \
    EACH(INT16, 8, "int16", 2, TYPE_KIND_SIGNED, 0)                                                \
    EACH(INT64, 9, "int64", 8, TYPE_KIND_SIGNED, 0)                                                \
    EACH(FLOAT64, 10, "float64", 8, TYPE_KIND_FLOAT, 52)

// This defines TYPE_FLOAT32 and so on, which equal SB_FLOAT32 and so on.
#define TYPE_CONSTANT(constant, number, name, bytes, kind, fraction) TYPE_##constant = (number),
enum { FOR_EACH_TYPE(TYPE_CONSTANT) };
