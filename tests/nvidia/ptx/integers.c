// Defines the instructions that move registers or compute on integers. A new one also needs a row
// in the table.
#include "ptx/machine.h"

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

static bool is_negative(uint64_t a, type t) {
    return (a & t.sign) != 0;
}

static bool is_less(uint64_t a, uint64_t b, type t) {
    return ((a & t.mask) ^ t.sign) < ((b & t.mask) ^ t.sign);
}

static bool is_equal(uint64_t a, uint64_t b, type t) {
    return ((a ^ b) & t.mask) == 0;
}

static uint64_t magnitude(uint64_t a, type t) {
    return (is_negative(a, t) ? 0 - a : a) & t.mask;
}

static uint64_t high_product(uint64_t a, uint64_t b, type t) {
    if (t.kind == SIGNED)
        return (uint64_t)((int128)(int64_t)widened(a, t) * (int64_t)widened(b, t) >> t.bits);
    return (uint64_t)((uint128)widened(a, t) * widened(b, t) >> t.bits);
}

// PTX leaves division by zero to the machine, and it does not trap.
static uint64_t quotient(uint64_t a, uint64_t b, type t) {
    if (magnitude(b, t) == 0)
        return UINT64_MAX;
    uint64_t size = magnitude(a, t) / magnitude(b, t);
    return is_negative(a ^ b, t) ? 0 - size : size;
}

static uint64_t modulus(uint64_t a, uint64_t b, type t) {
    return magnitude(b, t) == 0 ? UINT64_MAX : a - quotient(a, b, t) * b;
}

// A count has 32 bits, and one beyond the width shifts everything out.
static uint64_t shifted_left(uint64_t a, uint64_t count) {
    return (uint32_t)count < 64 ? a << (count & 63) : 0;
}

static uint64_t shifted_right(uint64_t a, uint64_t count, type t) {
    uint64_t fill = is_negative(a, t) ? UINT64_MAX : 0;
    return ((uint32_t)count < 64 ? (widened(a, t) ^ fill) >> (count & 63) : 0) ^ fill;
}

static uint64_t joined(uint64_t low, uint64_t high) {
    return high << 32 | (uint32_t)low;
}

static uint64_t low_ones(uint64_t count) {
    return shifted_left(1, count) - 1;
}

static uint64_t field_of(uint64_t a, uint8_t position, uint8_t length, type t) {
    uint64_t field = shifted_right(a, position, t) & low_ones(length);
    bool extends = t.kind == SIGNED && length > 0 && length <= 64 && field >> (length - 1);
    return extends ? field | ~low_ones(length) : field;
}

static uint64_t with_field(uint64_t field, uint64_t base, uint8_t position, uint8_t length) {
    uint64_t mask = shifted_left(low_ones(length), position);
    return (base & ~mask) | (shifted_left(field, position) & mask);
}

static uint64_t leading_zeros(uint64_t a, type t) {
    return a & t.mask ? (unsigned)__builtin_clzll(a & t.mask) - (64 - t.bits) : t.bits;
}

// Each four bits of the selector pick a byte, or with their top bit set, its sign.
static uint64_t permuted(uint64_t bytes, uint64_t selector) {
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> (8 * (selector & 7)) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << (8 * i);
    }
    return result;
}

static uint64_t saturated(uint64_t a, type from, type to) {
    uint64_t value = widened(a, from), highest = to.mask ^ to.sign, lowest = 0 - to.sign;
    if (is_negative(a, from))
        return (int64_t)value < (int64_t)lowest ? lowest : value;
    return value > highest ? highest : value;
}

LANEWISE(move, a)
LANEWISE(choose, c & 1 ? a : b)
LANEWISE(convert, widened(widened(a, t), in->result_type))
LANEWISE(convert_saturating, saturated(a, t, in->result_type))
LANEWISE(add, a + b)
LANEWISE(subtract, a - b)
LANEWISE(negate, 0 - a)
LANEWISE(absolute, magnitude(a, t))
LANEWISE(add_distance, c + (is_less(a, b, t) ? b - a : a - b))
LANEWISE(minimum, is_less(a, b, t) ? a : b)
LANEWISE(maximum, is_less(a, b, t) ? b : a)
LANEWISE(multiply, (a * b))
LANEWISE(multiply_high, high_product(a, b, t))
LANEWISE(multiply_wide, widened(a, t) * widened(b, t))
LANEWISE(multiply_add, (a * b) + c)
LANEWISE(multiply_high_add, high_product(a, b, t) + c)
LANEWISE(multiply_wide_add, widened(a, t) * widened(b, t) + c)
LANEWISE(divide, quotient(a, b, t))
LANEWISE(divide_for_remainder, modulus(a, b, t))
LANEWISE(bits_and, (a & b))
LANEWISE(bits_or, a | b)
LANEWISE(bits_xor, a ^ b)
LANEWISE(bits_not, ~a)
LANEWISE(shift_left, shifted_left(a, b))
LANEWISE(shift_right, shifted_right(a, b, t))
LANEWISE(funnel_left, joined(a, b) << (c & 31) >> 32)
LANEWISE(funnel_right, joined(a, b) >> (c & 31))
LANEWISE(extract_field, field_of(a, (uint8_t)b, (uint8_t)c, t))
LANEWISE(insert_field, with_field(a, b, (uint8_t)c, (uint8_t)d))
LANEWISE(count_leading_zeros, leading_zeros(a, t))
LANEWISE(count_ones, (uint64_t)__builtin_popcountll(a &t.mask))
LANEWISE(permute, permuted(joined(a, b), c))
LANEWISE(equal, is_equal(a, b, t))
LANEWISE(unequal, !is_equal(a, b, t))
LANEWISE(less, is_less(a, b, t))
LANEWISE(at_most, !is_less(b, a, t))
LANEWISE(greater, is_less(b, a, t))
LANEWISE(at_least, !is_less(a, b, t))

// mov d, {a, b, ...}
static void pack(warp *w, const instruction *in) {
    const unsigned parts = (unsigned)in->operand_count - 1, bits = in->type.bits / parts;
    slot result = {0};
    for (unsigned i = 0; i < parts; i++)
        FOR_EACH_LANE (lane)
            result.lane[lane] |= (operand(w, in, 1 + (int)i)[lane] & low_ones(bits)) << (i * bits);
    set_operand(w, in, 0, &result);
}

// mov {a, b, ...}, d
static void unpack(warp *w, const instruction *in) {
    const unsigned parts = (unsigned)in->operand_count - 1, bits = in->type.bits / parts;
    for (unsigned i = 0; i < parts; i++) {
        slot part;
        FOR_EACH_LANE (lane)
            part.lane[lane] = operand(w, in, (int)parts)[lane] >> (i * bits);
        set_operand(w, in, (int)i, &part);
    }
}

const opcode integer_opcodes[] = {
    {"mov", "rr", move, ANY_TYPE},
    {"mov", "rv", pack, BITS},
    {"mov", "vr", unpack, BITS},
    {"selp", "rrrr", choose, ANY_TYPE},
    {"cvt", "rr", convert, INTEGER},
    {"cvt.sat", "rr", convert_saturating, INTEGER},
    {"add", "rrr", add, INTEGER},
    {"sub", "rrr", subtract, INTEGER},
    {"neg", "rr", negate, INTEGER},
    {"abs", "rr", absolute, INTEGER},
    {"sad", "rrrr", add_distance, INTEGER},
    {"min", "rrr", minimum, INTEGER},
    {"max", "rrr", maximum, INTEGER},
    {"mul.lo", "rrr", multiply, INTEGER},
    {"mul.hi", "rrr", multiply_high, INTEGER},
    {"mul.wide", "rrr", multiply_wide, INTEGER},
    {"mad.lo", "rrrr", multiply_add, INTEGER},
    {"mad.hi", "rrrr", multiply_high_add, INTEGER},
    {"mad.wide", "rrrr", multiply_wide_add, INTEGER},
    {"div", "rrr", divide, INTEGER},
    {"rem", "rrr", divide_for_remainder, INTEGER},
    {"and", "rrr", bits_and, BITS | PREDICATE},
    {"or", "rrr", bits_or, BITS | PREDICATE},
    {"xor", "rrr", bits_xor, BITS | PREDICATE},
    {"not", "rr", bits_not, BITS | PREDICATE},
    {"shl", "rrr", shift_left, INTEGER},
    {"shr", "rrr", shift_right, INTEGER},
    {"shf.l.wrap", "rrrr", funnel_left, BITS},
    {"shf.r.wrap", "rrrr", funnel_right, BITS},
    {"bfe", "rrrr", extract_field, INTEGER},
    {"bfi", "rrrrr", insert_field, BITS},
    {"clz", "rr", count_leading_zeros, BITS},
    {"popc", "rr", count_ones, BITS},
    {"prmt", "rrrr", permute, BITS},
    {"setp.eq", "rrr", equal, INTEGER},
    {"setp.ne", "rrr", unequal, INTEGER},
    {"setp.lt", "rrr", less, INTEGER},
    {"setp.le", "rrr", at_most, INTEGER},
    {"setp.gt", "rrr", greater, INTEGER},
    {"setp.ge", "rrr", at_least, INTEGER},
    {NULL},
};
