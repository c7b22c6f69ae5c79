// Begins and ends the call of a public function.
#include "runtime/kernels/recording.h"

// Returns the status with which a call starts, and sets the message of a new failure.
static sb_status first_status(sb_context *context, const char *op) {
    if (!context)
        return SB_ERROR_ARGUMENT;
    // A nested call inherits a failure, so that the first message stays.
    if (context->composing && !sb_call_ok(context->composing))
        return context->composing->status;
    if (sb_has_forked(context))
        return sb_context_fail(
            context, SB_ERROR_UNSUPPORTED,
            "%s: the context was opened before a fork, which OpenCL does not survive", op);
    const sb_commands *commands = &context->commands;
    return commands->failure == SB_OK
               ? SB_OK
               : sb_context_fail(context, commands->failure, "%s: %s", op, commands->error.message);
}

// The operands are most of a call's size, and stay unset. Nothing here takes the call's address,
// since the compiler would then copy them all to return it.
static sb_call begin(sb_context *context, const char *op, bool takes_halves) {
    sb_call call;
    call.context = context;
    call.op = op;
    call.enclosing = context ? context->composing : NULL;
    call.status = first_status(context, op);
    call.scratch_mark = context ? context->pool.scratch_count : 0;
    call.takes_halves = takes_halves;
    call.meets_host_memory = false;
    call.operand_count = 0;
    return call;
}

sb_call sb_call_begin(sb_context *context, const char *op) {
    return begin(context, op, false);
}

sb_call sb_call_begin_with_halves(sb_context *context, const char *op) {
    return begin(context, op, true);
}

sb_status sb_call_end(sb_call *call) {
    sb_context *context = call->context;
    if (!context || sb_has_forked(context))
        return call->status;
    context->composing = call->enclosing;
    sb_scratch_release(call, call->scratch_mark);
    sb_flush_when_due(call);
    if (context->observer || !sb_call_ok(call))
        sb_spoil_recording(call);
    if (context->observer && !context->observing && !call->enclosing) {
        context->observing = true;
        for (int i = 0; i < call->operand_count && sb_call_ok(call); i++)
            if (call->operands[i].flags & SB_OUT)
                call->status = context->observer(context->observer_user, call->op,
                                                 call->operands[i].name, call->operands[i].tensor);
        context->observing = false;
    }
    return call->status;
}

uint64_t sb_scratch_mark(const sb_call *call) {
    return call->context->pool.scratch_count;
}
void sb_scratch_release(sb_call *call, uint64_t mark) {
    sb_pool_pop_scratch(&call->context->pool, mark);
}
