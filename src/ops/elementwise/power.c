#include "schedule/elementwise/map.h"

// It has two outputs, and so is no row of scripts/elementwise_ops.py.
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
