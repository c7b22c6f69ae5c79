// Chooses between native and software float64, and launches the element-wise kernels of float64.
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"

enum {
    PROBE_CASES = 256,
    // These are upper estimates of the loop iterations for one element.
    REMAINDER_ITERATIONS = 200,
    SPECIAL_ITERATIONS = 128,
    SERIES_ITERATIONS = 2 * MOST_TERMS + 1000,
};

static bool passes_probe(sb_call *call) {
    int32_t failed[PROBE_CASES] = {0}, any = 0;
    const sb_tensor failures = sb_scratch(call, SB_INT32, SB_SHAPE(PROBE_CASES));
    const sb_task task = SB_TASK(probe_float64, .failures = {&failures});
    sb_launch_grid(call, sb_with_define(task, "SB_DOUBLES", 1),
                   (sb_grid){.rows = 1, .columns = PROBE_CASES});
    // NVIDIA's compiler has made an instruction that could change a result.
    if (call->status == SB_ERROR_UNSUPPORTED) {
        call->status = SB_OK;
        return false;
    }
    sb_download(call, failed, failures);
    for (int i = 0; i < PROBE_CASES; i++)
        any |= failed[i];
    return !any;
}

static bool uses_doubles(sb_call *call) {
    sb_target *target = &call->context->target;
    if (!sb_call_ok(call) || target->arithmetic != SB_ARITHMETIC_NATIVE)
        return false;
    if (target->doubles == SB_DOUBLES_UNTRIED) {
        const bool are_exact = passes_probe(call);
        if (sb_call_ok(call))
            target->doubles = are_exact ? SB_DOUBLES_EXACT : SB_DOUBLES_UNFIT;
    }
    return target->doubles == SB_DOUBLES_EXACT;
}

sb_task sb_in_float64(sb_call *call, sb_task task) {
    return sb_with_define(task, "SB_DOUBLES", uses_doubles(call));
}

// Rusticl, which needs software floating point, inlines every call. It would take many minutes to
// compile a kernel with all its operations.
sb_task sb_for_float64_operation(sb_call *call, sb_task task, uint32_t operation) {
    if (sb_target_of(call)->soft_by_need)
        task = sb_with_define(task, "FIXED_OPERATION", (int)operation);
    return sb_in_float64(call, task);
}

int64_t sb_float64_lanes(sb_call *call) {
    return !sb_target_of(call)->gpu && uses_doubles(call) ? FLOAT64_LANES : 1;
}

void sb_map_float64(sb_call *call, uint32_t operation, const sb_map_operands *operands) {
    // The kernels load all their inputs, so the first stands in for those that the operation lacks.
    sb_map_operands all = *operands;
    for (int t = 2; t < 4; t++)
        all.tensors[t] = sb_is_present(all.tensors[t]) ? all.tensors[t] : all.tensors[1];
    const typed_scalars scalars = {.operation = operation};
    sb_task task = {.variant.kernel = SB_KERNEL(map_float64_arithmetic), .scalars = &scalars};
    int64_t iterations = operation >= F64_TRUNCATED_REMAINDER ? REMAINDER_ITERATIONS : 0;
    if (operation >= F64_FIRST_SPECIAL) {
        task.variant.kernel = SB_KERNEL(map_float64_special);
        iterations = operation >= F64_FIRST_ITERATED ? SERIES_ITERATIONS : SPECIAL_ITERATIONS;
    } else if (operation >= F64_FIRST_ELEMENTARY) {
        task.variant.kernel = SB_KERNEL(map_float64_elementary);
        iterations = SB_ELEMENTARY_ITERATIONS;
    }
    task = operation >= F64_FIRST_ELEMENTARY ? sb_for_float64_operation(call, task, operation)
                                             : sb_in_float64(call, task);
    sb_map_typed_looping(call, task, &all, iterations);
}

void sb_run_float_cast(sb_call *call, sb_tensor y, sb_tensor x) {
    if (sb_is_present(y))
        sb_map_float64(call, F64_CONVERT, SB_TENSORS(y, x));
}

sb_tensor sb_float64_copy(sb_call *call, sb_tensor x) {
    const sb_tensor copy = sb_scratch(call, SB_FLOAT64, x.rank, x.shape);
    sb_run_float_cast(call, copy, x);
    return copy;
}

sb_tensor sb_float64_constant(sb_call *call, int64_t value) {
    const sb_tensor constant = sb_scratch(call, SB_FLOAT64, 0, NULL);
    sb_run_fill_converted(call, constant, (uint64_t)value, SB_INT64);
    return constant;
}
