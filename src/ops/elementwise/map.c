// Checks and launches an element-wise op of any type.
#include "ops/elementwise/map.h"
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/typed_map.h"

typedef enum kernel_choice { FLOAT32_KERNEL, FLOAT64_KERNEL, TYPED_KERNEL } kernel_choice;

// A type that the op does not take goes to a kernel whose check then refuses it.
static kernel_choice choose_kernel(const sb_map_op *op) {
    const sb_dtype dtype = op->operands.tensors[0].dtype;
    if (op->float64 && dtype == SB_FLOAT64)
        return FLOAT64_KERNEL;
    if (op->float32.variant.kernel && (sb_is_real(dtype) || !op->typed))
        return FLOAT32_KERNEL;
    if (op->float64 && (sb_dtype_is(dtype, TYPE_KIND_FLOAT) || !op->typed))
        return FLOAT64_KERNEL;
    return TYPED_KERNEL;
}

// The first operand that need not be bool decides the type of the others.
static void check_typed_operand(sb_call *call, const sb_map_op *op, int t, int flags) {
    const int leader = op->form == SB_FORM_PREDICATE ? 1 : 0;
    const sb_dtype dtype = op->operands.tensors[leader].dtype;
    const bool is_bool =
        (op->form == SB_FORM_PREDICATE && t == 0) || (op->form == SB_FORM_SELECTION && t == 1);
    sb_check(call, op->operand_names[t], op->operands.tensors[t], is_bool ? SB_BOOL : dtype, flags);
    sb_require_cause(call, SB_CAUSE_DTYPE, t != leader || sb_dtype_is(dtype, op->kinds),
                     "%s is %s, and must be %s%s", op->operand_names[t], sb_dtype_name(dtype),
                     op->float64 ? "a float type or " : "", sb_kinds_name(op->kinds));
}

static void check_operands(sb_call *call, const sb_map_op *op, kernel_choice choice) {
    const sb_tensor *tensors = op->operands.tensors;
    for (int t = 0; *op->operand_names[t]; t++) {
        const char *name = op->operand_names[t];
        const int flags = t == 0 ? SB_OUT : SB_IN_PLACE;
        if (choice == FLOAT32_KERNEL)
            sb_check(call, name, tensors[t], SB_FLOAT32, flags);
        else if (choice == FLOAT64_KERNEL)
            sb_check_kind(call, name, tensors[t], TYPE_KIND_FLOAT, flags);
        else
            check_typed_operand(call, op, t, flags);
        if (t > 0)
            sb_check_broadcast(call, name, tensors[t], tensors[0].rank, tensors[0].shape);
    }
}

static void launch_typed(sb_call *call, const sb_map_op *op) {
    typed_scalars scalars = {.operation = op->operation};
    sb_map_operands operands = op->operands;
    if (op->form == SB_FORM_DIVISION && sb_call_ok(call)) {
        scalars.value = (uint64_t)sb_expect_fault(call);
        operands.tensors[3] = sb_fault_operand(call);
    }
    const sb_task task = {.variant.kernel = op->typed, .scalars = &scalars};
    sb_map_typed_looping(call, task, &operands, op->iterations);
}

sb_status sb_run_map_op(sb_context *context, const sb_map_op *op) {
    const kernel_choice choice = choose_kernel(op);
    sb_call call = sb_call_begin(context, op->name);
    call.takes_halves = choice == FLOAT32_KERNEL;
    check_operands(&call, op, choice);
    if (choice == FLOAT32_KERNEL)
        sb_map(&call, op->float32, &op->operands);
    else if (choice == FLOAT64_KERNEL)
        sb_map_float64(&call, op->float64, &op->operands);
    else
        launch_typed(&call, op);
    return sb_call_end(&call);
}
