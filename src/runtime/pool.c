// Device memory. Buffers return to a pool, and the in-order queue makes them safe to reuse at once.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for madvise
#include "runtime/call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// A free buffer serves a request of down to a quarter of its size, so a short last batch reuses
// the buffers of a full one.
enum { SMALLEST_BUFFER = 256, REUSE_RATIO = 4, HUGE_PAGE = 2 << 20 };

// Eight sizes to a doubling, so that shapes which vary a little share buffers.
static uint64_t size_class(uint64_t bytes) {
    uint64_t step = SMALLEST_BUFFER;
    while (step * 16 < bytes)
        step *= 2;
    return bytes == 0 ? step : (bytes + step - 1) / step * step;
}

static sb_pooled_buffer *best_free_buffer(sb_context *context, uint64_t bytes) {
    sb_pooled_buffer *best = NULL;
    for (size_t i = 0; i < context->pool_count; i++) {
        sb_pooled_buffer *buffer = &context->pool[i];
        if (buffer->lease == 0 && buffer->bytes >= bytes && buffer->bytes / REUSE_RATIO <= bytes &&
            (!best || buffer->bytes < best->bytes))
            best = buffer;
    }
    return best;
}

// A CPU device's buffer is host memory, and long passes over it go faster in huge pages. Only a
// hint.
static void ask_for_huge_pages(const sb_context *context, cl_mem buffer, size_t bytes) {
    char *memory = clEnqueueMapBuffer(context->queue, buffer, CL_FALSE, CL_MAP_READ, 0, bytes, 0,
                                      NULL, NULL, NULL);
    if (!memory)
        return;
    size_t skip = (HUGE_PAGE - (uintptr_t)memory % HUGE_PAGE) % HUGE_PAGE;
    madvise(memory + skip, (bytes - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    clEnqueueUnmapMemObject(context->queue, buffer, memory, 0, NULL, NULL);
}

static sb_status grow_pool(sb_context *context, uint64_t bytes) {
    if (context->pool_count == context->pool_capacity) {
        size_t capacity = 2 * context->pool_capacity + 32;
        sb_pooled_buffer *pool = realloc(context->pool, capacity * sizeof *pool);
        if (!pool)
            return sb_context_fail(context, SB_ERROR_MEMORY, "out of host memory");
        context->pool = pool;
        context->pool_capacity = capacity;
    }
    // Drivers allocate on first use, so waiting for one to refuse would be too late.
    if (context->memory.bytes + bytes > context->device.memory_bytes)
        sb_context_trim(context);
    cl_int code = CL_SUCCESS;
    cl_mem handle = clCreateBuffer(context->handle, CL_MEM_READ_WRITE, bytes, NULL, &code);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "clCreateBuffer", code);
    if (context->device.type == SB_DEVICE_CPU && bytes >= (uint64_t)2 * HUGE_PAGE)
        ask_for_huge_pages(context, handle, bytes);
    context->pool[context->pool_count++] = (sb_pooled_buffer){handle, bytes, 0};
    context->memory.bytes += bytes;
    context->memory.allocations++;
    return SB_OK;
}

sb_status sb_pool_lease(sb_context *context, sb_tensor *tensor, uint64_t lease) {
    uint64_t bytes = sb_byte_count(*tensor);
    if (bytes > context->max_buffer_bytes)
        return sb_context_fail(context, SB_ERROR_MEMORY,
                               "a tensor of shape %s needs %" PRIu64
                               " bytes, and the device's largest buffer has %" PRIu64,
                               sb_shape_text(*tensor).text, bytes, context->max_buffer_bytes);
    bytes = size_class(bytes) < context->max_buffer_bytes ? size_class(bytes)
                                                          : context->max_buffer_bytes;
    sb_pooled_buffer *buffer = best_free_buffer(context, bytes);
    if (!buffer) {
        sb_status status = grow_pool(context, bytes);
        if (status != SB_OK)
            return status;
        buffer = &context->pool[context->pool_count - 1];
    }
    buffer->lease = lease;
    tensor->buffer = buffer->handle;
    return SB_OK;
}

void sb_pool_end_leases(sb_context *context, uint64_t mark) {
    for (size_t i = 0; i < context->pool_count && context->last_lease > mark; i++)
        if (context->pool[i].lease > mark && context->pool[i].lease != SB_LEASE_USER)
            context->pool[i].lease = 0;
}

sb_status sb_tensor_create(sb_context *context, sb_tensor *tensor, sb_dtype dtype, int rank,
                           const int64_t *shape) {
    sb_call call = sb_call_begin(context, "sb_tensor_create");
    sb_tensor created = sb_tensor_wrap(NULL, 0, dtype, rank, shape);
    sb_require(&call, tensor != NULL, "the output is NULL");
    sb_require(&call, !created.flaw, "%s", created.flaw);
    if (sb_call_ok(&call))
        sb_call_adopt(&call, sb_pool_lease(context, &created, SB_LEASE_USER));
    if (tensor)
        *tensor = sb_call_ok(&call) ? created : SB_NONE;
    return sb_call_end(&call);
}

void sb_tensor_release(sb_context *context, sb_tensor *tensor) {
    for (size_t i = 0; context && i < context->pool_count; i++)
        if (context->pool[i].handle == tensor->buffer)
            context->pool[i].lease = 0;
    *tensor = SB_NONE;
}

void sb_context_trim(sb_context *context) {
    if (context->process != getpid())
        return;
    size_t kept = 0;
    for (size_t i = 0; i < context->pool_count; i++) {
        if (context->pool[i].lease != 0) {
            context->pool[kept++] = context->pool[i];
        } else {
            clReleaseMemObject(context->pool[i].handle);
            context->memory.bytes -= context->pool[i].bytes;
        }
    }
    context->pool_count = kept;
}

sb_memory_use sb_context_memory(const sb_context *context) {
    return context->memory;
}
