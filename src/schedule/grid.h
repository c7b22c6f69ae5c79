// The launcher for kernels that use cl/lib/grid.h, and the sizes by which ops divide their work.
#pragma once

#include "runtime/kernels/launch.h"

typedef struct sb_grid {
    int64_t rows, columns;
    int64_t iterations;    // for one vector; 0 means a few
    int64_t patch_columns; // the widest patch on a CPU; 0 means the usual
    int64_t patch_vectors; // the most in a patch on a CPU; 0 means what suits the iterations
} sb_grid;
void sb_launch_grid(sb_call *call, sb_task task, sb_grid grid);

// Returns how many elements of working memory an op should go through at a time: what a CPU's
// caches hold, or enough to fill a GPU.
int64_t sb_part_elements(const sb_call *call);
// Returns how many tasks with working memory of their own should run at a time: that many for each
// core of a CPU, and any number on a GPU.
int64_t sb_tasks_at_a_time(const sb_call *call, int per_core);
// Returns whether a job of that size gets a variant built for its types or strides. For a small
// one the build would cost more than it saves. A GPU's work-items all take the same branches, so
// the general variant serves it at any size.
bool sb_is_worth_a_variant(const sb_call *call, int64_t elements);
