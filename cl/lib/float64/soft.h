// This is IEEE 754 binary64 in software, on bit patterns. It has no loops, for the reason that
// soft_float.h gives.
#pragma once

#include "../types.h"

#define D_SIGN 0x8000000000000000UL
#define D_MAGNITUDE 0x7fffffffffffffffUL
#define D_FRACTION 0x000fffffffffffffUL
#define D_HIDDEN 0x0010000000000000UL
#define D_ONE_BITS 0x3ff0000000000000UL
#define D_INFINITY_BITS 0x7ff0000000000000UL
#define D_NAN_BITS 0x7ff8000000000000UL

typedef struct {
    u64 high, low;
} u128;

INLINE u128 product_128(u64 a, u64 b) {
    const u64 a_low = (u32)a, b_low = (u32)b, a_high = a >> 32, b_high = b >> 32;
    const u64 first = a_high * b_low + (a_low * b_low >> 32);
    const u64 second = a_low * b_high + (u32)first;
    const u128 product = {a_high * b_high + (first >> 32) + (second >> 32), a * b};
    return product;
}

// Returns the 64 bits that start `shift` bits into x, for a shift below 64.
INLINE u64 window_128(u128 x, i32 shift) {
    return (x.high << shift) + (x.low >> 1 >> (63 - shift));
}

// A bit that is shifted out sticks to the lowest one.
INLINE u128 sticky_shift_128(u128 x, i32 shift) {
    const bool is_far = shift >= 64;
    const u64 high = is_far ? 0 : x.high, low = is_far ? x.high : x.low;
    const i32 rest = shift > 127 ? 63 : shift & 63;
    const u64 lost = (is_far ? x.low : 0) | (low << 1 << (63 - rest));
    const u128 y = {high >> rest, ((low >> rest) + (high << 1 << (63 - rest))) | (lost != 0)};
    return y;
}

INLINE u128 negated_128(u128 x, bool negates) {
    const u128 y = {~x.high + (x.low == 0), 0 - x.low};
    return negates ? y : x;
}

// A finite magnitude above zero is significand * 2^scale, with the leading bit at 52.
typedef struct {
    u64 significand;
    i32 scale;
} unpacked64;

INLINE unpacked64 unpack64(u64 magnitude) {
    const i32 field = (i32)(magnitude >> 52);
    const i32 shift = field == 0 ? leading_zeros(magnitude | 1) - 11 : 0;
    const unpacked64 x = {((magnitude << shift) & D_FRACTION) | D_HIDDEN,
                          (field == 0 ? 1 - shift : field) - 1075};
    return x;
}

// Returns the bits nearest to x * 2^scale, for x above zero.
INLINE u64 round64(u64 x, i32 scale) {
    const i32 zeros = leading_zeros(x | 1), field = scale - zeros + 1086;
    const i32 deficit = field < 1 ? 1 - field : 0, shift = deficit > 54 ? 63 : deficit + 9;
    x <<= zeros;
    // This keeps 53 bits, a guard bit and a sticky bit.
    const u64 kept = (x >> shift) | (x << (64 - shift) != 0);
    const u64 bits = ((u64)(u32)(field + deficit - 1) << 52) + ((kept + 1 + (kept >> 2 & 1)) >> 2);
    return field > 2046 ? D_INFINITY_BITS : bits;
}

INLINE bool is_ordinary64(u64 magnitude) {
    return magnitude - 1 < D_INFINITY_BITS - 1;
}

// Returns a * b + c where a or b is zero, or an operand is infinite or NaN.
INLINE u64 special_fma64(u64 a_magnitude, u64 b_magnitude, u64 product_sign, u64 c) {
    const u64 c_magnitude = c & D_MAGNITUDE, infinity = product_sign | D_INFINITY_BITS;
    if (a_magnitude > D_INFINITY_BITS || b_magnitude > D_INFINITY_BITS ||
        c_magnitude > D_INFINITY_BITS)
        return D_NAN_BITS;
    if (a_magnitude == D_INFINITY_BITS || b_magnitude == D_INFINITY_BITS)
        return a_magnitude == 0 || b_magnitude == 0 || c == (infinity ^ D_SIGN) ? D_NAN_BITS
                                                                                : infinity;
    return c_magnitude == 0 ? c & product_sign : c;
}

OUT_OF_LINE u64 soft_fma64(u64 a, u64 b, u64 c) {
    const u64 a_magnitude = a & D_MAGNITUDE, b_magnitude = b & D_MAGNITUDE,
              c_magnitude = c & D_MAGNITUDE;
    const u64 sign = (a ^ b) & D_SIGN;
    if (!is_ordinary64(a_magnitude) || !is_ordinary64(b_magnitude) ||
        c_magnitude >= D_INFINITY_BITS)
        return special_fma64(a_magnitude, b_magnitude, sign, c);

    // Both terms get their leading bit at 124 or 125, which leaves room for a carry and a sign
    // above, and 20 zeros below.
    const unpacked64 x = unpack64(a_magnitude), y = unpack64(b_magnitude),
                     z = unpack64(c_magnitude);
    const u128 whole = {c_magnitude == 0 ? 0 : z.significand << 8, 0};
    const i32 product_scale = x.scale + y.scale - 20;
    const i32 addend_scale = c_magnitude == 0 ? product_scale : z.scale - 72;
    const i32 scale = product_scale > addend_scale ? product_scale : addend_scale;
    const u128 product = sticky_shift_128(product_128(x.significand << 10, y.significand << 10),
                                          scale - product_scale);
    const u128 addend =
        negated_128(sticky_shift_128(whole, scale - addend_scale), sign != (c & D_SIGN));
    const u64 low = product.low + addend.low;
    const u128 sum = {product.high + addend.high + (low < addend.low), low};
    const u128 total = negated_128(sum, sum.high >= D_SIGN);
    if ((total.high | total.low) == 0)
        return 0;
    const i32 excess = total.high == 0 ? 0 : 64 - leading_zeros(total.high | 1);
    return (sign ^ (sum.high & D_SIGN)) |
           round64(sticky_shift_128(total, excess).low, scale + excess);
}

// In this form Oclgrind can check a division beside a remainder: see split_index.
INLINE u64 quotient_of(u64 a, u64 b) {
    return a < b ? 0 : a / b;
}

typedef struct {
    u64 quotient, rest;
} long_division;

// Computes eleven more bits of the quotient, as many as fit above a significand.
INLINE long_division next_digits(long_division so_far, u64 divisor) {
    const u64 digits = quotient_of(so_far.rest << 11, divisor);
    const long_division next = {(so_far.quotient << 11) + digits,
                                (so_far.rest << 11) - digits * divisor};
    return next;
}

OUT_OF_LINE u64 soft_div64(u64 a, u64 b) {
    const u64 a_magnitude = a & D_MAGNITUDE, b_magnitude = b & D_MAGNITUDE, sign = (a ^ b) & D_SIGN;
    if (!is_ordinary64(a_magnitude) || !is_ordinary64(b_magnitude)) {
        if (a_magnitude > D_INFINITY_BITS || b_magnitude > D_INFINITY_BITS ||
            a_magnitude == b_magnitude)
            return D_NAN_BITS;
        return a_magnitude > b_magnitude ? sign | D_INFINITY_BITS : sign;
    }
    const unpacked64 x = unpack64(a_magnitude), y = unpack64(b_magnitude);
    long_division d = {0, x.significand};
    d = next_digits(next_digits(d, y.significand), y.significand);
    d = next_digits(next_digits(next_digits(d, y.significand), y.significand), y.significand);
    return sign | round64(2 * d.quotient + (d.rest != 0), x.scale - y.scale - 56);
}

INLINE u64 refined_root(u64 root, u64 square) {
    return (root + square / root) >> 1;
}

// Newton's method gives 28 bits, and one division of their remainder 27 more.
OUT_OF_LINE u64 soft_sqrt64(u64 a) {
    if (!is_ordinary64(a))
        return (a & D_MAGNITUDE) == 0 || a == D_INFINITY_BITS ? a : D_NAN_BITS;
    const unpacked64 x = unpack64(a);
    const i32 shift = 2 + (x.scale & 1);
    const u64 square = x.significand << shift;
    u64 root = refined_root(refined_root(3UL << 26, square), square);
    root = refined_root(refined_root(root, square), square);
    root -= root * root > square;
    const u64 excess = (square - root * root) << 27, digits = quotient_of(excess, 2 * root);
    u64 rest = ((excess - digits * 2 * root) << 27) - digits * digits;
    root = (root << 27) + digits;
    if (rest >= D_SIGN)
        rest += 2 * --root + 1;
    return round64(2 * root + (rest != 0), ((x.scale - shift) >> 1) - 28);
}
