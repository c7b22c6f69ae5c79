// Handles the ops that copy, fill and read tensors.
#include "torch/tensors.h"

static size_t bytes_of(sb_tensor x) {
    return (size_t)sb_element_count(x) * sb_element_size(x.dtype);
}

static void upload(sb_aten_call *call, sb_tensor y, const sb_aten_value *source) {
    const sb_tensor x = source->tensor;
    if (sb_aten_same_shape(x, y)) {
        SB_ATEN_RUN(call, sb_write, y, source->host_data, bytes_of(x));
        return;
    }
    const sb_tensor staged = sb_aten_new_shaped(call, x.dtype, x);
    SB_ATEN_RUN(call, sb_write, staged, source->host_data, bytes_of(x));
    sb_aten_copy(call, y, staged);
}

// Between devices, the gate has given both tensors one type, and made that on the cpu dense.
SB_ATEN_HANDLER(copy_, self, src, non_blocking) {
    const sb_tensor y = args->self.tensor, x = args->src.tensor;
    if (sb_aten_is_number(&args->src))
        sb_aten_fill(call, y, &args->src);
    else if (args->src.host_data)
        upload(call, y, &args->src);
    else if (args->self.host_data)
        SB_ATEN_RUN(call, sb_read, args->self.host_data, bytes_of(x), x);
    else if (sb_element_count(y) > 0 || sb_broadcast(x, y.rank, y.shape).flaw)
        sb_aten_copy(call, y, x);
    sb_aten_return(call, y);
}

// Single copies take the lists in which a source may meet its target, or goes by way of float32.
SB_ATEN_HANDLER(_foreach_copy_, self, src, non_blocking) {
    const sb_tensor *ys = args->self.tensors, *xs = args->src.tensors;
    const int count = args->self.count;
    bool is_plain = call->is_on_device && count > 0 && args->src.count == count;
    for (int i = 0; i < count && is_plain; i++) {
        const sb_dtype to = ys[i].dtype, from = xs[i].dtype;
        is_plain = (!sb_aten_is_half(to) || from == to || from == SB_FLOAT32) &&
                   !sb_aten_may_overlap(xs[i], ys[i]);
    }
    if (!is_plain)
        sb_aten_leave_to_pytorch(call);
    SB_ATEN_RUN(call, sb_copy_many, ys, xs, count);
}

// A broadcast view may be filled, so each element is written once.
SB_ATEN_HANDLER(fill_, self, value) {
    const sb_tensor y = sb_aten_without_repeats(args->self.tensor);
    if (sb_aten_is_number(&args->value)) {
        sb_aten_require_fit(call, y.dtype, &args->value);
        sb_aten_fill(call, y, &args->value);
    } else if (sb_aten_require(call, args->value.tensor.rank == 0, SB_CAUSE_SHAPE,
                               "fill_ takes a value without axes, and this has %d",
                               args->value.tensor.rank)) {
        sb_aten_copy(call, y, args->value.tensor);
    }
    sb_aten_return(call, args->self.tensor);
}

SB_ATEN_HANDLER(zero_, self) {
    SB_ATEN_RUN(call, sb_fill_int64, sb_aten_without_repeats(args->self.tensor), 0);
    sb_aten_return(call, args->self.tensor);
}

SB_ATEN_HANDLER(_local_scalar_dense, self) {
    sb_tensor x = args->self.tensor;
    if (!sb_aten_require(call, sb_element_count(x) > 0, SB_CAUSE_SHAPE, "the tensor is empty"))
        return;
    x.rank = 0;
    if (sb_aten_is_half(x.dtype))
        x = sb_aten_cast(call, x, SB_FLOAT32);
    else if (x.dtype == SB_INT8 || x.dtype == SB_INT16)
        x = sb_aten_cast(call, x, SB_INT32);
    union {
        float float32;
        double float64;
        uint8_t byte;
        int32_t int32;
        int64_t int64;
    } element = {.int64 = 0};
    SB_ATEN_RUN(call, sb_read, &element, sb_element_size(x.dtype), x);
    sb_aten_value number = {.kind = x.dtype == SB_BOOL ? SB_ATEN_BOOL : SB_ATEN_INTEGER};
    if (sb_aten_is_float(x.dtype)) {
        number.kind = SB_ATEN_REAL;
        number.real = x.dtype == SB_FLOAT32 ? element.float32 : element.float64;
    } else {
        number.integer = x.dtype == SB_INT64   ? element.int64
                         : x.dtype == SB_INT32 ? element.int32
                                               : element.byte;
    }
    sb_aten_return_number(call, &number);
}
