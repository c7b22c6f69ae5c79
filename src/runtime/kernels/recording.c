// A recording is the calls that reached the driver, with a slot in the place of each buffer.
#include "runtime/kernels/recording.h"

#include <samebits/recording.h>
#include <stdlib.h>

enum { MAX_LAUNCHES = 64, MAX_SLOTS = 256, FAULT_RECORD = -1, NOT_GIVEN = -1, UNUSED = -1 };

// One use of a buffer, from its leaving the pool. The same handle may fill several in turn.
typedef struct slot {
    cl_mem handle;
    uint64_t bytes;
    bool was_taken;  // while recording
    int given;       // its index among the caller's buffers
    int last_launch; // that had it as an argument
} slot;

typedef struct argument {
    int launch, index;
    int slot;           // for a buffer, which has no size
    size_t start, size; // within the recording's values
} argument;

struct sb_recording {
    const sb_context *context;
    uint64_t tuning_changes;
    bool is_spoiled, may_fault;
    int slot_count, argument_count, launch_count;
    int bound_since; // the launch whose buffers the kernel still holds
    size_t value_bytes;
    slot *slots;
    argument *arguments;
    sb_kernel_launch *launches;
    char *values;
};

static _Thread_local sb_recording *active;

static sb_recording *recording_of(const sb_call *call) {
    return active && active->context == call->context && !active->is_spoiled ? active : NULL;
}

// The array with room for that many bytes, or as it was and with the recording spoiled.
static void *grown(sb_recording *recording, void *array, size_t bytes) {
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

static void add_slot(sb_recording *recording, const sb_buffer *buffer, bool was_taken) {
    const int count = recording->slot_count;
    recording->is_spoiled |= !buffer || buffer->use == SB_FOR_BORROWED || count == MAX_SLOTS;
    recording->slots = grown(recording, recording->slots, (size_t)(count + 1) * sizeof(slot));
    if (buffer && !recording->is_spoiled)
        recording->slots[recording->slot_count++] =
            (slot){buffer->handle, buffer->asked_bytes, was_taken, NOT_GIVEN, UNUSED};
}

static void add_argument(sb_recording *recording, argument added) {
    recording->arguments = grown(recording, recording->arguments,
                                 (size_t)(recording->argument_count + 1) * sizeof(argument));
    added.launch = recording->launch_count;
    if (!recording->is_spoiled)
        recording->arguments[recording->argument_count++] = added;
}

void sb_record_taking(const sb_call *call, const sb_buffer *buffer) {
    if (recording_of(call))
        add_slot(active, buffer, true);
}

void sb_record_value(const sb_call *call, int index, size_t size, const void *value) {
    if (!recording_of(call))
        return;
    active->values = grown(active, active->values, active->value_bytes + size);
    add_argument(active, (argument){.index = index, .start = active->value_bytes, .size = size});
    if (active->is_spoiled)
        return;
    memcpy(active->values + active->value_bytes, value, size);
    active->value_bytes += size;
}

void sb_record_buffer(const sb_call *call, int index, cl_mem buffer) {
    if (!recording_of(call))
        return;
    int at = FAULT_RECORD;
    if (buffer != call->context->fault.buffer && (at = newest_slot(active, buffer)) < 0) {
        at = active->slot_count;
        add_slot(active, sb_pool_find(&call->context->pool, buffer), false);
    }
    add_argument(active, (argument){.index = index, .slot = at});
    active->bound_since = active->launch_count;
}

void sb_record_launch(const sb_call *call, const sb_kernel_launch *launch) {
    if (!recording_of(call))
        return;
    const int count = active->launch_count;
    active->is_spoiled |= count == MAX_LAUNCHES ||
                          (count > 0 && active->tuning_changes != call->context->tuning_changes);
    active->tuning_changes = call->context->tuning_changes;
    active->launches = grown(active, active->launches, (size_t)(count + 1) * sizeof *launch);
    if (active->is_spoiled)
        return;
    active->launches[active->launch_count++] = *launch;
    // The later slices of a long launch set no buffers, and use those of the first.
    for (int i = 0; i < active->argument_count; i++) {
        const argument *a = &active->arguments[i];
        if (a->launch >= active->bound_since && a->size == 0 && a->slot != FAULT_RECORD)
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
    bool is_whole = !recording->is_spoiled && count >= 0 && count <= MAX_SLOTS;
    for (int i = 0; is_whole && i < count; i++) {
        const int at = newest_slot(recording, buffers[i]);
        is_whole = at < 0 || recording->slots[at].given == NOT_GIVEN;
        if (at >= 0)
            recording->slots[at].given = i;
    }
    for (int at = 0; at < recording->slot_count; at++)
        is_whole &= recording->slots[at].was_taken || recording->slots[at].given != NOT_GIVEN;
    if (!is_whole)
        sb_recording_destroy(recording);
    return is_whole;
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

// ---- Replaying ----

// Puts the caller's buffers into their slots, and leaves the others empty.
static void fill_slots(sb_call *call, cl_mem *filled, const sb_recording *recording,
                       const cl_mem *buffers) {
    for (int at = 0; at < recording->slot_count; at++) {
        const slot *s = &recording->slots[at];
        filled[at] = s->given == NOT_GIVEN ? NULL : buffers[s->given];
        if (s->given == NOT_GIVEN)
            continue;
        const sb_buffer *buffer = sb_pool_find(&call->context->pool, filled[at]);
        sb_require(call, buffer && buffer->use == SB_FOR_TENSOR && buffer->asked_bytes >= s->bytes,
                   "buffer %d is not the pool's, or is smaller than the recorded one", s->given);
        for (int other = 0; other < at; other++)
            sb_require(call, filled[other] != filled[at], "buffer %d is given twice", s->given);
    }
}

static void set_recorded_argument(sb_call *call, cl_mem *filled, const sb_recording *recording,
                                  const argument *a) {
    cl_kernel kernel = recording->launches[a->launch].kernel;
    if (a->size > 0)
        sb_set_value(call, kernel, a->index, a->size, recording->values + a->start);
    else if (a->slot == FAULT_RECORD)
        sb_set_buffer(call, kernel, a->index, call->context->fault.buffer);
    else if (filled[a->slot] ||
             (filled[a->slot] = sb_pool_take_bytes(call, recording->slots[a->slot].bytes)))
        sb_set_buffer(call, kernel, a->index, filled[a->slot]);
}

// Working memory goes back as soon as it did, or sooner.
static void give_back_after(sb_call *call, cl_mem *filled, const sb_recording *recording,
                            int launch) {
    for (int at = 0; at < recording->slot_count; at++) {
        const slot *s = &recording->slots[at];
        if (filled[at] && s->given == NOT_GIVEN && s->last_launch <= launch) {
            sb_pool_give_back(&call->context->pool, filled[at], SB_FOR_TENSOR);
            filled[at] = NULL;
        }
    }
}

sb_status sb_replay(sb_context *context, const sb_recording *recording, const cl_mem *buffers) {
    sb_call call = sb_call_begin(context, "sb_replay");
    sb_require(&call, recording && recording != active && recording->context == context,
               "the recording is NULL, has not ended, or is another context's");
    sb_require(&call, buffers != NULL, "buffers is NULL");
    if (!sb_call_ok(&call) || !recording || !buffers)
        return sb_call_end(&call);
    if (context->observer ||
        (recording->launch_count > 0 && recording->tuning_changes != context->tuning_changes))
        sb_call_fail(&call, SB_ERROR_UNSUPPORTED,
                     "there is an observer, or the tuning has changed");
    cl_mem filled[MAX_SLOTS];
    fill_slots(&call, filled, recording, buffers);
    if (recording->may_fault) {
        context->fault_possible = true;
        sb_record_possible_fault(&call);
    }
    int next = 0;
    for (int launch = 0; launch < recording->launch_count && sb_call_ok(&call); launch++) {
        for (; next < recording->argument_count && recording->arguments[next].launch == launch;
             next++)
            set_recorded_argument(&call, filled, recording, &recording->arguments[next]);
        sb_enqueue_kernel(&call, &recording->launches[launch]);
        give_back_after(&call, filled, recording, launch);
    }
    give_back_after(&call, filled, recording, recording->launch_count);
    return sb_call_end(&call);
}
