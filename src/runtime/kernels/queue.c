// Enqueues launches and transfers, and finds out whether they succeeded.
//
// After a GPU reset, drivers mark the lost commands' events as failed, but clFinish and blocking
// reads may still succeed. So every command keeps its event until it is seen to be complete.
// NVIDIA's driver is the exception: see needs_event.
#include "runtime/kernels/launch.h"
#include "runtime/kernels/program.h"
#include "runtime/kernels/recording.h"

#include <stdlib.h>

enum {
    POLL_INTERVAL = 64,     // commands between two looks at the oldest events
    EVENT_INTERVAL = 16,    // launches between two events, on NVIDIA's driver
    MAX_STAGED = 128 << 20, // bytes of uploads in flight
    SMALL_UPLOAD = 256 << 10,
    FEWEST_PER_FLUSH = 4, // commands, right after a wait
    MOST_PER_FLUSH = 128,
    FLUSHES_PER_LONGEST_LAUNCH = 16, // which makes a flush's work a millisecond or a few
};

static sb_command *command_at(const sb_commands *commands, size_t i) {
    return &commands->ring[(commands->first + i) & (commands->capacity - 1)];
}

static void retire_oldest(sb_commands *commands) {
    sb_command *oldest = command_at(commands, 0);
    clReleaseEvent(oldest->event);
    free(oldest->staging);
    commands->staged_bytes -= oldest->staged_bytes;
    commands->first++;
    commands->count--;
}

// Marks the context as lost. This replaces the call's earlier failure, which may be its symptom.
static void lose_context(sb_call *call, const char *op, const char *what, cl_int code) {
    sb_commands *commands = &call->context->commands;
    if (commands->failure == SB_OK) {
        sb_error detail;
        commands->failure = sb_error_opencl(&detail, what, code);
        sb_error_set(&commands->error, SB_OK,
                     "the device lost work, as it does in a GPU reset: in %s, %s. The tensors of "
                     "this context cannot be trusted, and it does no more work; close it",
                     op, detail.message);
    }
    call->status = SB_OK;
    sb_call_fail(call, commands->failure, "%s", commands->error.message);
}

static cl_int read_status(cl_event event, cl_int *status) {
    return clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof *status, status, NULL);
}

// Retires the commands that are complete. After a wait, that is all of them.
static void retire_completed(sb_call *call, bool has_waited) {
    sb_commands *commands = &call->context->commands;
    while (commands->count > 0) {
        const sb_command *oldest = command_at(commands, 0);
        cl_int status = CL_QUEUED, code = read_status(oldest->event, &status);
        // An event may learn of its command's end a little after the wait does.
        if (code == CL_SUCCESS && status > CL_COMPLETE && has_waited) {
            cl_int waited = clWaitForEvents(1, &oldest->event);
            code = read_status(oldest->event, &status);
            status = status > CL_COMPLETE ? waited : status;
        }
        // If its status cannot be read, the command stays for the next wait to ask about.
        sb_call_opencl(call, "clGetEventInfo", code);
        if (code == CL_SUCCESS && status < CL_COMPLETE)
            lose_context(call, oldest->op, oldest->name, status);
        if (code != CL_SUCCESS || status != CL_COMPLETE)
            return;
        retire_oldest(commands);
    }
}

// A wait that fails may be the only sign of an earlier command's failure.
static void end_wait(sb_call *call, const char *what, cl_int code) {
    sb_commands *commands = &call->context->commands;
    commands->unflushed = commands->unflushed_work = commands->flushed_since_wait = 0;
    retire_completed(call, code == CL_SUCCESS);
    if (code != CL_SUCCESS)
        lose_context(call, call->op, what, code);
}

bool sb_queue_is_idle(sb_call *call) {
    retire_completed(call, false);
    return call->context->commands.count == 0;
}

void sb_wait_for_queue(sb_call *call) {
    end_wait(call, "clFinish", clFinish(call->context->queue));
}

// Only a context that calls directly knows of every command in its queue.
void sb_synchronize(sb_call *call) {
    sb_spoil_recording(call);
    if (!call->context->calls_directly || call->context->commands.count > 0)
        sb_wait_for_queue(call);
}

bool sb_reclaim_memory(sb_call *call) {
    sb_spoil_recording(call);
    sb_wait_for_queue(call);
    sb_pool_free_idle(&call->context->pool);
    return sb_call_ok(call);
}

static void flush(sb_call *call) {
    sb_commands *commands = &call->context->commands;
    if (commands->unflushed == 0)
        return;
    commands->flushed_since_wait += commands->unflushed;
    commands->unflushed = commands->unflushed_work = 0;
    sb_call_opencl(call, "clFlush", clFlush(call->context->queue));
}

// Some drivers hold all commands back until a flush, but in ROCm each flush drains the GPU. After a
// wait the GPU has nothing to do, so the batches start small, and double.
void sb_flush_when_due(sb_call *call) {
    const sb_context *context = call->context;
    const sb_commands *commands = &context->commands;
    const bool may_defer = commands->is_private && context->device.type != SB_DEVICE_CPU;
    if (!may_defer ||
        commands->unflushed >=
            sb_clamped(commands->flushed_since_wait, FEWEST_PER_FLUSH, MOST_PER_FLUSH) ||
        commands->unflushed_work >= context->target.launch_work / FLUSHES_PER_LONGEST_LAUNCH)
        flush(call);
}

static bool make_room(sb_call *call) {
    sb_commands *commands = &call->context->commands;
    if (sb_call_ok(call) && ++commands->total % POLL_INTERVAL == 0)
        retire_completed(call, false);
    if (!sb_call_ok(call) || commands->count < commands->capacity)
        return sb_call_ok(call);
    size_t capacity = commands->capacity ? 2 * commands->capacity : (size_t)2 * POLL_INTERVAL;
    sb_command *ring = malloc(capacity * sizeof *ring);
    if (!ring) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return false;
    }
    for (size_t i = 0; i < commands->count; i++)
        ring[i] = *command_at(commands, i);
    free(commands->ring);
    commands->ring = ring;
    commands->capacity = capacity;
    commands->first = 0;
    return true;
}

typedef enum request_kind { LAUNCH, WRITE, READ } request_kind;

typedef struct request {
    request_kind kind;
    const char *name;
    cl_kernel kernel;
    size_t items, group_size;
    sb_transfer transfer;
    cl_bool blocks;
    bool staged; // transfer.host is from malloc, and is freed with the command
} request;

static cl_int enqueue(cl_command_queue queue, const request *r, cl_event *event) {
    const sb_transfer *t = &r->transfer;
    if (r->kind == LAUNCH)
        return clEnqueueNDRangeKernel(queue, r->kernel, 1, NULL, &r->items, &r->group_size, 0, NULL,
                                      event);
    if (r->kind == WRITE)
        return clEnqueueWriteBuffer(queue, t->buffer, r->blocks, t->offset, t->bytes, t->host, 0,
                                    NULL, event);
    return clEnqueueReadBuffer(queue, t->buffer, r->blocks, t->offset, t->bytes, t->host, 0, NULL,
                               event);
}

// A blocking call may report an earlier command's failure. Only one code is surely its own.
static bool lacks_memory(const request *r, cl_int code) {
    return r->blocks ? code == CL_MEM_OBJECT_ALLOCATION_FAILURE : sb_may_mean_no_memory(code);
}

// An event costs NVIDIA's GPUs about three microseconds, which is a tenth of some training steps.
// After a fault that driver fails every later command and wait, so a few events are enough. They
// also tell whether the device is busy.
static bool needs_event(const sb_context *context, const request *r) {
    return r->kind != LAUNCH || context->driver != SB_DRIVER_NVIDIA ||
           context->commands.total % EVENT_INTERVAL == 0;
}

// Returns whether the driver took the command.
static bool submit(sb_call *call, const request *r) {
    if (r->kind != LAUNCH)
        sb_spoil_recording(call);
    if (!make_room(call))
        return false;
    sb_commands *commands = &call->context->commands;
    cl_event event = NULL, *event_out = needs_event(call->context, r) ? &event : NULL;
    cl_int code = enqueue(call->context->queue, r, event_out);
    // Many drivers find a buffer's memory only at its first use.
    if (lacks_memory(r, code) && sb_reclaim_memory(call))
        code = enqueue(call->context->queue, r, event_out);
    commands->unflushed += code == CL_SUCCESS;
    if (code == CL_SUCCESS && event_out) {
        sb_command *command = command_at(commands, commands->count++);
        *command = (sb_command){.event = event,
                                .op = call->op,
                                .name = r->name,
                                .staging = r->staged ? r->transfer.host : NULL,
                                .staged_bytes = r->staged ? r->transfer.bytes : 0};
        commands->staged_bytes += command->staged_bytes;
    }
    if (r->blocks && !lacks_memory(r, code))
        end_wait(call, r->name, code);
    else
        sb_call_opencl(call, r->name, code);
    return code == CL_SUCCESS;
}

static void set_arguments(sb_call *call, const sb_built_variant *variant,
                          const sb_arguments *arguments) {
    const sb_kernel *kernel = variant->requested.kernel;
    cl_uint index = 0;
    cl_int code = clSetKernelArg(variant->kernel, index++, kernel->args_size, &arguments->args);
    for (int i = 0; code == CL_SUCCESS && i < sb_buffer_count(kernel); i++)
        code = clSetKernelArg(variant->kernel, index++, sizeof(cl_mem), &arguments->buffers[i]);
    if (code == CL_SUCCESS && kernel->scalars_size > 0)
        code = clSetKernelArg(variant->kernel, index, kernel->scalars_size, arguments->scalars);
    sb_call_opencl(call, "clSetKernelArg", code);
}

void sb_enqueue_kernel(sb_call *call, const sb_kernel_launch *launch,
                       const sb_arguments *arguments) {
    const sb_built_variant *variant = launch->variant;
    const int64_t spacing_bits = arguments->args.plan.spacing_bits;
    const size_t groups = (size_t)launch->groups << (spacing_bits > 0 ? spacing_bits : 0);
    set_arguments(call, variant, arguments);
    // A watchdog times all that one flush hands over, so slices must not pile up.
    sb_commands *commands = &call->context->commands;
    if (launch->work > call->context->target.launch_work - commands->unflushed_work)
        flush(call);
    if (submit(call, &(request){.kind = LAUNCH,
                                .name = variant->requested.kernel->name,
                                .kernel = variant->kernel,
                                .items = groups * (size_t)variant->group_size,
                                .group_size = (size_t)variant->group_size}))
        commands->unflushed_work += launch->work;
}

void sb_enqueue_write(sb_call *call, sb_transfer transfer) {
    submit(call, &(request){.kind = WRITE, .name = "clEnqueueWriteBuffer", .transfer = transfer});
}

void sb_enqueue_read(sb_call *call, sb_transfer transfer) {
    submit(call, &(request){.kind = READ, .name = "clEnqueueReadBuffer", .transfer = transfer});
}

static sb_transfer transfer_of(sb_tensor x, const void *host) {
    return (sb_transfer){.buffer = x.buffer,
                         .offset = (size_t)x.offset * sb_element_size(x.dtype),
                         .bytes = sb_byte_count(x),
                         .host = (void *)host};
}

// Staging copies the host's bytes so that an upload need not wait. It is not for the caller's own
// buffer, which another queue may read next, nor for a large upload to an idle device.
static bool is_worth_staging(sb_call *call, sb_transfer transfer) {
    const sb_commands *commands = &call->context->commands;
    if (!sb_pool_find(&call->context->pool, transfer.buffer))
        return false;
    if (transfer.bytes > SMALL_UPLOAD)
        retire_completed(call, false);
    return commands->staged_bytes + transfer.bytes <= MAX_STAGED &&
           (transfer.bytes <= SMALL_UPLOAD || commands->count > 0);
}

void sb_upload(sb_call *call, sb_tensor to, const void *from) {
    request r = {.kind = WRITE, .name = "clEnqueueWriteBuffer", .transfer = transfer_of(to, from)};
    if (!sb_call_ok(call) || r.transfer.bytes == 0)
        return;
    char *memory = sb_host_address(call, to.buffer);
    if (memory && sb_queue_is_idle(call)) {
        sb_spoil_recording(call);
        memmove(memory + r.transfer.offset, from, r.transfer.bytes);
        return;
    }
    void *copy = is_worth_staging(call, r.transfer) ? malloc(r.transfer.bytes) : NULL;
    if (copy)
        r.transfer.host = memcpy(copy, from, r.transfer.bytes);
    r.staged = copy != NULL;
    r.blocks = !r.staged;
    if (!submit(call, &r))
        free(copy);
}

void sb_download(sb_call *call, void *to, sb_tensor from) {
    const request r = {.kind = READ,
                       .name = "clEnqueueReadBuffer",
                       .transfer = transfer_of(from, to),
                       .blocks = CL_TRUE};
    if (!sb_call_ok(call) || r.transfer.bytes == 0)
        return;
    const char *memory = sb_host_address(call, from.buffer);
    if (!memory) {
        submit(call, &r);
        return;
    }
    sb_synchronize(call);
    if (sb_call_ok(call))
        memmove(to, memory + r.transfer.offset, r.transfer.bytes);
}

void sb_commands_release(sb_context *context) {
    clFinish(context->queue);
    while (context->commands.count > 0)
        retire_oldest(&context->commands);
    free(context->commands.ring);
}
