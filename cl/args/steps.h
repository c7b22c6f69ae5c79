// The argument that every kernel built on lib/steps.h takes.
#pragma once

#include "types.h"

// A launch runs the steps from `first` to before `end`, and each step has that many tasks.
typedef struct step_range {
    i64 first, end, tasks;
} step_range;
