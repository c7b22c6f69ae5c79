#include "runtime/call.h"

#include "runtime/kernels/recording.h"

#include <stdarg.h>
#include <stdio.h>

sb_call sb_call_begin(sb_context *context, const char *op) {
    sb_call call; // the operands stay unset: they are most of its size
    call.context = context;
    call.op = op;
    call.enclosing = context ? context->composing : NULL;
    // Making a step's operands can fail, and that message must stay.
    call.status = !context ? SB_ERROR_ARGUMENT : call.enclosing ? call.enclosing->status : SB_OK;
    call.scratch_mark = context ? context->pool.scratch_count : 0;
    call.takes_halves = call.meets_host_memory = false;
    call.operand_count = 0;
    if (context && sb_has_forked(context))
        sb_call_fail(&call, SB_ERROR_UNSUPPORTED,
                     "the context was opened before a fork, which OpenCL does not survive");
    if (context && context->commands.failure != SB_OK)
        sb_call_fail(&call, context->commands.failure, "%s", context->commands.cause.message);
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

void sb_call_fail_with(sb_call *call, sb_status status, sb_cause cause, const char *format, ...) {
    if (!sb_call_ok(call))
        return;
    sb_error detail;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail.message, sizeof detail.message, format, arguments);
    va_end(arguments);
    call->status = sb_context_fail(call->context, status, "%s: %s", call->op, detail.message);
    call->context->error.cause = cause;
}

void sb_call_adopt(sb_call *call, sb_status status) {
    if (status != SB_OK)
        sb_call_fail_with(call, status, sb_context_cause(call->context), "%s",
                          sb_context_error(call->context));
}

void sb_call_opencl(sb_call *call, const char *what, cl_int code) {
    if (code != CL_SUCCESS && sb_call_ok(call))
        sb_call_adopt(call, sb_error_opencl(&call->context->error, what, code));
}

sb_tensor sb_scratch(sb_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor x = sb_tensor_wrap(NULL, 0, dtype, rank, shape);
    if (x.flaw)
        sb_call_fail(call, SB_ERROR_MEMORY, "for working memory, %s", x.flaw);
    sb_pool_take(call, &x, SB_FOR_SCRATCH);
    return x;
}

uint64_t sb_scratch_mark(const sb_call *call) {
    return call->context->pool.scratch_count;
}
void sb_scratch_release(sb_call *call, uint64_t mark) {
    sb_pool_pop_scratch(&call->context->pool, mark);
}
