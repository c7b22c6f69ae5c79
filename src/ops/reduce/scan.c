// Scans along an axis, for all element types. Those on the float64 and the typed path start with a
// reduction of each chunk, so their kernels are in the files of the reductions.
#include "schedule/reduce/scan.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"

typedef struct scan_op {
    const char *name;
    uint32_t operation;         // a REDUCE_ constant
    uint32_t float64_operation; // the F64_ constant for SB_PATH_FLOAT64
    sb_scan_direction direction;
} scan_op;

static sb_status scan(sb_context *context, sb_tensor y, sb_tensor x, int axis, scan_op op) {
    const bool is_gradient = op.direction == SB_SCAN_BACKWARD;
    const char *y_name = is_gradient ? "dx" : "y", *x_name = is_gradient ? "dy" : "x";
    sb_reduce_path path = sb_reduce_path_of(op.operation, x.dtype);
    if (is_gradient) // only the float32 kernel runs backward
        path = SB_PATH_FLOAT32;
    if (op.float64_operation == F64_LOGADDEXP)
        path = SB_PATH_FLOAT64;
    sb_call call = path == SB_PATH_FLOAT32 ? sb_call_begin_with_halves(context, op.name)
                                           : sb_call_begin(context, op.name);
    sb_check_reduce_types(&call, path, op.operation, y_name, y, x_name, x);
    sb_check_shape(&call, y_name, y, x.rank, x.shape);
    axis = sb_check_axis(&call, x_name, x, axis);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_reduction shape = sb_check_reduction(&call, SB_NONE, x, x_name, axis);
    const sb_tensor dense =
        path == SB_PATH_FLOAT32 ? sb_float32_output(&call, y) : sb_dense_output(&call, y);
    x = sb_dense_input(&call, x);
    if (path == SB_PATH_FLOAT32)
        sb_run_cumulative_sum(&call, dense, x, shape, op.direction);
    else if (path == SB_PATH_FLOAT64)
        sb_run_tree_scan(&call, dense, x, shape, op.float64_operation);
    else
        sb_run_typed_scan(&call, dense, x, shape, op.operation);
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

sb_status sb_cumulative_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return scan(context, y, x, axis, (scan_op){"sb_cumulative_sum", REDUCE_SUM, F64_ADD});
}

sb_status sb_cumulative_sum_backward(sb_context *context, sb_tensor dx, sb_tensor dy, int axis) {
    return scan(context, dx, dy, axis,
                (scan_op){"sb_cumulative_sum_backward", REDUCE_SUM, .direction = SB_SCAN_BACKWARD});
}

sb_status sb_cumulative_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return scan(context, y, x, axis, (scan_op){"sb_cumulative_prod", REDUCE_PRODUCT, F64_MULTIPLY});
}

sb_status sb_cumulative_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return scan(context, y, x, axis,
                (scan_op){"sb_cumulative_logsumexp", REDUCE_SUM, F64_LOGADDEXP});
}

sb_status sb_cumulative_max(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return scan(context, y, x, axis, (scan_op){"sb_cumulative_max", REDUCE_MAXIMUM});
}

sb_status sb_cumulative_min(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return scan(context, y, x, axis, (scan_op){"sb_cumulative_min", REDUCE_MINIMUM});
}
