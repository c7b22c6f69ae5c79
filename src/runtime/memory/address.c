// Finds where a buffer lies in the host's memory, on a device that the runtime calls directly.
#include "runtime/call.h"

// On PoCL's CPU device a mapping is the buffer's own memory. Neither command moves any data, so
// nothing needs to wait for them.
static char *find_by_mapping(sb_call *call, const sb_buffer *buffer) {
    cl_command_queue queue = call->context->queue;
    cl_int code = CL_SUCCESS;
    char *address = clEnqueueMapBuffer(queue, buffer->handle, CL_FALSE, CL_MAP_READ, 0,
                                       buffer->bytes, 0, NULL, NULL, &code);
    sb_call_opencl(call, "clEnqueueMapBuffer", code);
    if (address)
        sb_call_opencl(call, "clEnqueueUnmapMemObject",
                       clEnqueueUnmapMemObject(queue, buffer->handle, address, 0, NULL, NULL));
    return sb_call_ok(call) ? address : NULL;
}

char *sb_host_address(sb_call *call, cl_mem buffer) {
    if (!call->context->calls_directly || !sb_call_ok(call))
        return NULL;
    sb_buffer *own = sb_pool_find(&call->context->pool, buffer);
    if (own && !own->address)
        own->address = find_by_mapping(call, own);
    if (own)
        return own->address;
    const sb_region *region = sb_region_of(call, buffer);
    return region ? region->start : NULL;
}
