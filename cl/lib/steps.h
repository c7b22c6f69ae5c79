// The loop of a kernel whose steps depend on each other. A launch has either one step, with a
// work-item for each of its tasks, or several steps, with one work-item for each problem. So no
// launch needs a barrier. The grid is [problems, tasks or 1]. See sb_launch_steps.
#pragma once

#define SCALAR_PROGRAM
#include "../args/float64.h"
#include "grid.h"

#define FOR_EACH_TASK(problem, step, task, mine)                                                   \
    FOR_EACH_ROW (problem, mine)                                                                   \
        FOR_EACH_SPAN (first_task, mine)                                                           \
            for (long step = args.range.first; step < args.range.end; step++)                      \
                for (long task = first_task; task < args.range.tasks; task += args.plan.columns)
