#include "runtime/call.h"

#include "lib/config.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

sb_call sb_call_begin(sb_context *context, const char *op) {
    sb_call call; // the operands stay unset: they are most of its size
    call.context = context;
    call.op = op;
    call.status = context ? SB_OK : SB_ERROR_ARGUMENT;
    call.first_lease = context ? context->last_lease : 0;
    call.operand_count = 0;
    if (context && context->process != getpid())
        sb_call_fail(&call, SB_ERROR_UNSUPPORTED,
                     "the context was opened before a fork, which OpenCL does not survive");
    return call;
}

sb_status sb_call_end(sb_call *call) {
    sb_context *context = call->context;
    if (!context)
        return call->status;
    sb_pool_end_leases(context, call->first_lease);
    if (context->observer && !context->observing) {
        context->observing = true;
        for (int i = 0; i < call->operand_count && sb_call_ok(call); i++)
            if (call->operands[i].flags & SB_OUT)
                call->status = context->observer(context->observer_user, call->op,
                                                 call->operands[i].name, call->operands[i].tensor);
        context->observing = false;
    }
    return call->status;
}

void sb_call_fail(sb_call *call, sb_status status, const char *format, ...) {
    if (!sb_call_ok(call))
        return;
    sb_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    call->status = sb_context_fail(call->context, status, "%s: %s", call->op, cause.message);
}

void sb_call_adopt(sb_call *call, sb_status status) {
    if (status != SB_OK)
        sb_call_fail(call, status, "%s", sb_context_error(call->context));
}

void sb_call_opencl(sb_call *call, const char *what, cl_int code) {
    if (code != CL_SUCCESS && sb_call_ok(call))
        sb_call_adopt(call, sb_error_opencl(&call->context->error, what, code));
}

sb_tensor sb_scratch(sb_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor x = sb_tensor_wrap(NULL, 0, dtype, rank, shape);
    if (x.flaw)
        sb_call_fail(call, SB_ERROR_MEMORY, "for working memory, %s", x.flaw);
    if (sb_call_ok(call))
        sb_call_adopt(call, sb_pool_lease(call->context, &x, ++call->context->last_lease));
    return x;
}

uint64_t sb_scratch_mark(const sb_call *call) {
    return call->context->last_lease;
}
void sb_scratch_release(sb_call *call, uint64_t mark) {
    sb_pool_end_leases(call->context, mark);
}

void sb_upload(sb_call *call, sb_tensor to, const void *from) {
    size_t bytes = sb_byte_count(to);
    if (sb_call_ok(call) && bytes > 0)
        sb_call_opencl(call, "clEnqueueWriteBuffer",
                       clEnqueueWriteBuffer(call->context->queue, to.buffer, CL_TRUE,
                                            (size_t)to.offset * sb_element_size(to.dtype), bytes,
                                            from, 0, NULL, NULL));
}

void sb_download(sb_call *call, void *to, sb_tensor from) {
    size_t bytes = sb_byte_count(from);
    if (sb_call_ok(call) && bytes > 0)
        sb_call_opencl(call, "clEnqueueReadBuffer",
                       clEnqueueReadBuffer(call->context->queue, from.buffer, CL_TRUE,
                                           (size_t)from.offset * sb_element_size(from.dtype), bytes,
                                           to, 0, NULL, NULL));
}

int sb_expect_bad_index(sb_call *call) {
    sb_context *context = call->context;
    int known = 0;
    while (known < context->fault_op_count && strcmp(context->fault_ops[known], call->op) != 0)
        known++;
    if (known == (int)SB_COUNT_OF(context->fault_ops))
        sb_call_fail(call, SB_ERROR_MEMORY, "the table of indexing ops is full");
    else if (known == context->fault_op_count)
        context->fault_ops[context->fault_op_count++] = call->op;
    context->fault_possible = true;
    return known + 1;
}

void sb_report_bad_index(sb_call *call) {
    if (!sb_call_ok(call) || !call->context->fault_possible)
        return;
    sb_context *context = call->context;
    int32_t fault[FAULT_WORDS] = {0};
    sb_download(call, fault, context->fault);
    if (fault[FAULT_OP] != 0)
        sb_upload(call, context->fault, (int32_t[FAULT_WORDS]){0});
    if (!sb_call_ok(call))
        return;
    context->fault_possible = false;
    if (fault[FAULT_OP] != 0)
        call->status = sb_context_fail(
            context, SB_ERROR_INDEX,
            "%s: the index at position %d is %d, and must be at least 0 and below %d",
            context->fault_ops[fault[FAULT_OP] - 1], fault[FAULT_POSITION], fault[FAULT_INDEX],
            fault[FAULT_LIMIT]);
}
