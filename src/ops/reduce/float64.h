#pragma once

#include "schedule/elementwise/map.h"

typedef enum sb_reduction_kind {
    SB_REDUCE_SUM,
    SB_REDUCE_MEAN,
    SB_REDUCE_DOT,
    SB_REDUCE_NORM,
    SB_REDUCE_VARIANCE,
    SB_REDUCE_PRODUCT,
} sb_reduction_kind;

// Whole public ops. An operation is an F64_ constant.
sb_status sb_float64_reduce_op(sb_context *context, const char *op, sb_reduction_kind kind,
                               const sb_map_operands *operands, int axis, int64_t correction);
sb_status sb_float64_scan_op(sb_context *context, const char *op, uint32_t operation, sb_tensor y,
                             sb_tensor x, int axis);
sb_status sb_float64_softmax_op(sb_context *context, bool logarithm, sb_tensor y, sb_tensor x,
                                int axis);
sb_status sb_float64_softmax_backward_op(sb_context *context, bool logarithm, sb_tensor dx,
                                         sb_tensor dy, sb_tensor y, int axis);
