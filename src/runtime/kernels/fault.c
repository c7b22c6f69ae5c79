// Reports faults that only a kernel can find, such as a bad index. Kernels use cl/lib/fault.h.
#include "args/fault.h"
#include "runtime/kernels/recording.h"

#include <inttypes.h>

static void clear(sb_call *call) {
    sb_upload(call, call->context->fault, &(const fault_record){0});
}

void sb_faults_prepare(sb_call *call) {
    sb_context *context = call->context;
    context->fault =
        sb_tensor_wrap(NULL, 0, SB_INT32, SB_SHAPE(sizeof(fault_record) / sizeof(int32_t)));
    sb_pool_take(call, &context->fault, SB_FOR_TENSOR);
    clear(call);
}

int sb_expect_fault(sb_call *call) {
    sb_context *context = call->context;
    int index = 0;
    while (index < context->fault_op_count && strcmp(context->fault_ops[index], call->op) != 0)
        index++;
    if (index == (int)SB_COUNT_OF(context->fault_ops))
        sb_call_fail(call, SB_ERROR_MEMORY, "the table of ops that report faults is full");
    else if (index == context->fault_op_count)
        context->fault_ops[context->fault_op_count++] = call->op;
    context->fault_possible = true;
    sb_record_possible_fault(call);
    return index + 1;
}

sb_tensor sb_fault_operand(const sb_call *call) {
    return sb_select(call->context->fault, 0, 0);
}

static sb_status describe(sb_context *context, const fault_record *fault) {
    const char *op = context->fault_ops[fault->op - 1];
    if (fault->kind == FAULT_DIVISION)
        return sb_context_fail(context, SB_ERROR_INDEX, "%s: an integer is divided by zero", op);
    return sb_context_fail(context, SB_ERROR_INDEX,
                           "%s: the index at position %" PRId64 " is %" PRId64
                           ", and must be at least %" PRId64 " and below %" PRId64,
                           op, fault->position, fault->value,
                           fault->kind == FAULT_SIGNED_INDEX ? -fault->limit : 0, fault->limit);
}

void sb_report_fault(sb_call *call) {
    if (!sb_call_ok(call) || !call->context->fault_possible)
        return;
    fault_record fault = {0};
    sb_download(call, &fault, call->context->fault);
    if (fault.op != 0)
        clear(call);
    if (!sb_call_ok(call))
        return;
    call->context->fault_possible = false;
    if (fault.op != 0)
        call->status = describe(call->context, &fault);
}
