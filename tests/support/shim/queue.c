// Counts launches, copies and synchronisations, and loses launches.
#include "shim.h"

#include <stdlib.h>
#include <string.h>

// The event of the latest launch that was dropped. It is retained, so its handle is not reused.
static cl_event lost_event;
static bool next_wait_fails;

static void count_flush(void) {
    if (shim.launches_since_flush > shim.most_launches_in_a_flush)
        shim.most_launches_in_a_flush = shim.launches_since_flush;
    shim.launches_since_flush = 0;
}

static cl_int after_wait(cl_int code) {
    shim.waits++;
    count_flush();
    bool fails = next_wait_fails;
    next_wait_fails = false;
    return fails ? CL_OUT_OF_RESOURCES : code;
}

static cl_int drop_launch(cl_command_queue queue, cl_event *event) {
    cl_int code = clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
    if (getenv("SHIM_TELL_ONCE"))
        next_wait_fails = true;
    else if (event)
        clRetainEvent(lost_event = *event);
    return code;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
    cl_int code = shim_make_resident(NULL);
    if (code != CL_SUCCESS)
        return code;
    shim.launches++;
    shim.launches_since_flush++;
    shim.launches_with_offset += global_work_offset != NULL;
    if (shim_kernel_is(kernel, "SHIM_LOSE"))
        return drop_launch(command_queue, event);
    return NEXT(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                        global_work_size, local_work_size, num_events_in_wait_list,
                                        event_wait_list, event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret) {
    cl_int code = NEXT(clGetEventInfo)(event, param_name, param_value_size, param_value,
                                       param_value_size_ret);
    if (event == lost_event && param_name == CL_EVENT_COMMAND_EXECUTION_STATUS)
        *(cl_int *)param_value = CL_OUT_OF_RESOURCES;
    return code;
}

cl_int clFlush(cl_command_queue command_queue) {
    count_flush();
    return NEXT(clFlush)(command_queue);
}

cl_int clFinish(cl_command_queue command_queue) {
    return after_wait(NEXT(clFinish)(command_queue));
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event) {
    cl_int code = shim_make_resident(buffer);
    if (code != CL_SUCCESS)
        return code;
    shim.copies++;
    // A call that fails gives no event.
    bool fails = blocking_read && next_wait_fails;
    code =
        NEXT(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset, size, ptr,
                                  num_events_in_wait_list, event_wait_list, fails ? NULL : event);
    return blocking_read ? after_wait(code) : code;
}

// After a write, Oclgrind takes everything beyond it for uninitialised, even once a kernel has set
// it.
static cl_int write_whole_buffer(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size,
                                 const void *bytes, cl_event *event) {
    size_t whole = 0;
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof whole, &whole, NULL);
    char *all = malloc(whole);
    if (!all)
        return CL_OUT_OF_HOST_MEMORY;
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, whole, all, 0, NULL, NULL);
    memcpy(all + offset, bytes, size);
    cl_int code = NEXT(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, whole, all, 0, NULL, event);
    free(all);
    return code;
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
    cl_int code = shim_make_resident(buffer);
    if (code != CL_SUCCESS)
        return code;
    shim.copies++;
    if (shim_has_fate(offset + size, "lost"))
        return clEnqueueMarkerWithWaitList(command_queue, 0, NULL, event);
    if (getenv("SHIM_KEEP_BUFFERS"))
        return write_whole_buffer(command_queue, buffer, offset, size, ptr, event);
    bool fails = blocking_write && next_wait_fails;
    code =
        NEXT(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset, size, ptr,
                                   num_events_in_wait_list, event_wait_list, fails ? NULL : event);
    return blocking_write ? after_wait(code) : code;
}
