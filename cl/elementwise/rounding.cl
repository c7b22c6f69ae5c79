// Rounds floats of any type to whole numbers. The kernel is a typed MAP function (lib/typed_map.h),
// so a call takes one element. It works on the bits, so that a device which flushes subnormals
// gives the same results.
#include "../lib/typed_map.h"

#include "../args/elementwise.h"

INLINE ulong bits_of_one(uint type) {
    return (infinity_bits(type) >> 1) & infinity_bits(type);
}

// Takes and returns the bits of a magnitude. Adding to them carries into the exponent as it should.
INLINE ulong whole_magnitude(ulong x, uint type, bool to_nearest, bool away_from_zero) {
    const ulong fraction_bits = type_fraction_bits(type), one = bits_of_one(type);
    if (x < one) {
        const ulong one_half = one - (1UL << fraction_bits);
        return (to_nearest ? x > one_half : away_from_zero & (x != 0)) ? one : 0;
    }
    const ulong exponent = (x - one) >> fraction_bits;
    const ulong unit = (1UL << fraction_bits) >> smaller(exponent, fraction_bits);
    const ulong rest = x & (unit - 1), is_odd = (x & unit) != 0;
    const bool grows = to_nearest ? 2 * rest + is_odd > unit : away_from_zero & (rest != 0);
    return x - rest + (grows ? unit : 0);
}

MAP map_round(element y, element x, typed_scalars s) {
    const ulong bits = load_bits(x), sign = bits & sign_bit(x.type), magnitude = bits ^ sign;
    const bool has_sign = (magnitude != 0) & !is_nan_of_type(bits, x.type);
    const bool to_nearest = s.operation == ROUND_TO_NEAREST;
    const bool away_from_zero = s.operation == (sign ? ROUND_DOWN : ROUND_UP);
    if (s.operation == ROUND_TO_SIGN)
        store_bits(y, has_sign ? sign | bits_of_one(x.type) : 0);
    else
        store_bits(y, sign | whole_magnitude(magnitude, x.type, to_nearest, away_from_zero));
}
