// Comparisons, logic and selection, for every type. Each kernel is a typed MAP function
// (lib/typed_map.h), so a call takes one element of each operand. They work on the bits, so that a
// device which flushes subnormals gives the same results.
#include "../lib/typed_map.h"

#include "../args/elementwise.h"

// Returns an integer that sorts as the value does. Both zeros of a float give 0.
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

// Both operands are loaded, so that the loop has no branch and can be vectorised.
MAP map_select(element y, element condition, element a, element b, typed_scalars s) {
    ulong if_true = load_bits(a), if_false = load_bits(b);
    store_integer(y, (long)(load_truth(condition) ? if_true : if_false));
}

MAP map_copysign(element y, element a, element b, typed_scalars s) {
    const ulong sign = sign_bit(y.type);
    store_bits(y, (load_bits(a) & ~sign) | (load_bits(b) & sign));
}
