// Holds the helpers of references that compute in float64, whatever their operands' float types.
#pragma once

#include "args/float64.h"
#include "conformance/numbers.h"

static inline double value_at(const sb_problem *p, int operand, int64_t i) {
    if (type_of(p, operand) == SB_FLOAT32)
        return floats(p, operand)[i];
    return ((const double *)p->operands[operand].data)[i];
}

// Does nothing for an operand that is left out.
static inline void set_value(const sb_problem *p, int operand, int64_t i, double x) {
    if (type_of(p, operand) == SB_FLOAT32)
        floats(p, operand)[i] = stored((scalar)x);
    else if (p->operands[operand].data)
        ((double *)p->operands[operand].data)[i] = isnan(x) ? (double)NAN : x;
}

// These convert between a number and its bits in an operand's float type, for `adjusted`.
static inline uint64_t bits_of_number(const sb_array *operand, long double x) {
    return encoded(x, format_of(operand->form.dtype));
}
static inline long double number_of_bits(const sb_array *operand, uint64_t bits) {
    return decoded(bits, format_of(operand->form.dtype));
}

// Adjusts an element to lie in [0, 1) whatever the case's flags. One element in eight is 0.
static inline uint64_t any_fraction(const sb_array *operand, uint64_t bits, uint32_t choice) {
    (void)bits;
    return bits_of_number(operand, choice % 8 == 0 ? 0 : (long double)(choice >> 8) / 0x1p24L);
}

static inline double unary_of(uint32_t operation, double a) {
    return sb_shared_float64(operation, a, a, a);
}

static inline double binary_of(uint32_t operation, double a, double b) {
    return operation == F64_ADD        ? a + b
           : operation == F64_MULTIPLY ? a * b
                                       : sb_shared_float64(operation, a, b, b);
}

// Reduces x[n] in the pairwise order. An empty product is 1, and an empty sum is 0.
static inline double pairwise_doubles(uint32_t operation, const double *x, int64_t n) {
    if (n == 0)
        return operation == F64_MULTIPLY ? 1 : 0;
    int64_t half = 1;
    while (2 * half < n)
        half *= 2;
    return n == 1 ? *x
                  : binary_of(operation, pairwise_doubles(operation, x, half),
                              pairwise_doubles(operation, x + half, n - half));
}

static inline double extreme_of(double a, double b, bool minimum) {
    return beats(b, a, minimum) ? b : a;
}
