// Records the launches that reach the driver, with a slot in place of each buffer.
#include "runtime/kernels/recording.h"

#include <stdlib.h>

enum { MAX_LAUNCHES = 64, UNUSED = -1 };

static _Thread_local sb_recording *active;

static sb_recording *recording_of(const sb_call *call) {
    return active && active->context == call->context && !active->is_spoiled ? active : NULL;
}

// Returns the array with room for `bytes`, or else unchanged and with the recording spoiled.
static void *grow(sb_recording *recording, void *array, size_t bytes) {
    void *larger = realloc(array, bytes);
    recording->is_spoiled |= !larger;
    return larger ? larger : array;
}

static int newest_slot(const sb_recording *recording, cl_mem handle) {
    int at = recording->slot_count - 1;
    while (at >= 0 && recording->slots[at].handle != handle)
        at--;
    return at;
}

static void add_slot(sb_recording *recording, const sb_buffer *buffer, bool was_allocated) {
    const int count = recording->slot_count;
    recording->is_spoiled |= !buffer || buffer->use == SB_FOR_BORROWED || count == SB_MAX_SLOTS;
    recording->slots = grow(recording, recording->slots, (size_t)(count + 1) * sizeof(sb_slot));
    if (buffer && !recording->is_spoiled)
        recording->slots[recording->slot_count++] = (sb_slot){.handle = buffer->handle,
                                                              .bytes = buffer->requested_bytes,
                                                              .was_allocated = was_allocated,
                                                              .given = SB_NOT_GIVEN,
                                                              .last_launch = UNUSED};
}

static void add_argument(sb_recording *recording, sb_argument added) {
    recording->arguments = grow(recording, recording->arguments,
                                (size_t)(recording->argument_count + 1) * sizeof(sb_argument));
    added.launch = recording->launch_count;
    if (!recording->is_spoiled)
        recording->arguments[recording->argument_count++] = added;
}

void sb_record_allocation(const sb_call *call, const sb_buffer *buffer) {
    if (recording_of(call))
        add_slot(active, buffer, true);
}

void sb_record_value(const sb_call *call, int index, size_t size, const void *value) {
    if (!recording_of(call))
        return;
    active->values = grow(active, active->values, active->value_bytes + size);
    add_argument(active, (sb_argument){.index = index, .start = active->value_bytes, .size = size});
    if (active->is_spoiled)
        return;
    memcpy(active->values + active->value_bytes, value, size);
    active->value_bytes += size;
}

void sb_record_buffer(const sb_call *call, int index, cl_mem buffer) {
    if (!recording_of(call))
        return;
    int at = SB_FAULT_SLOT;
    if (buffer != call->context->fault.buffer && (at = newest_slot(active, buffer)) < 0) {
        at = active->slot_count;
        add_slot(active, sb_pool_find(&call->context->pool, buffer), false);
    }
    add_argument(active, (sb_argument){.index = index, .slot = at});
    active->bound_since = active->launch_count;
}

void sb_record_launch(const sb_call *call, const sb_kernel_launch *launch) {
    if (!recording_of(call))
        return;
    const int count = active->launch_count;
    active->is_spoiled |= count == MAX_LAUNCHES ||
                          (count > 0 && active->tuning_changes != call->context->tuning_changes);
    active->tuning_changes = call->context->tuning_changes;
    active->launches = grow(active, active->launches, (size_t)(count + 1) * sizeof *launch);
    if (active->is_spoiled)
        return;
    active->launches[active->launch_count++] = *launch;
    // The later slices of a long launch set no buffers, and use those of the first.
    for (int i = 0; i < active->argument_count; i++) {
        const sb_argument *a = &active->arguments[i];
        if (a->launch >= active->bound_since && a->size == 0 && a->slot != SB_FAULT_SLOT)
            active->slots[a->slot].last_launch = count;
    }
}

void sb_record_possible_fault(const sb_call *call) {
    if (recording_of(call))
        active->may_fault = true;
}

void sb_spoil_recording(const sb_call *call) {
    if (recording_of(call))
        active->is_spoiled = true;
}

sb_recording *sb_recording_begin(const sb_context *context) {
    if (active || !context)
        return NULL;
    active = calloc(1, sizeof *active);
    if (active)
        active->context = context;
    return active;
}

bool sb_recording_end(sb_recording *recording, const cl_mem *buffers, int count) {
    if (!recording || recording != active)
        return false;
    active = NULL;
    recording->has_ended = true;
    bool is_replayable = !recording->is_spoiled && count >= 0 && count <= SB_MAX_SLOTS;
    for (int i = 0; is_replayable && i < count; i++) {
        const int at = newest_slot(recording, buffers[i]);
        is_replayable = at < 0 || recording->slots[at].given == SB_NOT_GIVEN;
        if (at >= 0)
            recording->slots[at].given = i;
    }
    for (int at = 0; at < recording->slot_count; at++)
        is_replayable &=
            recording->slots[at].was_allocated || recording->slots[at].given != SB_NOT_GIVEN;
    if (!is_replayable)
        sb_recording_destroy(recording);
    return is_replayable;
}

void sb_recording_destroy(sb_recording *recording) {
    if (!recording)
        return;
    free(recording->slots);
    free(recording->arguments);
    free(recording->launches);
    free(recording->values);
    free(recording);
}
