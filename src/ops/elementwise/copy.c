// Copies and casts, and copies to and from the host.
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"

sb_status sb_copy(sb_context *context, sb_tensor y, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_copy");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    sb_check(&call, "x", x, y.dtype, SB_IN_PLACE);
    sb_run_copy(&call, y, sb_check_broadcast(&call, "x", x, y.rank, y.shape));
    return sb_call_end(&call);
}

sb_status sb_cast(sb_context *context, sb_tensor y, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_cast");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    sb_check(&call, "x", x, x.dtype, SB_IN_PLACE);
    sb_run_cast(&call, y, sb_check_broadcast(&call, "x", x, y.rank, y.shape));
    return sb_call_end(&call);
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
    sb_report_fault(&call);
    return sb_call_end(&call);
}
