// Makes a recording's launches again, on other buffers.
#include "runtime/kernels/launch.h"
#include "runtime/kernels/program.h"
#include "runtime/kernels/recording.h"

// Puts the caller's buffers into their slots, and leaves the others empty.
static void fill_slots(sb_call *call, cl_mem *handles, const sb_recording *recording,
                       const cl_mem *buffers) {
    for (int at = 0; at < recording->slot_count; at++) {
        const sb_slot *s = &recording->slots[at];
        handles[at] = s->given == SB_NOT_GIVEN ? NULL : buffers[s->given];
        if (s->given == SB_NOT_GIVEN)
            continue;
        const sb_buffer *buffer = sb_pool_find(&call->context->pool, handles[at]);
        sb_require(call,
                   buffer && buffer->use == SB_FOR_TENSOR && buffer->requested_bytes >= s->bytes,
                   "buffer %d is not the pool's, or is smaller than the recorded one", s->given);
        for (int other = 0; other < at; other++)
            sb_require(call, handles[other] != handles[at], "buffer %d is given twice", s->given);
    }
}

// A slot that is still empty gets a buffer from the pool.
static void launch_again(sb_call *call, cl_mem *handles, const sb_recording *recording,
                         const sb_recorded_launch *recorded) {
    const sb_kernel *kernel = recorded->launch.variant->requested.kernel;
    sb_arguments arguments;
    memcpy(arguments.args.bytes, recording->values + recorded->args_start, kernel->args_size);
    arguments.scalars = recording->values + recorded->scalars_start;
    for (int i = 0; i < sb_buffer_count(kernel); i++) {
        const int at = recording->slot_indices[recorded->first_slot_index + i];
        if (at != SB_FAULT_SLOT && !handles[at])
            handles[at] = sb_pool_take_bytes(call, recording->slots[at].bytes);
        arguments.buffers[i] = at == SB_FAULT_SLOT ? call->context->fault.buffer : handles[at];
    }
    sb_launch_bound(call, &recorded->launch, &arguments);
}

// Returns each scratch buffer to the pool after the last launch that uses it.
static void give_back_after(sb_call *call, cl_mem *handles, const sb_recording *recording,
                            int launch) {
    for (int at = 0; at < recording->slot_count; at++) {
        const sb_slot *s = &recording->slots[at];
        if (handles[at] && s->given == SB_NOT_GIVEN && s->last_launch <= launch) {
            sb_pool_give_back(&call->context->pool, handles[at], SB_FOR_TENSOR);
            handles[at] = NULL;
        }
    }
}

sb_status sb_replay(sb_context *context, const sb_recording *recording, const cl_mem *buffers) {
    sb_call call = sb_call_begin(context, "sb_replay");
    sb_require(&call, recording && recording->has_ended && recording->context == context,
               "the recording is NULL, has not ended, or is another context's");
    sb_require(&call, buffers != NULL, "buffers is NULL");
    if (!sb_call_ok(&call) || !recording || !buffers)
        return sb_call_end(&call);
    if (context->observer ||
        (recording->launch_count > 0 && recording->tuning_changes != context->tuning_changes))
        sb_call_fail(&call, SB_ERROR_UNSUPPORTED,
                     "there is an observer, or the tuning has changed");
    cl_mem handles[SB_MAX_SLOTS];
    fill_slots(&call, handles, recording, buffers);
    if (recording->may_fault) {
        context->fault_possible = true;
        sb_record_possible_fault(&call);
    }
    for (int launch = 0; launch < recording->launch_count && sb_call_ok(&call); launch++) {
        launch_again(&call, handles, recording, &recording->launches[launch]);
        give_back_after(&call, handles, recording, launch);
    }
    give_back_after(&call, handles, recording, recording->launch_count);
    return sb_call_end(&call);
}
