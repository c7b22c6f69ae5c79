#pragma once

#include "runtime/kernels/launch.h"

// Independent problems that each go through steps in turn. A step has independent tasks.
typedef struct sb_steps {
    int64_t problems, steps, tasks;
    int64_t iterations; // of one task
} sb_steps;
// For float64 kernels that use cl/lib/steps.h. `range` lies in the task's arguments.
void sb_launch_steps(sb_call *call, sb_task task, step_range *range, sb_steps work);
