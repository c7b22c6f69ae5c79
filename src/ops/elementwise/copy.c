// Copies elements with their bits.
#include "schedule/elementwise/copy.h"

sb_status sb_copy(sb_context *context, sb_tensor y, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_copy");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    sb_check(&call, "x", x, y.dtype, SB_IN_PLACE);
    sb_run_copy(&call, y, sb_check_broadcast(&call, "x", x, y.rank, y.shape));
    return sb_call_end(&call);
}
