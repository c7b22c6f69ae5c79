// Converts between float and double with integer operations, or with ones that cannot round.
#include "runtime/rounding.h"
#include "runtime/call.h"

enum { DOUBLE_FRACTION_BITS = 52, FLOAT_FRACTION_BITS = 23, BIAS_DIFFERENCE = 1023 - 127 };

// Divides by 2^shift, to nearest even.
static uint64_t rounded_shift(uint64_t x, int shift) {
    const uint64_t half = (uint64_t)1 << (shift - 1), is_odd = (x >> shift) & 1;
    return (x + half - 1 + is_odd) >> shift;
}

float sb_narrowed(double x) {
    const uint64_t bits = sb_double_bits(x), leading_one = (uint64_t)1 << DOUBLE_FRACTION_BITS;
    const uint32_t sign = (uint32_t)(bits >> 32) & SB_MINUS_ZERO;
    const int field = (int)((bits >> DOUBLE_FRACTION_BITS) & 0x7ff);
    const int exponent = field - BIAS_DIFFERENCE;
    if (field == 0x7ff)
        return (float)x;
    if (exponent >= 0xff)
        return sb_float_from_bits(sign | 0x7f800000U);
    if (exponent < -FLOAT_FRACTION_BITS)
        return sb_float_from_bits(sign);
    // A subnormal has the exponent 1 and fewer bits. The leading one of any other adds to the
    // exponent's field, and so does a carry.
    const int scale = exponent < 1 ? 1 : exponent;
    const uint64_t significand =
        rounded_shift(leading_one | (bits & (leading_one - 1)),
                      DOUBLE_FRACTION_BITS - FLOAT_FRACTION_BITS + scale - exponent);
    return sb_float_from_bits(
        sign | (((uint32_t)(scale - 1) << FLOAT_FRACTION_BITS) + (uint32_t)significand));
}

double sb_widened(float x) {
    const uint32_t bits = sb_float_bits(x), magnitude = bits & ~SB_MINUS_ZERO;
    if (magnitude == 0 || magnitude >> FLOAT_FRACTION_BITS)
        return (double)x;
    return (double)magnitude * (bits == magnitude ? 0x1p-149 : -0x1p-149);
}
