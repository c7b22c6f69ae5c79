// Begins and ends the call of a public function.
#include "runtime/kernels/recording.h"

sb_call sb_call_begin(sb_context *context, const char *op) {
    sb_call call; // The operands stay unset, as they are most of its size.
    call.context = context;
    call.op = op;
    call.enclosing = context ? context->composing : NULL;
    // A nested call inherits a failure, so that the first message stays.
    call.status = !context ? SB_ERROR_ARGUMENT : call.enclosing ? call.enclosing->status : SB_OK;
    call.scratch_mark = context ? context->pool.scratch_count : 0;
    call.takes_halves = call.meets_host_memory = false;
    call.operand_count = 0;
    if (context && sb_has_forked(context))
        sb_call_fail(&call, SB_ERROR_UNSUPPORTED,
                     "the context was opened before a fork, which OpenCL does not survive");
    if (context && context->commands.failure != SB_OK)
        sb_call_fail(&call, context->commands.failure, "%s", context->commands.error.message);
    return call;
}

sb_call sb_call_begin_with_halves(sb_context *context, const char *op) {
    sb_call call = sb_call_begin(context, op);
    call.takes_halves = true;
    return call;
}

sb_status sb_call_end(sb_call *call) {
    sb_context *context = call->context;
    if (!context || sb_has_forked(context))
        return call->status;
    context->composing = call->enclosing;
    sb_scratch_release(call, call->scratch_mark);
    // Some drivers hold all commands back until a flush.
    sb_flush(call);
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
