// Checks and launches the element-wise ops that take other types than float32.
#include "ops/elementwise/typed_map.h"
#include "schedule/elementwise/typed_map.h"

static bool must_be_bool(const sb_typed_op *op, int operand) {
    return (op->form == SB_FORM_TEST && operand == 0) ||
           (op->form == SB_FORM_CHOICE && operand == 1);
}

// The first operand that need not be bool decides the type of the others.
static void check_operands(sb_call *call, const sb_typed_op *op, const char *const *names,
                           const sb_tensor *tensors) {
    int first = op->form == SB_FORM_TEST ? 1 : 0;
    sb_dtype dtype = tensors[first].dtype;
    for (int t = 0; names[t]; t++) {
        sb_check(call, names[t], tensors[t], must_be_bool(op, t) ? SB_BOOL : dtype,
                 t == 0 ? SB_OUT : SB_IN_PLACE);
        sb_require_cause(call, SB_CAUSE_DTYPE, t != first || sb_dtype_is(dtype, op->kinds),
                         "%s is %s, and must be %s%s", names[t], sb_dtype_name(dtype),
                         op->also_floats ? "a float type or " : "", sb_kinds_name(op->kinds));
        sb_check_broadcast(call, names[t], tensors[t], tensors[0].rank, tensors[0].shape);
    }
}

sb_status sb_typed_map_op(sb_context *context, const char *name, sb_typed_op op,
                          const char *const *names, const sb_map_operands *operands) {
    sb_call call = sb_call_begin(context, name);
    check_operands(&call, &op, names, operands->tensors);
    typed_scalars scalars = {.operation = op.operation};
    sb_map_operands all = *operands;
    if (op.form == SB_FORM_DIVISION && sb_call_ok(&call)) {
        scalars.value = (uint64_t)sb_expect_fault(&call);
        all.tensors[3] = sb_fault_operand(&call);
    }
    sb_map_typed(&call, (sb_task){{op.kernel}, .scalars = &scalars}, &all);
    return sb_call_end(&call);
}
