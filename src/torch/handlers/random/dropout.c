// Handles dropout, which multiplies by a float32 factor of 0 or 1 / (1 - p). So a dropped element
// keeps its sign, and an infinite one becomes NaN, as in PyTorch.
#include "torch/tensors.h"

static sb_tensor draw_factors(sb_aten_call *call, int rank, const int64_t *shape, double p) {
    const sb_tensor factors = sb_aten_new(call, SB_FLOAT32, rank, shape);
    SB_ATEN_RUN(call, sb_dropout, factors, SB_NONE, (float)p, sb_aten_random(call));
    return factors;
}

SB_ATEN_HANDLER(dropout_factors, size, p) {
    sb_aten_return(call, draw_factors(call, args->size.count, args->size.integers, args->p.real));
}

SB_ATEN_HANDLER(native_dropout, input, p, train) {
    const sb_tensor x = args->input.tensor;
    sb_aten_require_floats(call, x);
    const bool is_training = !sb_aten_is_given(&args->train) || args->train.integer;
    const sb_tensor factors = is_training ? draw_factors(call, x.rank, x.shape, args->p.real)
                                          : sb_aten_new_like(call, SB_FLOAT32, x);
    if (!is_training)
        SB_ATEN_RUN(call, sb_fill, factors, 1);
    const sb_tensor y = sb_aten_new_like(call, x.dtype, x);
    SB_ATEN_RUN(call, sb_multiply, y, x, sb_aten_cast(call, factors, x.dtype));
    sb_aten_return(call, y);
    sb_aten_return(call, sb_aten_cast(call, factors, SB_BOOL));
}

SB_ATEN_HANDLER(native_dropout_backward, grad_output, mask, scale) {
    const sb_tensor dy = sb_aten_as_floats(call, args->grad_output.tensor);
    const sb_tensor mask = args->mask.tensor;
    const sb_tensor factors = sb_aten_new_like(call, dy.dtype, mask);
    sb_aten_copy(call, factors, mask);
    SB_ATEN_RUN(call, sb_multiply, factors, factors, sb_aten_number(call, dy.dtype, &args->scale));
    const sb_tensor both = sb_broadcast_shape(dy, mask);
    const sb_tensor dx = !both.flaw && sb_aten_same_shape(dy, both)
                             ? sb_aten_new_like(call, dy.dtype, dy)
                             : sb_aten_new_shaped(call, dy.dtype, both);
    SB_ATEN_RUN(call, sb_multiply, dx, dy, factors);
    sb_aten_return(call, dx);
}
