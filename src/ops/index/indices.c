// Checks and conversions of index tensors, tables of offsets, and choices by index.
#include "ops/index/indices.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

void sb_check_indices(sb_call *call, const char *name, sb_tensor x, int flags) {
    sb_check(call, name, x, x.dtype, flags);
    sb_require_cause(call, SB_CAUSE_DTYPE,
                     !sb_is_present(x) || x.dtype == SB_INT32 || x.dtype == SB_INT64,
                     "%s is %s, and must be int32 or int64", name, sb_dtype_name(x.dtype));
}

static sb_tensor narrowed(sb_call *call, sb_tensor x, index_scalars scalars) {
    sb_tensor narrow = sb_scratch(call, SB_INT32, x.rank, x.shape);
    sb_map_typed(call, (sb_task){{SB_KERNEL(map_narrow_index)}, .scalars = &scalars},
                 SB_TENSORS(narrow, x, sb_fault_operand(call)));
    return narrow;
}

sb_tensor sb_indices_input(sb_call *call, sb_tensor indices, int64_t limit, int64_t ignore) {
    if (!sb_call_ok(call) || !sb_is_present(indices))
        return indices;
    int op = sb_expect_fault(call);
    if (indices.dtype == SB_INT64)
        return narrowed(call, indices, (index_scalars){.limit = limit, .ignore = ignore, .op = op});
    indices = sb_dense_input(call, indices);
    sb_launch_grid(call,
                   SB_TASK(check_indices, .fault = {&call->context->fault}, .indices = {&indices},
                           .bounds = {.limit = limit, .ignore = ignore}, .op = op),
                   (sb_grid){.rows = 1, .columns = sb_element_count(indices)});
    return indices;
}

sb_tensor sb_unchecked_indices_input(sb_call *call, sb_tensor indices) {
    return sb_call_ok(call) && indices.dtype == SB_INT64
               ? narrowed(call, indices, (index_scalars){0})
               : sb_dense_input(call, indices);
}

sb_tensor sb_indices_output(sb_call *call, sb_tensor indices) {
    return indices.dtype == SB_INT64 ? sb_scratch(call, SB_INT32, indices.rank, indices.shape)
                                     : sb_dense_output(call, indices);
}

void sb_run_where(sb_call *call, uint32_t test, const sb_map_operands *operands) {
    sb_map(call, SB_MAP_WITH(map_where, .test = test), operands);
}

sb_tensor sb_offsets(sb_call *call, int64_t start, int rank, const int64_t *shape,
                     const int64_t *strides) {
    int64_t sizes[3] = {1, 1, 1};
    uint32_t steps[3] = {0};
    for (int d = 0; d < rank; d++) {
        sizes[3 - rank + d] = shape[d];
        steps[3 - rank + d] = (uint32_t)strides[d];
    }
    sb_tensor table = sb_scratch(call, SB_INT32, SB_SHAPE(sizes[0] * sizes[1] * sizes[2]));
    sb_launch_grid(call,
                   SB_TASK(count_offsets, .y = {&table}, .middle = sizes[1],
                           .start = (uint32_t)start, .outer_step = steps[0],
                           .middle_step = steps[1], .inner_step = steps[2]),
                   (sb_grid){.rows = sizes[0] * sizes[1], .columns = sizes[2]});
    return table;
}

sb_tensor sb_iota(sb_call *call, int64_t n) {
    return sb_offsets(call, 0, SB_SHAPE(n), SB_STRIDES(1));
}
