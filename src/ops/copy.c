// Copies: between views, to and from the host, and into the dense form that row kernels need.
#include "ops/internal.h"

void sb_run_copy(sb_call *call, sb_tensor y, sb_tensor x) {
    if (sb_element_size(y.dtype) == 2)
        sb_run_cast(call, y, x);
    else
        sb_map_copy(call, y, x);
}

void sb_run_fill(sb_call *call, sb_tensor y, uint32_t bits) {
    sb_map(call, (sb_kernel){&sb_program_copy, "map_fill"}, (sb_map_operands){{y}, {bits}});
}

void sb_run_copy_or_zero(sb_call *call, sb_tensor y, sb_tensor x) {
    if (sb_is_present(x))
        sb_run_copy(call, y, x);
    else
        sb_run_fill(call, y, 0);
}

sb_tensor sb_constant(sb_call *call, uint32_t bits) {
    sb_tensor constant = sb_scratch(call, SB_FLOAT32, 0, NULL);
    sb_run_fill(call, constant, bits);
    return constant;
}

sb_tensor sb_dense_output(sb_call *call, sb_tensor y) {
    return !sb_is_present(y) || sb_is_dense(y) ? y : sb_scratch(call, y.dtype, y.rank, y.shape);
}

void sb_commit_output(sb_call *call, sb_tensor y, sb_tensor dense) {
    if (dense.buffer != y.buffer)
        sb_run_copy(call, y, dense);
}

sb_tensor sb_dense_input(sb_call *call, sb_tensor x) {
    sb_tensor dense = sb_dense_output(call, x);
    if (dense.buffer != x.buffer)
        sb_run_copy(call, dense, x);
    return dense;
}

sb_tensor sb_rows_view(sb_tensor x) {
    if (x.flaw)
        return x;
    sb_tensor rows = {
        x.buffer, x.offset, x.dtype, 2, {1, x.shape[x.rank - 1]}, {0, x.strides[x.rank - 1]}, NULL};
    for (int d = x.rank - 2; d >= 0; d--) {
        if (rows.shape[0] == 1)
            rows.strides[0] = x.strides[d];
        else if (x.shape[d] != 1 && x.strides[d] != rows.strides[0] * rows.shape[0] &&
                 sb_element_count(x) > 0)
            rows.flaw = "the leading dimensions do not merge";
        rows.shape[0] *= x.shape[d];
    }
    return rows;
}

sb_tensor sb_rows_input(sb_call *call, sb_tensor x) {
    return sb_rows_view(sb_rows_view(x).flaw ? sb_dense_input(call, x) : x);
}

sb_tensor sb_strided(sb_tensor x, int64_t skip, int rank, const int64_t *shape,
                     const int64_t *strides) {
    x.offset += skip;
    x.rank = rank;
    memcpy(x.shape, shape, (size_t)rank * sizeof *shape);
    memcpy(x.strides, strides, (size_t)rank * sizeof *strides);
    return x;
}

sb_status sb_copy(sb_context *context, sb_tensor y, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_copy");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    sb_check(&call, "x", x, y.dtype, SB_IN_PLACE);
    sb_run_copy(&call, y, sb_check_broadcast(&call, "x", x, y.rank, y.shape));
    return sb_call_end(&call);
}

static sb_status fill(sb_context *context, const char *op, sb_tensor y, sb_dtype dtype,
                      uint32_t bits) {
    sb_call call = sb_call_begin(context, op);
    sb_check(&call, "y", y, dtype, SB_OUT);
    sb_run_fill(&call, y, bits);
    return sb_call_end(&call);
}

sb_status sb_fill(sb_context *context, sb_tensor y, float value) {
    return fill(context, "sb_fill", y, SB_FLOAT32, sb_float_bits(value));
}
sb_status sb_fill_int(sb_context *context, sb_tensor y, int32_t value) {
    return fill(context, "sb_fill_int", y, SB_INT32, (uint32_t)value);
}

static void check_transfer(sb_call *call, sb_tensor tensor, int flags, const void *data,
                           size_t bytes) {
    sb_check(call, "tensor", tensor, tensor.dtype, flags);
    size_t needed = sb_byte_count(tensor);
    sb_require(call, bytes == needed, "the tensor %s has %zu bytes, and the host memory %zu",
               sb_shape_text(tensor).text, needed, bytes);
    sb_require(call, data || bytes == 0, "the host memory is NULL");
}

sb_status sb_write(sb_context *context, sb_tensor tensor, const void *data, size_t bytes) {
    sb_call call = sb_call_begin(context, "sb_write");
    check_transfer(&call, tensor, SB_OUT, data, bytes);
    sb_tensor dense = sb_dense_output(&call, tensor);
    sb_upload(&call, dense, data);
    sb_commit_output(&call, tensor, dense);
    return sb_call_end(&call);
}

sb_status sb_read(sb_context *context, void *data, size_t bytes, sb_tensor tensor) {
    sb_call call = sb_call_begin(context, "sb_read");
    check_transfer(&call, tensor, SB_IN, data, bytes);
    sb_download(&call, data, sb_dense_input(&call, tensor));
    sb_report_bad_index(&call);
    return sb_call_end(&call);
}
