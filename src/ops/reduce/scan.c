// The cumulative sum.
#include "schedule/reduce/scan.h"
#include "ops/reduce/float64.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/typed_reduce.h"

static sb_status scan(sb_context *context, bool backward, sb_tensor y, sb_tensor x, int axis) {
    sb_call call = sb_call_begin_with_halves(context, backward ? "sb_cumulative_sum_backward"
                                                               : "sb_cumulative_sum");
    sb_check(&call, backward ? "dy" : "x", x, SB_FLOAT32, SB_IN);
    sb_check_floats(&call, backward ? "dx" : "y", y, SB_OUT, x.rank, x.shape);
    axis = sb_check_axis(&call, backward ? "dy" : "x", x, axis);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_reduction shape = sb_check_reduction(&call, SB_NONE, x, "x", axis);
    sb_tensor sums = sb_float32_output(&call, y);
    sb_run_cumulative_sum(&call, sums, sb_dense_input(&call, x), shape, backward);
    sb_commit_output(&call, y, sums);
    return sb_call_end(&call);
}

sb_status sb_cumulative_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    if (sb_dtype_is(x.dtype, SB_INTEGERS_AND_BOOL))
        return sb_scan_op(context, "sb_cumulative_sum", REDUCE_SUM, y, x, axis);
    if (x.dtype == SB_FLOAT64)
        return sb_float64_scan_op(context, "sb_cumulative_sum", F64_ADD, y, x, axis);
    return scan(context, false, y, x, axis);
}

sb_status sb_cumulative_sum_backward(sb_context *context, sb_tensor dx, sb_tensor dy, int axis) {
    return scan(context, true, dx, dy, axis);
}
