// Gives tensors their memory: an idle buffer of the pool, or else a new one from the driver.
#include "runtime/kernels/recording.h"

#include <inttypes.h>
#include <stdlib.h>

// NVIDIA's driver finds a buffer's memory only at its first use. So a buffer beyond its promise is
// tried at once, where a failure can still name its cause: its last byte must keep a mark. The
// queue is emptied first, since a blocking transfer may report an earlier command's failure.
static cl_int try_last_byte(sb_call *call, cl_mem buffer, uint64_t bytes) {
    enum { MARK = 0xa5 };
    const uint8_t written = MARK;
    uint8_t read = 0;
    cl_command_queue queue = call->context->queue;
    sb_synchronize(call);
    cl_int code =
        clEnqueueWriteBuffer(queue, buffer, CL_TRUE, bytes - 1, 1, &written, 0, NULL, NULL);
    if (code == CL_SUCCESS)
        code = clEnqueueReadBuffer(queue, buffer, CL_TRUE, bytes - 1, 1, &read, 0, NULL, NULL);
    return code == CL_SUCCESS && read != MARK ? CL_INVALID_BUFFER_SIZE : code;
}

// Sets the buffer's handle, which is NULL after a failure, and returns the driver's code.
static cl_int ask_driver(sb_call *call, sb_buffer *buffer) {
    cl_int code = CL_SUCCESS;
    buffer->handle = sb_buffer_create(call->context, buffer->bytes, &code);
    if (!buffer->handle || buffer->bytes <= call->context->promised_buffer_bytes)
        return code;
    code = try_last_byte(call, buffer->handle, buffer->bytes);
    if (code != CL_SUCCESS || !sb_call_ok(call)) {
        clReleaseMemObject(buffer->handle);
        buffer->handle = NULL;
    }
    return code;
}

static sb_buffer *add_buffer(sb_call *call, const sb_tensor *tensor, sb_use use) {
    sb_context *context = call->context;
    sb_buffer *buffer = sb_pool_prepare(context, sb_byte_count(*tensor));
    if (!buffer) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    cl_int code = ask_driver(call, buffer);
    if (sb_may_mean_no_memory(code) && sb_reclaim_memory(call))
        code = ask_driver(call, buffer);
    if (buffer->handle) {
        sb_pool_add(&context->pool, buffer, use);
        return buffer;
    }
    if (buffer->bytes > context->promised_buffer_bytes)
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "out of memory: a tensor of shape %s needs %" PRIu64 " bytes, and %" PRIu64
                     " of %" PRIu64 " are in use. NVIDIA's driver promises only a quarter of the "
                     "card for its largest buffer, %" PRIu64
                     " bytes, and refused this one (OpenCL error %d). Split the tensor, as by a "
                     "smaller batch",
                     sb_shape_text(*tensor).text, buffer->bytes, sb_context_pool(context).in_use,
                     context->device.memory_bytes, context->promised_buffer_bytes, code);
    else if (sb_may_mean_no_memory(code))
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
