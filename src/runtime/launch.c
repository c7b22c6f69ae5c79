#include "runtime/launch.h"

#include <inttypes.h>

enum {
    PATCH_VECTORS = 2048,    // enough to hide the cost of starting a work-item on a CPU
    GPU_TURNS = 1 << 20,     // some tens of milliseconds for one work-item
    TEAM_TURNS_A_VECTOR = 8, // a row kernel's passes
    MAX_LAUNCH_ITEMS = 1 << 30,
};

int64_t sb_turn_budget(const sb_call *call) {
    int64_t limit = sb_target_of(call)->turn_limit;
    return call->context->device.type == SB_DEVICE_CPU ? limit : sb_smaller(limit, GPU_TURNS);
}

sb_range sb_range_of_items(const sb_call *call, int64_t items, int64_t turns) {
    return (sb_range){sb_blocks_of(items, sb_group_size(call)), turns};
}

static cl_int set_argument(const sb_context *context, cl_kernel kernel, cl_uint *index,
                           const sb_argument *argument) {
    if (!argument->tensor)
        return clSetKernelArg(kernel, (*index)++, argument->size, argument->value);
    // An empty view may have no buffer, and any offset.
    const sb_tensor *x = argument->tensor;
    bool empty = sb_element_count(*x) == 0;
    int64_t offset = !sb_is_present(*x) ? -1 : empty ? 0 : x->offset;
    cl_int code = clSetKernelArg(kernel, (*index)++, sizeof(cl_mem),
                                 empty ? &context->fault.buffer : &x->buffer);
    return code == CL_SUCCESS ? clSetKernelArg(kernel, (*index)++, sizeof offset, &offset) : code;
}

static void launch(sb_call *call, sb_kernel which, sb_range range, const sb_argument *first,
                   const sb_argument *arguments) {
    if (!sb_call_ok(call) || range.groups == 0)
        return;
    sb_context *context = call->context;
    if (range.turns > context->target.turn_limit) {
        sb_call_fail(call, SB_ERROR_UNSUPPORTED,
                     "these sizes need up to %" PRId64
                     " loop turns in %s, and the driver cuts loops short after %" PRId64,
                     range.turns, which.name, context->target.turn_limit);
        return;
    }
    cl_kernel kernel = NULL;
    sb_call_adopt(call, sb_kernel_find(context, &kernel, which.program, which.name));
    cl_uint index = 0;
    if (first && sb_call_ok(call))
        sb_call_opencl(call, "clSetKernelArg", set_argument(context, kernel, &index, first));
    for (; (arguments->tensor || arguments->value) && sb_call_ok(call); arguments++)
        sb_call_opencl(call, "clSetKernelArg", set_argument(context, kernel, &index, arguments));

    int64_t group = sb_group_size(call);
    int64_t slice = sb_clamped(context->target.launch_work / group / sb_larger(range.turns, 1), 1,
                               MAX_LAUNCH_ITEMS / group);
    for (int64_t start = 0; start < range.groups && sb_call_ok(call); start += slice) {
        size_t offset = (size_t)(start * group), local = (size_t)group;
        size_t items = (size_t)(sb_smaller(slice, range.groups - start) * group);
        sb_call_opencl(call, which.name,
                       clEnqueueNDRangeKernel(context->queue, kernel, 1, start ? &offset : NULL,
                                              &items, &local, 0, NULL, NULL));
    }
}

void sb_launch(sb_call *call, sb_kernel kernel, sb_range range, const sb_argument *arguments) {
    launch(call, kernel, range, NULL, arguments);
}

void sb_launch_grid(sb_call *call, sb_kernel kernel, sb_grid grid, const sb_argument *arguments) {
    if (!sb_call_ok(call) || grid.rows == 0 || grid.columns == 0)
        return;
    const sb_target *target = sb_target_of(call);
    int64_t lanes = grid.scalar ? 1 : target->lanes;
    // A partial vector of each operand may be a loop over its lanes.
    int64_t vector_turns = sb_larger(grid.turns, 4) * (grid.scalar ? 1 : lanes + 1);
    int64_t vectors = 1, rows = 1;
    if (!target->gpu) {
        int64_t patch = sb_clamped(PATCH_VECTORS / sb_larger(grid.turns / 4, 1), 1,
                                   sb_turn_budget(call) / vector_turns);
        vectors = sb_smaller(sb_blocks_of(grid.patch_columns
                                              ? sb_smaller(grid.patch_columns, grid.columns)
                                              : grid.columns,
                                          lanes),
                             patch);
        rows = patch / vectors;
    }
    int64_t columns = vectors * lanes;
    int64_t items = sb_blocks_of(grid.rows, rows) * sb_blocks_of(grid.columns, columns);
    launch(call, kernel, sb_range_of_items(call, items, rows * vectors * vector_turns),
           &(sb_argument)SB_LONG(grid.rows, grid.columns, rows, columns), arguments);
}

int64_t sb_team_row_limit(const sb_call *call) {
    return sb_target_of(call)->gpu ? sb_group_size(call) * MEMBER_SHARE
                                   : (int64_t)sb_target_of(call)->lanes * CPU_ROW_VECTORS;
}

void sb_launch_teams(sb_call *call, sb_kernel kernel, int64_t rows, int64_t length,
                     const sb_argument *arguments) {
    if (!sb_call_ok(call))
        return;
    const sb_target *target = sb_target_of(call);
    if (target->gpu) {
        int64_t log_size = 0;
        while ((MEMBER_SHARE << log_size) < length)
            log_size++;
        launch(call, kernel, sb_range_of_items(call, rows << log_size, 256),
               &(sb_argument)SB_LONG(rows, log_size), arguments);
        return;
    }
    int64_t row_turns =
        (sb_blocks_of(length, target->lanes) + 4 * (int64_t)target->lanes) * TEAM_TURNS_A_VECTOR;
    int64_t share = sb_larger(
        sb_smaller((int64_t)2 * PATCH_VECTORS * TEAM_TURNS_A_VECTOR, sb_turn_budget(call)) /
            row_turns,
        1);
    launch(call, kernel, sb_range_of_items(call, sb_blocks_of(rows, share), share * row_turns),
           &(sb_argument)SB_LONG(rows, share), arguments);
}
