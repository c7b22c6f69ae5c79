// Handles the ops that choose each element from one of two operands.
#include "torch/handlers/elementwise/operands.h"

SB_ATEN_HANDLER(where, condition, self, other) {
    const sb_dtype given = args->condition.tensor.dtype;
    sb_aten_require(call, given == SB_BOOL || given == SB_UINT8, SB_CAUSE_DTYPE,
                    "the condition is %s, and must be bool", sb_dtype_name(given));
    const sb_dtype dtype = sb_aten_common_type(call, SB_ATEN_INPUTS(&args->self, &args->other));
    const sb_aten_map inputs = {.a = sb_aten_as_tensor(call, &args->condition, SB_BOOL),
                                .b = sb_aten_as_tensor(call, &args->self, dtype),
                                .c = sb_aten_as_tensor(call, &args->other, dtype)};
    sb_aten_return(call,
                   sb_aten_ternary(call, sb_where, sb_aten_with_output(call, NULL, dtype, inputs)));
}

// Returns `value` where the mask holds, and x elsewhere. As in PyTorch, a new result is row-major.
static sb_tensor filled(sb_aten_call *call, const sb_aten_value *x, sb_tensor mask,
                        const sb_aten_value *value) {
    const sb_dtype dtype = x->tensor.dtype;
    sb_aten_map map = {.a = mask, .b = sb_aten_as_tensor(call, value, dtype), .c = x->tensor};
    if (call->is_in_place)
        map = sb_aten_with_output(call, x, dtype, map);
    else
        map.y = sb_aten_new_shaped(call, dtype, sb_aten_broadcast_form(call, map));
    return sb_aten_ternary(call, sb_where, map);
}

SB_ATEN_HANDLER(masked_fill, self, mask, value) {
    const sb_tensor mask = args->mask.tensor;
    sb_aten_require(call, mask.dtype == SB_BOOL, SB_CAUSE_DTYPE, "the mask is %s, and must be bool",
                    sb_dtype_name(mask.dtype));
    if (sb_aten_is_number(&args->value))
        sb_aten_require_fit(call, args->self.tensor.dtype, &args->value);
    else if (args->value.tensor.rank)
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "the value has shape %s, and must have no axes",
                        sb_aten_shape_text(call, args->value.tensor));
    sb_aten_return(call, filled(call, &args->self, mask, &args->value));
}

sb_tensor sb_aten_triangle(sb_aten_call *call, const sb_aten_value *x, bool is_upper,
                           int64_t diagonal) {
    sb_aten_binary_op *const is_outside = is_upper ? sb_less : sb_greater;
    const int rank = x->tensor.rank;
    if (!sb_aten_require(call, rank >= 2, SB_CAUSE_SHAPE,
                         "a triangle needs at least 2 axes, and this has %d", rank))
        return SB_NONE;
    const int64_t height = x->tensor.shape[rank - 2], width = x->tensor.shape[rank - 1];
    diagonal = diagonal < -height ? -height : diagonal > width ? width : diagonal;
    const sb_tensor rows = sb_aten_new(call, SB_INT64, 1, &height);
    const sb_tensor columns = sb_aten_new(call, SB_INT64, 1, &width);
    const sb_tensor mask = sb_aten_new(call, SB_BOOL, SB_SHAPE(height, width));
    SB_ATEN_RUN(call, sb_arange, rows, diagonal, 1);
    SB_ATEN_RUN(call, sb_arange, columns, 0, 1);
    SB_ATEN_RUN(call, is_outside, mask, columns, sb_insert_axis(rows, 1));
    return filled(call, x, mask, SB_ATEN_OF_REAL(0));
}

SB_ATEN_HANDLER(tril, self, diagonal) {
    sb_aten_return(call, sb_aten_triangle(call, &args->self, false, args->diagonal.integer));
}

SB_ATEN_HANDLER(triu, self, diagonal) {
    sb_aten_return(call, sb_aten_triangle(call, &args->self, true, args->diagonal.integer));
}
