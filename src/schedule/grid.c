// Shares out work as patches of a grid, and as parts of working memory.
#include "schedule/grid.h"

enum {
    PATCH_VECTORS = 2048,        // enough to hide the cost of starting a work-item on a CPU
    CPU_PART_ELEMENTS = 1 << 17, // for each core
    GPU_PART_ELEMENTS = 1 << 26,
    ELEMENTS_WORTH_A_VARIANT = 1 << 14,
};

void sb_launch_grid(sb_call *call, sb_task task, sb_grid grid) {
    if (!sb_call_ok(call) || grid.rows == 0 || grid.columns == 0)
        return;
    const sb_target *target = sb_target_of(call);
    bool scalar = task.variant.kernel->program->scalar;
    int64_t lanes = scalar ? 1 : target->lanes;
    // A partial vector of each operand may be a loop over its lanes.
    int64_t vector_iterations = sb_larger(grid.iterations, 4) * (scalar ? 1 : lanes + 1);
    int64_t vectors = 1, rows = 1;
    if (!target->gpu) {
        const int64_t wanted = grid.patch_vectors
                                   ? grid.patch_vectors
                                   : PATCH_VECTORS / sb_larger(grid.iterations / 4, 1);
        int64_t patch = sb_clamped(wanted, 1, sb_iteration_budget(call) / vector_iterations);
        int64_t widest =
            grid.patch_columns ? sb_smaller(grid.patch_columns, grid.columns) : grid.columns;
        vectors = sb_smaller(sb_blocks_of(widest, lanes), patch);
        rows = patch / vectors;
    }
    const launch_plan plan = {.rows = grid.rows,
                              .columns = grid.columns,
                              .patch_rows = rows,
                              .patch_columns = vectors * lanes};
    int64_t items = sb_blocks_of(grid.rows, rows) * sb_blocks_of(grid.columns, plan.patch_columns);
    sb_launch(
        call, task,
        (sb_range){.items = items, .iterations = rows * vectors * vector_iterations, .plan = plan});
}

int64_t sb_part_elements(const sb_call *call) {
    const sb_target *target = sb_target_of(call);
    return target->gpu ? GPU_PART_ELEMENTS : (int64_t)CPU_PART_ELEMENTS * target->compute_units;
}

int64_t sb_tasks_at_a_time(const sb_call *call, int per_core) {
    const sb_target *target = sb_target_of(call);
    return target->gpu ? INT64_MAX : (int64_t)per_core * target->compute_units;
}

bool sb_is_worth_a_variant(const sb_call *call, int64_t elements) {
    return !sb_target_of(call)->gpu && elements >= ELEMENTS_WORTH_A_VARIANT;
}
