// Handles sorting and top-k. Both are always stable, and top-k is always sorted.
#include "torch/tensors.h"

static void return_first(sb_aten_call *call, sb_tensor x, int axis, int64_t k, bool descending) {
    sb_tensor kept = x;
    kept.shape[axis] = k;
    // The results of floats are row-major, and those of integers lie in memory as x does.
    sb_tensor (*const new_result)(sb_aten_call *, sb_dtype, sb_tensor) =
        sb_aten_is_float(x.dtype) ? sb_aten_new_shaped : sb_aten_new_like;
    const sb_tensor values = new_result(call, x.dtype, kept);
    const sb_tensor indices = new_result(call, SB_INT64, kept);
    SB_ATEN_RUN(call, sb_top_k, sb_aten_with_an_axis(values), sb_aten_with_an_axis(indices),
                sb_aten_with_an_axis(x), axis, !descending);
    sb_aten_return(call, values);
    sb_aten_return(call, indices);
}

SB_ATEN_HANDLER(sort, self, stable, dim, descending) {
    const sb_tensor x = args->self.tensor;
    const int axis = sb_aten_axis(call, args->dim.integer, x.rank);
    return_first(call, x, axis, x.shape[axis], args->descending.integer);
}

SB_ATEN_HANDLER(topk, self, k, dim, largest, sorted) {
    const sb_tensor x = args->self.tensor;
    const int axis = sb_aten_axis(call, args->dim.integer, x.rank);
    const int64_t k = args->k.integer, length = x.rank ? x.shape[axis] : 1;
    if (sb_aten_require(call, k >= 0 && k <= length, SB_CAUSE_VALUE,
                        "selected index k out of range: k is %lld, and the axis has %lld elements",
                        (long long)k, (long long)length))
        return_first(call, x, axis, k, args->largest.integer);
}
