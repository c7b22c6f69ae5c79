// Builds an op from other public ops, with its intermediate results in scratch.
#include "ops/compose.h"
#include "schedule/elementwise/copy.h"

bool sb_begin_step(sb_call *call) {
    if (sb_call_ok(call))
        call->context->composing = call;
    return sb_call_ok(call);
}

void sb_check_any_float(sb_call *call, const char *name, sb_tensor x, int flags, int rank,
                        const int64_t *shape) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, flags);
    sb_check_shape(call, name, x, rank, shape);
}

sb_dtype sb_working_type(sb_tensor x) {
    return x.dtype == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
}

sb_tensor sb_as_type(sb_call *call, sb_tensor x, sb_dtype dtype) {
    if (x.dtype == dtype || !sb_is_present(x))
        return x;
    const sb_tensor y = sb_scratch(call, dtype, x.rank, x.shape);
    sb_run_cast(call, y, x);
    return y;
}

int64_t sb_size_of(sb_tensor x, int axis) {
    if (x.rank < 0 || x.rank > SB_MAX_RANK || axis < -x.rank || axis >= x.rank)
        return 0;
    return x.shape[axis < 0 ? axis + x.rank : axis];
}

void sb_store(sb_call *call, sb_tensor y, sb_tensor x) {
    if (sb_is_present(y))
        SB_STEP(call, sb_cast, y, sb_is_half(y.dtype) ? sb_as_type(call, x, SB_FLOAT32) : x);
}

sb_tensor sb_number(sb_call *call, sb_dtype dtype, double value) {
    const sb_tensor y = sb_scratch(call, dtype, 0, NULL);
    sb_run_fill_converted(call, y, sb_double_bits(value), SB_FLOAT64);
    return y;
}

sb_tensor sb_sequence(sb_call *call, sb_dtype dtype, int64_t start, int64_t count) {
    const sb_tensor y = sb_scratch(call, dtype, 1, &count);
    SB_STEP(call, sb_arange, y, start, 1);
    return y;
}

static sb_tensor binary_of_type(sb_call *call, sb_dtype dtype, sb_binary_op *op, sb_tensor a,
                                sb_tensor b) {
    const sb_tensor form = sb_broadcast_shape(a, b),
                    y = sb_scratch(call, dtype, form.rank, form.shape);
    SB_STEP(call, op, y, a, b);
    return y;
}

sb_tensor sb_unary(sb_call *call, sb_unary_op *op, sb_tensor x) {
    const sb_tensor y = sb_scratch(call, x.dtype, x.rank, x.shape);
    SB_STEP(call, op, y, x);
    return y;
}

sb_tensor sb_binary(sb_call *call, sb_binary_op *op, sb_tensor a, sb_tensor b) {
    return binary_of_type(call, a.dtype, op, a, b);
}

sb_tensor sb_with_number(sb_call *call, sb_binary_op *op, sb_tensor a, double b) {
    return sb_binary(call, op, a, sb_number(call, a.dtype, b));
}

sb_tensor sb_reduced(sb_call *call, sb_axis_op *op, sb_tensor x, int axis) {
    sb_tensor form = x;
    form.shape[sb_larger(axis < 0 ? axis + x.rank : axis, 0)] = 1;
    const sb_tensor y = sb_scratch(call, x.dtype, form.rank, form.shape);
    SB_STEP(call, op, y, x, axis);
    return y;
}

sb_tensor sb_matrix_product(sb_call *call, sb_tensor a, sb_tensor b) {
    sb_tensor form = a;
    form.shape[sb_larger(a.rank - 1, 0)] = sb_size_of(b, -1);
    const sb_tensor y = sb_scratch(call, a.dtype, form.rank, form.shape);
    SB_STEP(call, sb_matmul, y, a, b);
    return y;
}

sb_tensor sb_compared(sb_call *call, sb_binary_op *comparison, sb_tensor a, sb_tensor b) {
    return binary_of_type(call, SB_BOOL, comparison, a, b);
}

sb_tensor sb_compared_with(sb_call *call, sb_binary_op *comparison, sb_tensor a, double b) {
    return sb_compared(call, comparison, a, sb_number(call, a.dtype, b));
}

sb_tensor sb_chosen(sb_call *call, sb_tensor condition, sb_tensor a, sb_tensor b) {
    const sb_tensor form = sb_broadcast_shape(condition, sb_broadcast_shape(a, b));
    const sb_tensor y = sb_scratch(call, a.dtype, form.rank, form.shape);
    SB_STEP(call, sb_where, y, condition, a, b);
    return y;
}

sb_tensor sb_chosen_or(sb_call *call, sb_tensor condition, sb_tensor a, double b) {
    return sb_chosen(call, condition, a, sb_number(call, a.dtype, b));
}

sb_tensor sb_signs(sb_call *call, sb_tensor x) {
    const sb_tensor rest =
        sb_chosen(call, sb_compared_with(call, sb_less, x, 0), sb_number(call, x.dtype, -1), x);
    return sb_chosen(call, sb_compared_with(call, sb_greater, x, 0), sb_number(call, x.dtype, 1),
                     rest);
}
