// Powers and their gradients.
#include "ops/elementwise/map.h"

enum { INTEGER_POWER_ITERATIONS = 68 }; // one for each bit of an exponent, and a few more

SB_BINARY_OP(sb_pow, y, a, b, .float32 = SB_MAP(map_pow), .float64 = F64_POW,
             .typed = SB_KERNEL(map_integer_power), .kinds = SB_INTEGERS,
             .iterations = INTEGER_POWER_ITERATIONS)

// SB_MAP_OP takes one output, and this op has two.
sb_status sb_pow_backward(sb_context *context, sb_tensor da, sb_tensor db, sb_tensor dy,
                          sb_tensor a, sb_tensor b) {
    sb_call call = sb_call_begin_with_halves(context, "sb_pow_backward");
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    sb_check(&call, "a", a, SB_FLOAT32, SB_IN);
    sb_check(&call, "b", b, SB_FLOAT32, SB_IN);
    sb_check_broadcast(&call, "a", a, dy.rank, dy.shape);
    sb_check_broadcast(&call, "b", b, dy.rank, dy.shape);
    sb_check_floats(&call, "da", da, SB_OUT | SB_OPTIONAL, dy.rank, dy.shape);
    sb_check_floats(&call, "db", db, SB_OUT | SB_OPTIONAL, dy.rank, dy.shape);
    sb_map(&call, SB_MAP_WITH(map_pow_backward, .of_base = true), SB_TENSORS(da, dy, a, b));
    sb_map(&call, SB_MAP_WITH(map_pow_backward, .of_base = false), SB_TENSORS(db, dy, a, b));
    return sb_call_end(&call);
}
