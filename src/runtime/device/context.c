// Creates a context on a queue, and closes it.
#include "runtime/call.h"
#include "runtime/kernels/program.h"

#include <stdlib.h>

const char *sb_version(void) {
    return SB_VERSION;
}
int sb_numerics_version(void) {
    return SB_NUMERICS_VERSION;
}

static sb_status prepare(sb_context *context) {
    cl_device_id device = NULL;
    cl_command_queue_properties properties = 0;
    cl_context handle = NULL;
    cl_ulong max_buffer = 0;
    cl_bool unified = CL_TRUE;
    cl_int code = CL_SUCCESS;
    SB_QUERY(code, clGetCommandQueueInfo, context->queue, CL_QUEUE_DEVICE, device);
    SB_QUERY(code, clGetCommandQueueInfo, context->queue, CL_QUEUE_CONTEXT, handle);
    SB_QUERY(code, clGetCommandQueueInfo, context->queue, CL_QUEUE_PROPERTIES, properties);
    SB_QUERY(code, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_buffer);
    SB_QUERY(code, clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "describing the queue", code);
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return sb_context_fail(
            context, SB_ERROR_ARGUMENT,
            "sb_context_adopt: the queue is out of order, and samebits needs an in-order queue");
    // Intel's runtime refuses a context that only a queue refers to.
    if ((code = clRetainContext(handle)) != CL_SUCCESS)
        return sb_error_opencl(&context->error, "clRetainContext", code);
    context->handle = handle;
    context->has_own_memory = !unified;

    SB_TRY(sb_device_describe(&context->device, device, &context->error));
    context->driver = sb_driver_of(&context->device);
    // NVIDIA's driver states a quarter of the card's memory, and often allows more.
    context->promised_buffer_bytes = context->max_buffer_bytes = max_buffer;
    if (context->driver == SB_DRIVER_NVIDIA && context->device.memory_bytes > max_buffer)
        context->max_buffer_bytes = context->device.memory_bytes;
    context->compiles_to_ptx =
        context->driver == SB_DRIVER_NVIDIA ||
        (context->driver == SB_DRIVER_POCL && context->device.type == SB_DEVICE_GPU &&
         sb_vendor_of(device) == SB_VENDOR_NVIDIA);
    context->declares_built_ins =
        context->driver == SB_DRIVER_POCL && context->device.type == SB_DEVICE_CPU;
    sb_call call = sb_call_begin(context, "opening the device");
    sb_faults_prepare(&call);
    SB_TRY(sb_call_end(&call));
    return sb_target_choose(context);
}

sb_status sb_context_adopt(sb_context **context, cl_command_queue queue, sb_error *error) {
    if (!context || !queue)
        return sb_error_set(error, SB_ERROR_ARGUMENT, "sb_context_adopt: an argument is NULL");
    *context = NULL;
    sb_context *created = calloc(1, sizeof *created);
    if (!created)
        return sb_error_set(error, SB_ERROR_MEMORY, "out of host memory for a context");
    cl_int code = clRetainCommandQueue(queue);
    if (code != CL_SUCCESS) {
        free(created);
        return sb_error_opencl(error, "clRetainCommandQueue", code);
    }
    created->queue = queue;
    created->forks = sb_fork_count();
    sb_pool_init(&created->pool);
    sb_status status = prepare(created);
    if (status == SB_OK) {
        *context = created;
    } else {
        sb_error_set(error, status, "%s", created->error.message);
        sb_context_close(created);
    }
    return status;
}

void sb_context_close(sb_context *context) {
    // In a forked child the driver's threads are gone, and releasing anything could hang.
    if (!context || sb_has_forked(context))
        return;
    sb_workers_release(context);
    sb_commands_release(context);
    sb_forget_borrowed(context);
    sb_forget_returned(context);
    sb_variants_release(context);
    sb_forget_tables(context);
    sb_pool_destroy(&context->pool);
    clReleaseCommandQueue(context->queue);
    if (context->handle)
        clReleaseContext(context->handle);
    free(context->borrowed.regions);
    free(context);
}

const sb_device_info *sb_context_device(const sb_context *context) {
    return &context->device;
}
// The caller may now enqueue commands of its own, and a direct call would overtake them. It may
// also wait for them from another queue, which takes a flush.
cl_command_queue sb_context_queue(const sb_context *context) {
    ((sb_context *)context)->calls_directly = false;
    ((sb_context *)context)->commands.is_private = false;
    return context->queue;
}
sb_schedule sb_context_schedule(const sb_context *context) {
    return context->target.gpu ? SB_SCHEDULE_GPU : SB_SCHEDULE_CPU;
}
sb_arithmetic sb_context_arithmetic(const sb_context *context) {
    return context->target.arithmetic;
}
const char *sb_context_arithmetic_reason(const sb_context *context) {
    return context->arithmetic_reason;
}

void sb_context_observe(sb_context *context, sb_observer observer, void *user) {
    context->observer = observer;
    context->observer_user = user;
}

sb_status sb_finish(sb_context *context) {
    sb_call call = sb_call_begin(context, "sb_finish");
    if (sb_call_ok(&call))
        sb_synchronize(&call);
    sb_report_fault(&call);
    return sb_call_end(&call);
}
