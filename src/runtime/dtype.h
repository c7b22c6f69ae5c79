// Describes the element types to the host, from the table in cl/args/dtypes.h.
#pragma once

#include "args/dtypes.h"

#include <samebits/tensor.h>

enum sb_kind_sets {
    SB_INTEGERS = TYPE_KIND_UNSIGNED | TYPE_KIND_SIGNED,
    SB_INTEGERS_AND_BOOL = SB_INTEGERS | TYPE_KIND_BOOL,
    SB_ALL_KINDS = SB_INTEGERS_AND_BOOL | TYPE_KIND_FLOAT,
};

typedef struct sb_dtype_info {
    const char *name;
    size_t size;
    int kind;          // a TYPE_KIND_ constant; 0 for SB_ABSENT and for an unknown type
    int fraction_bits; // of a float
} sb_dtype_info;

// Returns a description even for an unknown type.
const sb_dtype_info *sb_dtype_info_of(sb_dtype dtype);

static inline bool sb_dtype_is(sb_dtype dtype, int kinds) {
    return (sb_dtype_info_of(dtype)->kind & kinds) != 0;
}

static inline bool sb_is_half(sb_dtype dtype) {
    return dtype == SB_FLOAT16 || dtype == SB_BFLOAT16;
}
// Returns whether a kernel that computes in float32 can load the type.
static inline bool sb_is_real(sb_dtype dtype) {
    return dtype == SB_FLOAT32 || sb_is_half(dtype);
}

// Names a set of kinds for a message, as in "an integer type or bool".
const char *sb_kinds_name(int kinds);

// These return the range of an integer type, or of bool.
int64_t sb_dtype_lowest(sb_dtype dtype);
int64_t sb_dtype_highest(sb_dtype dtype);
