// Arithmetic on integers and bools. Each kernel is a typed MAP function (lib/typed_map.h), so a
// call takes one element of each operand. Operands are widened to 64 bits and the store keeps the
// low bits, which is how a result wraps. Whatever may overflow is computed on unsigned numbers.
#include "../lib/typed_map.h"

#include "../args/elementwise.h"
#include "../lib/fault.h"

MAP map_integer_unary(element y, element x, typed_scalars s) {
    long value = load_integer(x);
    if (s.operation == INTEGER_NOT)
        store_integer(y, y.type == TYPE_BOOL ? value ^ 1 : ~value);
    else
        store_bits(y, s.operation == INTEGER_ABS ? magnitude_of(value) : 0 - (ulong)value);
}

INLINE long binary_result(uint operation, long a, long b, uint type) {
    // As unsigned numbers, negative counts are too large as well.
    bool shifts_all_out = (ulong)b >= type_bits(type);
    switch (operation) {
    case INTEGER_ADD:
        return (long)((ulong)a + (ulong)b);
    case INTEGER_SUBTRACT:
        return (long)((ulong)a - (ulong)b);
    case INTEGER_MULTIPLY:
        return (long)((ulong)a * (ulong)b);
    case INTEGER_MAXIMUM:
        return a > b ? a : b;
    case INTEGER_MINIMUM:
        return a < b ? a : b;
    case INTEGER_AND:
        return a & b;
    case INTEGER_OR:
        return a | b;
    case INTEGER_XOR:
        return a ^ b;
    case INTEGER_SHIFT_LEFT:
        return shifts_all_out ? 0 : (long)((ulong)a << b);
    default:
        return a >> (shifts_all_out ? 63 : b);
    }
}

MAP map_integer_binary(element y, element a, element b, typed_scalars s) {
    store_integer(y, binary_result(s.operation, load_integer(a), load_integer(b), y.type));
}

// Dividing the magnitudes cannot trap, as the lowest integer divided by -1 would.
INLINE ulong division_result(uint operation, long a, long b) {
    bool signs_differ = (a ^ b) < 0;
    // Oclgrind cannot check a / beside a %, so the remainder is a difference: see split_index.
    ulong dividend = magnitude_of(a), divisor = magnitude_of(b);
    ulong quotient = dividend < divisor ? 0 : dividend / divisor;
    ulong rest = dividend - quotient * divisor;
    quotient = signs_differ ? 0 - quotient : quotient;
    rest = a < 0 ? 0 - rest : rest;
    bool rounded_up = signs_differ && rest != 0;
    switch (operation) {
    case FLOOR_QUOTIENT:
        return rounded_up ? quotient - 1 : quotient;
    case FLOOR_REMAINDER:
        return rounded_up ? rest + (ulong)b : rest;
    case TRUNCATED_QUOTIENT:
        return quotient;
    default:
        return rest;
    }
}

// `fault` is the start of the context's fault record, and s.value the op's number in it.
MAP map_integer_divide(element y, element a, element b, element fault, typed_scalars s) {
    long divisor = load_integer(b);
    if (divisor == 0)
        report_fault((global int *)fault.buffer, (int)s.value, FAULT_DIVISION, 0, 0, 0);
    store_bits(y, divisor == 0 ? 0 : division_result(s.operation, load_integer(a), divisor));
}

// Squaring takes one iteration for each bit of the exponent. A negative exponent gives 1 / a^-b,
// rounded toward zero.
MAP map_integer_power(element y, element a, element b, typed_scalars s) {
    long base = load_integer(a), exponent = load_integer(b);
    ulong result = 1, square = (ulong)base;
    if (exponent < 0) {
        result = magnitude_of(base) == 1;
        exponent &= 1;
    }
    for (; exponent != 0; exponent >>= 1) {
        result *= exponent & 1 ? square : 1;
        square *= square;
    }
    store_bits(y, result);
}
