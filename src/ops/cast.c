#include "ops/internal.h"

_Static_assert(TYPE_FLOAT32 == SB_FLOAT32 && TYPE_INT32 == SB_INT32 && TYPE_FLOAT16 == SB_FLOAT16 &&
                   TYPE_BFLOAT16 == SB_BFLOAT16,
               "kernels number the types as the API does");

void sb_run_cast(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_map(call, (sb_kernel){&sb_program_cast, "map_cast"},
           (sb_map_operands){{y, x}, {y.dtype, x.dtype}});
}

sb_status sb_cast(sb_context *context, sb_tensor y, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_cast");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    sb_check(&call, "x", x, y.dtype == SB_FLOAT32 || y.dtype == x.dtype ? x.dtype : SB_FLOAT32,
             SB_IN_PLACE);
    sb_run_cast(&call, y, sb_check_broadcast(&call, "x", x, y.rank, y.shape));
    return sb_call_end(&call);
}
