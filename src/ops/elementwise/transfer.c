// Copies a tensor of any strides to or from dense host memory.
#include "runtime/call.h"
#include "schedule/layout.h"

static void check_transfer(sb_call *call, sb_tensor tensor, int flags, const void *data,
                           size_t bytes) {
    sb_check(call, "tensor", tensor, tensor.dtype, flags);
    size_t needed = sb_byte_count(tensor);
    sb_require_cause(call, SB_CAUSE_SHAPE, bytes == needed,
                     "the tensor %s has %zu bytes, and the host memory %zu",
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
    sb_report_fault(&call);
    return sb_call_end(&call);
}
