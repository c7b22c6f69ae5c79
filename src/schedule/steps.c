// Launches the kernels that go through dependent steps with cl/lib/steps.h.
#include "schedule/steps.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"

enum {
    GPU_STEP_ITERATIONS = 1 << 10, // A step with this many is worth a launch of its own.
    FEW_TURNS = 4, // A step that fills no more groups than this gains little from a whole GPU.
    SOFT_ITERATION = 16, // An iteration in software takes as long as this many with doubles.
    LOOP_ITERATIONS = 4, // of the loops around a task
};

// Returns how many work-items take a problem through several steps together.
static int64_t team_size(sb_call *call, sb_task task, int64_t tasks) {
    const int64_t group = sb_target_of(call)->gpu ? sb_group_size(call, task) : 1;
    int64_t team = 1;
    while (team < group && team < tasks)
        team *= 2;
    return team;
}

// In a team, each item has `turns` tasks of a step.
static bool suits_a_team(const sb_call *call, sb_steps work, int64_t turns) {
    const sb_target *target = sb_target_of(call);
    const int64_t iterations = turns * work.iterations;
    if (iterations > sb_iteration_budget(call))
        return false;
    if (turns == 1 || (work.steps > 1 && work.problems >= target->compute_units))
        return true;
    if (target->gpu)
        return work.steps > 1 && (turns <= FEW_TURNS || iterations < GPU_STEP_ITERATIONS);
    return iterations < SB_CPU_STEP_ITERATIONS;
}

// Returns the iterations of one work-item's steps in a launch, which a GPU's watchdog must allow.
static int64_t launch_iterations(const sb_call *call) {
    const sb_target *target = sb_target_of(call);
    const bool is_slow = target->gpu && target->doubles != SB_DOUBLES_EXACT;
    return sb_iteration_budget(call) / (is_slow ? SOFT_ITERATION : 1);
}

void sb_launch_steps(sb_call *call, sb_task task, step_range *range, sb_steps work) {
    if (!sb_call_ok(call) || work.problems == 0 || work.tasks == 0)
        return;
    work.iterations += LOOP_ITERATIONS;
    task = sb_in_float64(call, task);
    const int64_t team = team_size(call, task, work.tasks), turns = sb_blocks_of(work.tasks, team);
    const bool in_teams = suits_a_team(call, work, turns);
    const int64_t step_iterations = in_teams ? turns * work.iterations : work.iterations;
    const int64_t steps_per_launch =
        in_teams ? sb_larger(launch_iterations(call) / step_iterations, 1) : 1;
    for (int64_t first = 0; first < work.steps && sb_call_ok(call); first = range->end) {
        *range = (step_range){first, first + sb_smaller(steps_per_launch, work.steps - first),
                              work.tasks};
        sb_launch_grid(call, task,
                       (sb_grid){work.problems, in_teams ? team : work.tasks,
                                 (range->end - first) * step_iterations});
    }
}
