// The ops on the bits of integers and bools. Their arithmetic is in arithmetic.c and power.c.
#include "ops/elementwise/map.h"

SB_BINARY_OP(sb_bitwise_and, y, a, b, .typed = SB_KERNEL(map_integer_binary),
             .operation = INTEGER_AND, .kinds = SB_INTEGERS_AND_BOOL)
SB_BINARY_OP(sb_bitwise_or, y, a, b, .typed = SB_KERNEL(map_integer_binary),
             .operation = INTEGER_OR, .kinds = SB_INTEGERS_AND_BOOL)
SB_BINARY_OP(sb_bitwise_xor, y, a, b, .typed = SB_KERNEL(map_integer_binary),
             .operation = INTEGER_XOR, .kinds = SB_INTEGERS_AND_BOOL)
SB_UNARY_OP(sb_bitwise_not, y, x, .typed = SB_KERNEL(map_integer_unary), .operation = INTEGER_NOT,
            .kinds = SB_INTEGERS_AND_BOOL)

SB_BINARY_OP(sb_shift_left, y, a, b, .typed = SB_KERNEL(map_integer_binary),
             .operation = INTEGER_SHIFT_LEFT, .kinds = SB_INTEGERS)
SB_BINARY_OP(sb_shift_right, y, a, b, .typed = SB_KERNEL(map_integer_binary),
             .operation = INTEGER_SHIFT_RIGHT, .kinds = SB_INTEGERS)
