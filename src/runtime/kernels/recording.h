// Defines a recording, and the functions through which the runtime adds to one. Those do nothing
// unless this thread is recording on the call's context.
#pragma once

#include "runtime/call.h"

enum { SB_MAX_SLOTS = 256, SB_FAULT_SLOT = -1, SB_NOT_GIVEN = -1 };

// A slot is one use of a buffer, from when it leaves the pool. One handle may fill several in turn.
typedef struct sb_slot {
    cl_mem handle;
    uint64_t bytes;
    bool was_allocated; // while recording
    int given;          // its index among the caller's buffers, or SB_NOT_GIVEN
    int last_launch;    // that had it as an argument
} sb_slot;

typedef struct sb_argument {
    int launch, index;
    int slot;           // for a buffer, whose size here is 0
    size_t start, size; // within the recording's values
} sb_argument;

struct sb_recording {
    const sb_context *context;
    uint64_t tuning_changes;
    bool is_spoiled, may_fault, has_ended;
    int slot_count, argument_count, launch_count;
    int bound_since; // the launch whose buffers the kernel still holds
    size_t value_bytes;
    sb_slot *slots;
    sb_argument *arguments;
    sb_kernel_launch *launches;
    char *values;
};

void sb_record_allocation(const sb_call *call, const sb_buffer *buffer);
void sb_record_value(const sb_call *call, int index, size_t size, const void *value);
void sb_record_buffer(const sb_call *call, int index, cl_mem buffer);
// Records a launch, which takes the arguments recorded since the launch before.
void sb_record_launch(const sb_call *call, const sb_kernel_launch *launch);
void sb_record_possible_fault(const sb_call *call);
// Notes that something has happened which a replay would leave out.
void sb_spoil_recording(const sb_call *call);
