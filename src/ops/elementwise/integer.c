// The ops on the bits of integers and bools. Their arithmetic is in arithmetic.c and power.c.
#include "ops/elementwise/map.h"

sb_status sb_bitwise_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .typed = SB_KERNEL(map_integer_binary),
                     .operation = INTEGER_AND, .kinds = SB_INTEGERS_AND_BOOL);
}
sb_status sb_bitwise_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .typed = SB_KERNEL(map_integer_binary),
                     .operation = INTEGER_OR, .kinds = SB_INTEGERS_AND_BOOL);
}
sb_status sb_bitwise_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .typed = SB_KERNEL(map_integer_binary),
                     .operation = INTEGER_XOR, .kinds = SB_INTEGERS_AND_BOOL);
}
sb_status sb_bitwise_not(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .typed = SB_KERNEL(map_integer_unary),
                     .operation = INTEGER_NOT, .kinds = SB_INTEGERS_AND_BOOL);
}

sb_status sb_shift_left(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .typed = SB_KERNEL(map_integer_binary),
                     .operation = INTEGER_SHIFT_LEFT, .kinds = SB_INTEGERS);
}
sb_status sb_shift_right(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .typed = SB_KERNEL(map_integer_binary),
                     .operation = INTEGER_SHIFT_RIGHT, .kinds = SB_INTEGERS);
}
