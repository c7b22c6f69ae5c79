// Orders the work of two contexts that share buffers.
#include "runtime/call.h"

sb_status sb_context_mark(sb_context *context, cl_event *mark) {
    sb_call call = sb_call_begin(context, "sb_context_mark");
    if (sb_call_ok(&call) && !mark)
        sb_call_fail(&call, SB_ERROR_ARGUMENT, "the output is NULL");
    if (!mark || !sb_call_ok(&call))
        return sb_call_end(&call);
    sb_call_opencl(&call, "clEnqueueMarkerWithWaitList",
                   clEnqueueMarkerWithWaitList(context->queue, 0, NULL, mark));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    // Another queue's wait does not hand this one's commands to the device.
    sb_call_opencl(&call, "clFlush", clFlush(context->queue));
    const sb_status status = sb_call_end(&call);
    if (status != SB_OK)
        clReleaseEvent(*mark);
    return status;
}

sb_status sb_context_await(sb_context *context, cl_event mark) {
    sb_call call = sb_call_begin(context, "sb_context_await");
    if (sb_call_ok(&call) && !mark)
        sb_call_fail(&call, SB_ERROR_ARGUMENT, "the mark is NULL");
    if (sb_call_ok(&call))
        sb_call_opencl(&call, "clWaitForEvents", clWaitForEvents(1, &mark));
    if (mark && !(context && sb_has_forked(context)))
        clReleaseEvent(mark);
    return sb_call_end(&call);
}
