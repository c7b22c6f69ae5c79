// Launches the kernels that go through dependent steps with cl/lib/steps.h.
#include "schedule/steps.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"

// A step with this many loop iterations is worth a launch of its own.
enum { CPU_STEP_ITERATIONS = 1 << 19, GPU_STEP_ITERATIONS = 1 << 10 };

static bool suits_one_item(const sb_call *call, sb_steps work) {
    const sb_target *target = sb_target_of(call);
    const int64_t iterations = work.tasks * work.iterations;
    if (target->gpu)
        return iterations < GPU_STEP_ITERATIONS;
    return iterations <= sb_iteration_budget(call) &&
           (iterations < CPU_STEP_ITERATIONS || work.problems >= target->compute_units);
}

void sb_launch_steps(sb_call *call, sb_task task, step_range *range, sb_steps work) {
    if (!sb_call_ok(call) || work.tasks == 0)
        return;
    work.iterations += 4; // of the loops around a task
    const bool in_one_item = suits_one_item(call, work);
    const int64_t step_iterations = in_one_item ? work.tasks * work.iterations : work.iterations;
    const int64_t steps_per_launch = in_one_item ? sb_iteration_budget(call) / step_iterations : 1;
    task = sb_in_float64(call, task);
    for (int64_t first = 0; first < work.steps && sb_call_ok(call); first = range->end) {
        *range = (step_range){first, first + sb_smaller(steps_per_launch, work.steps - first),
                              work.tasks};
        sb_launch_grid(call, task,
                       (sb_grid){work.problems, in_one_item ? 1 : work.tasks,
                                 (range->end - first) * step_iterations});
    }
}
