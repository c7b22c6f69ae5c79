// Launches typed MAP functions, in a variant for their types and strides where a tensor is large.
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"

static bool is_same_view(const sb_tensor *y, const sb_tensor *x) {
    bool same = y->buffer == x->buffer && y->offset == x->offset && y->rank == x->rank &&
                sb_element_size(y->dtype) == sb_element_size(x->dtype);
    for (int d = 0; same && d < y->rank; d++)
        same = y->shape[d] == x->shape[d] && y->strides[d] == x->strides[d];
    return same;
}

static sb_task with_types(sb_task task, uint32_t types, uint32_t operation) {
    task = sb_with_define(task, "FIXED_TYPES", (int)types);
    return sb_with_define(task, "FIXED_OPERATION", (int)operation);
}

uint32_t sb_types_of(const sb_map_operands *operands, int count) {
    uint32_t types = 0;
    for (int t = 0; t < count; t++)
        types |= (uint32_t)operands->tensors[t].dtype << (BITS_A_TYPE * t);
    return types;
}

sb_task sb_for_types(const sb_call *call, sb_task task, uint32_t types, uint32_t operation,
                     int64_t elements) {
    return sb_is_worth_a_variant(call, elements) ? with_types(task, types, operation) : task;
}

// Returns the variant for these types and this operation. It fixes the strides too, if every
// operand is dense along the rows or repeats one element there.
static sb_task specialised(sb_task task, typed_scalars scalars, const sb_map_operands *operands) {
    int64_t strides[SB_COUNT_OF(operands->tensors)];
    int count = task.variant.kernel->tensor_count, repeated = 0, in_place = 0;
    sb_map_column_strides(strides, operands, count);
    task = with_types(task, scalars.types, scalars.operation);
    for (int t = 0; t < count; t++) {
        if (strides[t] != 0 && strides[t] != 1)
            return task;
        repeated |= (strides[t] == 0) << t;
        in_place |= (t > 0 && is_same_view(&operands->tensors[0], &operands->tensors[t])) << t;
    }
    task = sb_with_define(task, "IN_PLACE", in_place);
    return sb_with_define(task, "REPEATED", repeated);
}

void sb_map_typed_looping(sb_call *call, sb_task task, const sb_map_operands *operands,
                          int64_t iterations) {
    if (!sb_call_ok(call))
        return;
    const sb_kernel *kernel = task.variant.kernel;
    union {
        typed_scalars typed;
        index_scalars index;
    } scalars;
    memcpy(&scalars, task.scalars, kernel->scalars_size);
    scalars.typed.types = sb_types_of(operands, kernel->tensor_count);
    task.scalars = &scalars;
    if (sb_is_worth_a_variant(call, sb_element_count(operands->tensors[0])))
        task = specialised(task, scalars.typed, operands);
    sb_map_looping(call, task, operands, iterations);
}

void sb_map_typed(sb_call *call, sb_task task, const sb_map_operands *operands) {
    sb_map_typed_looping(call, task, operands, 0);
}
