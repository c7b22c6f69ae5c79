// Tracks the commands that the context has enqueued, and whether they succeeded.
#pragma once

#include <samebits/tensor.h>

typedef struct sb_call sb_call;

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
    bool unflushed;
    int64_t unflushed_work;
    // Once a command has failed, results cannot be trusted, and every call returns this.
    sb_status failure;
    sb_error error;
} sb_commands;

typedef struct sb_kernel_launch {
    cl_kernel kernel;
    const char *name;
    size_t items, group_size;
    int64_t work; // in operations, for flushing long runs of launches
} sb_kernel_launch;
void sb_set_value(sb_call *call, cl_kernel kernel, int index, size_t size, const void *value);
void sb_set_buffer(sb_call *call, cl_kernel kernel, int index, cl_mem buffer);
void sb_enqueue_kernel(sb_call *call, const sb_kernel_launch *launch);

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

// Hands what is enqueued to the device.
void sb_flush(sb_call *call);
// Waits for all commands, and fails if one of them did. It waits even after the call has failed.
void sb_synchronize(sb_call *call);
// Waits and frees every idle buffer, before a retry of what lacked memory. Returns sb_call_ok.
bool sb_reclaim_memory(sb_call *call);
// Waits and releases the commands, when the context closes.
void sb_commands_release(sb_context *context);
