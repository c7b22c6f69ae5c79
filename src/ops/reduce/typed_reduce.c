// Reductions and scans that no order can change: of integers, of truth values, and extremes.
#include "ops/reduce/typed_reduce.h"
#include "ops/index/indices.h"
#include "ops/reduce/float64.h"
#include "ops/reduce/reduce.h"
#include "schedule/reduce/reduce.h"

static void check_types(sb_call *call, uint32_t operation, bool returns_indices, sb_tensor y,
                        sb_tensor x) {
    bool arithmetic = operation == REDUCE_SUM || operation == REDUCE_PRODUCT;
    bool logic = operation == REDUCE_ANY || operation == REDUCE_ALL;
    sb_check_kind(call, "x", x, arithmetic ? SB_INTEGERS_AND_BOOL : SB_ALL_KINDS, SB_IN);
    if (returns_indices)
        sb_check_indices(call, "y", y, SB_OUT);
    else if (arithmetic)
        sb_check_kind(call, "y", y, SB_INTEGERS, SB_OUT);
    else
        sb_check(call, "y", y, logic ? SB_BOOL : x.dtype, SB_OUT);
}

sb_status sb_typed_reduce_op(sb_context *context, const char *op, uint32_t operation,
                             bool returns_indices, sb_tensor y, sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, op);
    check_types(&call, operation, returns_indices, y, x);
    sb_reduction shape = sb_check_reduction(&call, y, x, "x", axis);
    if (operation == REDUCE_MAXIMUM || operation == REDUCE_MINIMUM)
        sb_check_extreme(&call, returns_indices ? y : SB_NONE, x, shape);
    shape = sb_in_memory_order(&call, &y, &x, NULL, axis);
    sb_tensor result = sb_dense_output(&call, y);
    sb_run_typed_reduce(&call, returns_indices ? SB_NONE : result,
                        returns_indices ? result : SB_NONE, sb_dense_input(&call, x), shape,
                        operation);
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

sb_status sb_scan_op(sb_context *context, const char *op, uint32_t operation, sb_tensor y,
                     sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, op);
    check_types(&call, operation, false, y, x);
    sb_check_shape(&call, "y", y, x.rank, x.shape);
    axis = sb_check_axis(&call, "x", x, axis);
    sb_reduction shape = sb_check_reduction(&call, SB_NONE, x, "x", axis);
    sb_tensor result = sb_dense_output(&call, y);
    sb_run_scan(&call, result, sb_dense_input(&call, x), shape, operation);
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

sb_status sb_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    if (sb_dtype_is(x.dtype, TYPE_KIND_FLOAT))
        return sb_float64_reduce_op(context, "sb_prod", SB_REDUCE_PRODUCT, SB_TENSORS(y, x), axis,
                                    0);
    return sb_typed_reduce_op(context, "sb_prod", REDUCE_PRODUCT, false, y, x, axis);
}

sb_status sb_any(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sb_typed_reduce_op(context, "sb_any", REDUCE_ANY, false, y, x, axis);
}

sb_status sb_all(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sb_typed_reduce_op(context, "sb_all", REDUCE_ALL, false, y, x, axis);
}

sb_status sb_cumulative_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    if (sb_dtype_is(x.dtype, TYPE_KIND_FLOAT))
        return sb_float64_scan_op(context, "sb_cumulative_prod", F64_MULTIPLY, y, x, axis);
    return sb_scan_op(context, "sb_cumulative_prod", REDUCE_PRODUCT, y, x, axis);
}

sb_status sb_cumulative_max(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sb_scan_op(context, "sb_cumulative_max", REDUCE_MAXIMUM, y, x, axis);
}

sb_status sb_cumulative_min(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sb_scan_op(context, "sb_cumulative_min", REDUCE_MINIMUM, y, x, axis);
}
