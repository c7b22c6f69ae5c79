// Reads and writes elements of any type in dense host memory, and makes the cases' inputs.
#pragma once

#include "conformance/case.h"

bool sb_is_float_type(sb_dtype dtype);
// Returns the number of bits in a float type's fraction, and 0 for any other type.
int sb_fraction_bits(sb_dtype dtype);

// Getting zero-extends the bits of element i, and setting keeps as many low bits as the type has.
uint64_t sb_get_bits(const void *data, sb_dtype dtype, int64_t i);
void sb_set_bits(void *data, sb_dtype dtype, int64_t i, uint64_t bits);

// Reads an operand of an integer type or of bool. Every byte but 0 is a true bool, and reads as 1.
int64_t sb_get_integer(const sb_array *operand, int64_t i);

// Returns the bits of an input's next element. `flags` are the case's.
uint64_t sb_make_element(const sb_array *operand, int flags, uint64_t *state);
