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

// A recorded launch has its arguments in the recording's arrays, from these indices on.
typedef struct sb_recorded_launch {
    sb_kernel_launch launch;
    int first_slot_index;
    size_t args_start, scalars_start;
} sb_recorded_launch;

struct sb_recording {
    const sb_context *context;
    uint64_t tuning_changes;
    bool is_spoiled, may_fault, has_ended;
    int slot_count, slot_index_count, launch_count;
    size_t value_bytes;
    sb_slot *slots;
    sb_recorded_launch *launches;
    int *slot_indices; // of each launch's buffers
    char *values;      // of each launch's struct and scalars
};

bool sb_is_recording(const sb_call *call);
void sb_record_allocation(const sb_call *call, const sb_buffer *buffer);
void sb_record_launch(const sb_call *call, const sb_kernel_launch *launch,
                      const sb_arguments *arguments);
void sb_record_possible_fault(const sb_call *call);
// Notes that something has happened which a replay would leave out.
void sb_spoil_recording(const sb_call *call);
