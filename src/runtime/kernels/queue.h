// Tracks the commands that the context has enqueued, and whether they succeeded.
#pragma once

#include "args/types.h"
#include "runtime/kernels/kernel.h"

#include <samebits/tensor.h>

typedef struct sb_call sb_call;
typedef struct sb_built_variant sb_built_variant;

typedef struct sb_command {
    cl_event event;
    const char *op, *name;
    void *staging; // an upload's own copy of the host's bytes
    size_t staged_bytes;
} sb_command;

typedef struct sb_commands {
    sb_command *ring; // those not yet seen to be complete, oldest first
    size_t capacity, first, count;
    size_t staged_bytes;
    uint64_t total;
    uint64_t latest_large; // the number of the latest launch that was no case for a direct call
    bool is_private;       // Nobody but the library has the queue.
    int64_t unflushed, unflushed_work; // the commands since the last flush, and their work
    int64_t flushed_since_wait;
    // Once a command has failed, results cannot be trusted, and every call returns this.
    sb_status failure;
    sb_error error;
} sb_commands;

enum { SB_MAX_KERNEL_BUFFERS = SB_MAX_KERNEL_TENSORS + LIST_BUFFERS };

static inline int sb_buffer_count(const sb_kernel *kernel) {
    return kernel->tensor_count + (kernel->has_buffer_list ? LIST_BUFFERS : 0);
}

// These are a kernel's arguments, in the order in which it takes them.
typedef struct sb_arguments {
    union {
        launch_plan plan; // every kernel's struct starts with it
        unsigned char bytes[SB_MAX_ARGS_SIZE];
    } args;
    cl_mem buffers[SB_MAX_KERNEL_BUFFERS];
    const void *scalars;
} sb_arguments;

typedef struct sb_kernel_launch {
    sb_built_variant *variant;
    int64_t groups; // without the idle ones that the plan's spacing adds
    int64_t work;   // an upper estimate of the loop iterations of all work-items
} sb_kernel_launch;
void sb_enqueue_kernel(sb_call *call, const sb_kernel_launch *launch,
                       const sb_arguments *arguments);

// A transfer copies between a range of a buffer and the host's memory.
typedef struct sb_transfer {
    cl_mem buffer;
    size_t offset, bytes;
    void *host;
} sb_transfer;
// These return at once, and use the host's memory until the next wait.
void sb_enqueue_write(sb_call *call, sb_transfer transfer);
void sb_enqueue_read(sb_call *call, sb_transfer transfer);

// These copy a dense tensor. The caller may reuse the host's memory as soon as they return, though
// an upload waits for the device only if it must.
void sb_upload(sb_call *call, sb_tensor to, const void *from);
void sb_download(sb_call *call, void *to, sb_tensor from);

// Hands what is enqueued to the device. A GPU gets it only once enough has piled up, or at a wait.
void sb_flush_when_due(sb_call *call);
// Returns whether all commands are complete, without waiting.
bool sb_queue_is_idle(sb_call *call);
// Waits for all commands, and fails if one of them did. It waits even after the call has failed.
void sb_wait_for_queue(sb_call *call);
// Waits in the same way, as a step of an op that a recording could not replay.
void sb_synchronize(sb_call *call);
// Waits and frees every idle buffer, before a retry of what lacked memory. Returns sb_call_ok.
bool sb_reclaim_memory(sb_call *call);
// Waits and releases the commands, when the context closes.
void sb_commands_release(sb_context *context);
