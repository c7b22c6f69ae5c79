// Comparisons, logic and selection, for every type.
#include "ops/elementwise/map.h"

#define COMPARISON(relation)                                                                       \
    .typed = SB_KERNEL(map_compare), .operation = (relation), .kinds = SB_ALL_KINDS,               \
    .form = SB_FORM_PREDICATE
#define LOGIC(connective)                                                                          \
    .typed = SB_KERNEL(map_logic), .operation = (connective), .kinds = SB_ALL_KINDS,               \
    .form = SB_FORM_PREDICATE

SB_BINARY_OP(sb_equal, y, a, b, COMPARISON(COMPARE_EQUAL))
SB_BINARY_OP(sb_not_equal, y, a, b, COMPARISON(COMPARE_NOT_EQUAL))
SB_BINARY_OP(sb_less, y, a, b, COMPARISON(COMPARE_LESS))
SB_BINARY_OP(sb_less_equal, y, a, b, COMPARISON(COMPARE_LESS_EQUAL))
SB_BINARY_OP(sb_greater, y, a, b, COMPARISON(COMPARE_GREATER))
SB_BINARY_OP(sb_greater_equal, y, a, b, COMPARISON(COMPARE_GREATER_EQUAL))

SB_BINARY_OP(sb_logical_and, y, a, b, LOGIC(LOGIC_AND))
SB_BINARY_OP(sb_logical_or, y, a, b, LOGIC(LOGIC_OR))
SB_BINARY_OP(sb_logical_xor, y, a, b, LOGIC(LOGIC_XOR))
SB_UNARY_OP(sb_logical_not, y, x, .typed = SB_KERNEL(map_logical_not), .kinds = SB_ALL_KINDS,
            .form = SB_FORM_PREDICATE)

SB_TERNARY_OP(sb_where, y, condition, a, b, .typed = SB_KERNEL(map_select), .kinds = SB_ALL_KINDS,
              .form = SB_FORM_SELECTION)
SB_BINARY_OP(sb_copysign, y, a, b, .typed = SB_KERNEL(map_copysign), .kinds = TYPE_KIND_FLOAT)
