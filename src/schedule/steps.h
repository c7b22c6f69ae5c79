// The launcher for algorithms whose steps depend on each other, such as factorisations.
#pragma once

#include "runtime/kernels/launch.h"

// On a CPU, a step with this many loop iterations is worth a launch of its own.
enum { SB_CPU_STEP_ITERATIONS = 1 << 19 };

// Independent problems each go through the steps in order. A step has independent tasks.
typedef struct sb_steps {
    int64_t problems, steps, tasks;
    int64_t iterations; // of one task
} sb_steps;
// Runs a float64 kernel that uses cl/lib/steps.h. `range` points into the task's arguments.
void sb_launch_steps(sb_call *call, sb_task task, step_range *range, sb_steps work);
