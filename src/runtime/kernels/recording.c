// Records launches, with a slot in place of each buffer.
#include "runtime/kernels/recording.h"
#include "runtime/kernels/program.h"

#include <stdlib.h>

enum { MAX_LAUNCHES = 64, UNUSED = -1 };

static _Thread_local sb_recording *active;

static sb_recording *recording_of(const sb_call *call) {
    return active && active->context == call->context && !active->is_spoiled ? active : NULL;
}

bool sb_is_recording(const sb_call *call) {
    return recording_of(call) != NULL;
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

void sb_record_allocation(const sb_call *call, const sb_buffer *buffer) {
    if (recording_of(call))
        add_slot(active, buffer, true);
}

// Returns where the copy starts among the values. Each is aligned for any member of a struct.
static size_t add_value(sb_recording *recording, const void *value, size_t size) {
    const size_t start = recording->value_bytes;
    if (size == 0)
        return start;
    recording->value_bytes += (size + sizeof(int64_t) - 1) / sizeof(int64_t) * sizeof(int64_t);
    recording->values = grow(recording, recording->values, recording->value_bytes);
    if (!recording->is_spoiled)
        memcpy(recording->values + start, value, size);
    return start;
}

static void add_buffer(sb_recording *recording, cl_mem buffer) {
    const sb_context *context = recording->context;
    int at = SB_FAULT_SLOT;
    if (buffer != context->fault.buffer && (at = newest_slot(recording, buffer)) < 0) {
        at = recording->slot_count;
        add_slot(recording, sb_pool_find(&context->pool, buffer), false);
    }
    recording->slot_indices = grow(recording, recording->slot_indices,
                                   (size_t)(recording->slot_index_count + 1) * sizeof(int));
    if (recording->is_spoiled)
        return;
    recording->slot_indices[recording->slot_index_count++] = at;
    if (at != SB_FAULT_SLOT)
        recording->slots[at].last_launch = recording->launch_count;
}

void sb_record_launch(const sb_call *call, const sb_kernel_launch *launch,
                      const sb_arguments *arguments) {
    if (!recording_of(call))
        return;
    const int count = active->launch_count;
    active->is_spoiled |= count == MAX_LAUNCHES ||
                          (count > 0 && active->tuning_changes != call->context->tuning_changes);
    active->tuning_changes = call->context->tuning_changes;
    const sb_kernel *kernel = launch->variant->requested.kernel;
    sb_recorded_launch added = {.launch = *launch, .first_slot_index = active->slot_index_count};
    added.args_start = add_value(active, &arguments->args, kernel->args_size);
    added.scalars_start = add_value(active, arguments->scalars, kernel->scalars_size);
    for (int i = 0; i < sb_buffer_count(kernel); i++)
        add_buffer(active, arguments->buffers[i]);
    active->launches = grow(active, active->launches, (size_t)(count + 1) * sizeof added);
    if (!active->is_spoiled)
        active->launches[active->launch_count++] = added;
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
    free(recording->slot_indices);
    free(recording->launches);
    free(recording->values);
    free(recording);
}
