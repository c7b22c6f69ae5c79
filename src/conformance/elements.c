// Makes the cases' random inputs. Every golden digest depends on these formulas.
#include "conformance/elements.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is a word's first bytes");

int sb_fraction_bits(sb_dtype dtype) {
    static const int bits[] = {
        [SB_BFLOAT16] = 7, [SB_FLOAT16] = 10, [SB_FLOAT32] = 23, [SB_FLOAT64] = 52};
    return bits[dtype];
}

bool sb_is_float_type(sb_dtype dtype) {
    return sb_fraction_bits(dtype) > 0;
}

uint64_t sb_get_bits(const void *data, sb_dtype dtype, int64_t i) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)data + (size_t)i * sb_element_size(dtype), sb_element_size(dtype));
    return bits;
}

void sb_set_bits(void *data, sb_dtype dtype, int64_t i, uint64_t bits) {
    memcpy((char *)data + (size_t)i * sb_element_size(dtype), &bits, sb_element_size(dtype));
}

int64_t sb_get_integer(const sb_array *operand, int64_t i) {
    uint64_t bits = sb_get_bits(operand->data, operand->form.dtype, i);
    switch (operand->form.dtype) {
    case SB_BOOL:
        return bits != 0;
    case SB_INT8:
        return (int8_t)bits;
    case SB_INT16:
        return (int16_t)bits;
    case SB_INT32:
        return (int32_t)bits;
    default:
        return (int64_t)bits;
    }
}

static uint32_t next_word(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state ^ (*state >> 29)) >> 32);
}

static uint64_t make_float(const sb_array *operand, int flags, uint64_t word, uint32_t choice) {
    static const uint32_t float32_specials[] = {
        0x00000000, 0x80000000, 0x7f800000, 0xff800000, 0x7fc00000, 0xffc12345,
        0x7f800001, 0x00000001, 0x807fffff, 0x00800000, 0x7f7fffff, 0xff7fffff,
        0x3f800000, 0xbf800000, 0x42b17218, 0xc2cff1b4, 0xc2b00000};
    const uint64_t sign_bit = (uint64_t)1 << (8 * sb_element_size(operand->form.dtype) - 1);
    const uint64_t unit = (uint64_t)1 << sb_fraction_bits(operand->form.dtype); // of the exponent
    const uint64_t infinity = sign_bit - unit, one = sign_bit / 2 - unit;
    const uint64_t specials[] = {
        0, 1, unit - 1, unit, one, infinity - 1, infinity, infinity + 1, infinity + unit / 2};
    const uint64_t ties[] = {0, sign_bit, sign_bit, sign_bit | one, sign_bit | (one + unit)};
    if ((flags & SB_SPECIAL) && choice % 5 == 0)
        return operand->form.dtype == SB_FLOAT32
                   ? float32_specials[word % SB_COUNT_OF(float32_specials)]
                   : (word & sign_bit) | specials[word % SB_COUNT_OF(specials)];
    if (operand->values == SB_VALUES_ANY)
        return word;
    if (flags & SB_TIES)
        return ties[word % SB_COUNT_OF(ties)];
    uint64_t sign = operand->values == SB_VALUES_POSITIVE ? 0 : word & sign_bit;
    if (flags & SB_SUBNORMAL)
        return sign | (word % (2 * unit)) >> (choice % 26);
    uint64_t power = operand->values == SB_VALUES_SMALL ? one - 5 * unit + choice / 5 % 5 * unit
                                                        : one - 6 * unit + choice / 5 % 11 * unit;
    return sign | power | word % unit;
}

static uint64_t make_integer(const sb_array *operand, int flags, uint64_t word, uint32_t choice) {
    const uint64_t bits = 8 * sb_element_size(operand->form.dtype),
                   sign_bit = (uint64_t)1 << (bits - 1);
    const uint64_t extremes[] = {0,           1, UINT64_MAX, sign_bit, sign_bit + 1, sign_bit - 1,
                                 sign_bit - 2};
    if (operand->form.dtype == SB_BOOL) {
        bool any_byte = (flags & SB_SPECIAL) || operand->values == SB_VALUES_ANY;
        return choice % 2 == 0 ? 0 : any_byte ? 1 + word % 255 : 1;
    }
    if ((flags & SB_SPECIAL) && choice % 2 == 0)
        return extremes[word % SB_COUNT_OF(extremes)];
    if (operand->values == SB_VALUES_ANY)
        return word;
    if (flags & SB_TIES)
        return word % 4 - 2;
    if (operand->values == SB_VALUES_SMALL)
        return word % 17 - 8;
    uint64_t magnitude = word % sign_bit >> (choice / 2 % (bits - 1));
    if (operand->values == SB_VALUES_POSITIVE)
        return magnitude == 0 ? 1 : magnitude;
    return word & sign_bit ? ~magnitude : magnitude;
}

static uint64_t make_element(const sb_array *operand, int flags, uint64_t *state) {
    uint32_t word = next_word(state), choice = next_word(state);
    if (operand->values >= SB_VALUES_INDEX)
        return (((uint64_t)word * (uint64_t)operand->limit) >> 32) >>
               (operand->values == SB_VALUES_SKEWED ? choice % 12 : 0);
    if (operand->form.dtype == SB_FLOAT32)
        return make_float(operand, flags, word, choice);
    uint64_t long_word = (uint64_t)next_word(state) << 32 | word;
    return sb_is_float_type(operand->form.dtype) ? make_float(operand, flags, long_word, choice)
                                                 : make_integer(operand, flags, long_word, choice);
}

uint64_t sb_make_element(const sb_array *operand, int flags, uint64_t *state) {
    uint64_t bits = make_element(operand, flags, state);
    return operand->adjusted ? operand->adjusted(operand, bits, next_word(state)) : bits;
}
