// Gives tensors their memory: an idle buffer of the pool, or else a new one from the driver.
#include "runtime/kernels/recording.h"

#include <inttypes.h>
#include <stdlib.h>

static sb_buffer *add_buffer(sb_call *call, const sb_tensor *tensor, sb_use use) {
    sb_context *context = call->context;
    sb_buffer *buffer = sb_pool_prepare(context, sb_byte_count(*tensor));
    if (!buffer) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    cl_int code = CL_SUCCESS;
    buffer->handle = sb_buffer_create(context, buffer->bytes, &code);
    if (sb_may_mean_no_memory(code) && sb_reclaim_memory(call))
        buffer->handle = sb_buffer_create(context, buffer->bytes, &code);
    if (buffer->handle) {
        sb_pool_add(&context->pool, buffer, use);
        return buffer;
    }
    if (sb_may_mean_no_memory(code))
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "the %s is out of memory: a tensor of shape %s needs %" PRIu64
                     " bytes, and %" PRIu64 " are in use",
                     context->device.type == SB_DEVICE_CPU ? "host" : "device",
                     sb_shape_text(*tensor).text, buffer->bytes, sb_context_pool(context).in_use);
    sb_call_opencl(call, "clCreateBuffer", code);
    free(buffer);
    return NULL;
}

sb_buffer *sb_pool_take(sb_call *call, sb_tensor *tensor, sb_use use) {
    if (!sb_call_ok(call))
        return NULL;
    const uint64_t bytes = sb_byte_count(*tensor), largest = call->context->max_buffer_bytes;
    if (bytes > largest) {
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "out of memory: a tensor of shape %s needs %" PRIu64
                     " bytes, and the device's largest buffer has %" PRIu64,
                     sb_shape_text(*tensor).text, bytes, largest);
        return NULL;
    }
    sb_buffer *buffer = sb_pool_reuse(&call->context->pool, bytes, use);
    buffer = buffer ? buffer : add_buffer(call, tensor, use);
    if (buffer) {
        buffer->read_only = false;
        buffer->requested_bytes = bytes;
        tensor->buffer = buffer->handle;
        sb_record_allocation(call, buffer);
    }
    return buffer;
}

cl_mem sb_pool_take_bytes(sb_call *call, uint64_t bytes) {
    sb_tensor x = sb_tensor_wrap(NULL, 0, SB_UINT8, SB_SHAPE((int64_t)bytes));
    sb_require(call, !x.flaw, "%s", x.flaw);
    sb_pool_take(call, &x, SB_FOR_TENSOR);
    return x.buffer;
}

sb_tensor sb_scratch(sb_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor x = sb_tensor_wrap(NULL, 0, dtype, rank, shape);
    if (x.flaw)
        sb_call_fail(call, SB_ERROR_MEMORY, "for working memory, %s", x.flaw);
    sb_pool_take(call, &x, SB_FOR_SCRATCH);
    return x;
}

sb_status sb_tensor_create(sb_context *context, sb_tensor *tensor, sb_dtype dtype, int rank,
                           const int64_t *shape) {
    sb_call call = sb_call_begin(context, "sb_tensor_create");
    sb_tensor created = sb_tensor_wrap(NULL, 0, dtype, rank, shape);
    sb_require(&call, tensor != NULL, "the output is NULL");
    sb_require_cause(&call, sb_shape_error(rank, shape) ? SB_CAUSE_SHAPE : SB_CAUSE_DTYPE,
                     !created.flaw, "%s", created.flaw);
    sb_pool_take(&call, &created, SB_FOR_TENSOR);
    if (tensor)
        *tensor = sb_call_ok(&call) ? created : SB_NONE;
    return sb_call_end(&call);
}

sb_status sb_memory_create(sb_context *context, cl_mem *buffer, uint64_t bytes) {
    sb_call call = sb_call_begin(context, "sb_memory_create");
    sb_require(&call, buffer != NULL, "the output is NULL");
    if (buffer)
        *buffer = sb_pool_take_bytes(&call, bytes);
    return sb_call_end(&call);
}

// In a forked child, a thread that no longer exists may hold the lock.
void sb_memory_release(sb_context *context, cl_mem buffer) {
    if (context && !sb_has_forked(context))
        sb_pool_give_back(&context->pool, buffer, SB_FOR_TENSOR);
}

void sb_tensor_release(sb_context *context, sb_tensor *tensor) {
    sb_memory_release(context, tensor->buffer);
    *tensor = SB_NONE;
}
