// Comparisons, logic and selection, for every type.
#include "ops/elementwise/map.h"

#define COMPARISON(relation)                                                                       \
    .typed = SB_KERNEL(map_compare), .operation = (relation), .kinds = SB_ALL_KINDS,               \
    .form = SB_FORM_PREDICATE
#define LOGIC(connective)                                                                          \
    .typed = SB_KERNEL(map_logic), .operation = (connective), .kinds = SB_ALL_KINDS,               \
    .form = SB_FORM_PREDICATE

sb_status sb_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), COMPARISON(COMPARE_EQUAL));
}
sb_status sb_not_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), COMPARISON(COMPARE_NOT_EQUAL));
}
sb_status sb_less(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), COMPARISON(COMPARE_LESS));
}
sb_status sb_less_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), COMPARISON(COMPARE_LESS_EQUAL));
}
sb_status sb_greater(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), COMPARISON(COMPARE_GREATER));
}
sb_status sb_greater_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), COMPARISON(COMPARE_GREATER_EQUAL));
}

sb_status sb_logical_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), LOGIC(LOGIC_AND));
}
sb_status sb_logical_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), LOGIC(LOGIC_OR));
}
sb_status sb_logical_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), LOGIC(LOGIC_XOR));
}
sb_status sb_logical_not(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .typed = SB_KERNEL(map_logical_not), .kinds = SB_ALL_KINDS,
                     .form = SB_FORM_PREDICATE);
}

sb_status sb_where(sb_context *context, sb_tensor y, sb_tensor condition, sb_tensor a,
                   sb_tensor b) {
    return SB_MAP_OP(context, (y, condition, a, b), .typed = SB_KERNEL(map_select),
                     .kinds = SB_ALL_KINDS, .form = SB_FORM_SELECTION);
}
