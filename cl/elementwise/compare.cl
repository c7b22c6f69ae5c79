// Comparisons, logic and choice, for every type. They go by the bits, which a device that flushes
// subnormals cannot bend.
#include "../lib/typed_map.h"

#include "../args/operations.h"

// An integer in the order of the values. Both zeros of a float give 0.
INLINE long ordinal(ulong bits, uint type) {
    if (!is_float(type))
        return integer_of_bits(bits, type);
    long magnitude = (long)(bits & (sign_bit(type) - 1));
    return bits & sign_bit(type) ? -magnitude : magnitude;
}

INLINE bool holds(uint comparison, long a, long b) {
    switch (comparison) {
    case COMPARE_EQUAL:
        return a == b;
    case COMPARE_NOT_EQUAL:
        return a != b;
    case COMPARE_LESS:
        return a < b;
    case COMPARE_LESS_EQUAL:
        return a <= b;
    case COMPARE_GREATER:
        return a > b;
    default:
        return a >= b;
    }
}

MAP map_compare(element y, element a, element b, typed_scalars s) {
    ulong left = load_bits(a), right = load_bits(b);
    bool unordered = is_nan_of_type(left, a.type) | is_nan_of_type(right, b.type);
    store_bits(y, unordered ? s.operation == COMPARE_NOT_EQUAL
                            : holds(s.operation, ordinal(left, a.type), ordinal(right, b.type)));
}

INLINE bool load_truth(element x) {
    return is_nonzero(load_bits(x), x.type);
}

MAP map_logic(element y, element a, element b, typed_scalars s) {
    bool p = load_truth(a), q = load_truth(b);
    store_bits(y, s.operation == LOGIC_AND ? p & q : s.operation == LOGIC_OR ? p | q : p ^ q);
}

MAP map_logical_not(element y, element x, typed_scalars s) {
    store_bits(y, !load_truth(x));
}

// Both choices are loaded, so that the loop has no branch and can be vectorised.
MAP map_choose(element y, element condition, element a, element b, typed_scalars s) {
    ulong if_true = load_bits(a), if_false = load_bits(b);
    store_integer(y, (long)(load_truth(condition) ? if_true : if_false));
}
