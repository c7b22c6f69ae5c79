// Rounding to whole numbers, and the sign.
#include "ops/elementwise/map.h"

#define ROUNDING(direction)                                                                        \
    .typed = SB_KERNEL(map_round), .operation = (direction), .kinds = TYPE_KIND_FLOAT

SB_UNARY_OP(sb_round, y, x, ROUNDING(ROUND_TO_NEAREST))
SB_UNARY_OP(sb_floor, y, x, ROUNDING(ROUND_DOWN))
SB_UNARY_OP(sb_ceil, y, x, ROUNDING(ROUND_UP))
SB_UNARY_OP(sb_truncate, y, x, ROUNDING(ROUND_TOWARD_ZERO))
SB_UNARY_OP(sb_sign, y, x, ROUNDING(ROUND_TO_SIGN))
