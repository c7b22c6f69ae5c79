// Launches kernels. Ops and schedules include this header for all that they need of the runtime.
#pragma once

#include "kernels.h"
#include "runtime/call.h"

// A range sizes a launch in work-groups, or in work-items that round up to whole groups.
typedef struct sb_range {
    int64_t groups, items;
    // This is an upper estimate of one work-item's loop iterations, counting loops that a compiler
    // might unroll. It also stands for the item's work when a long launch is cut into slices.
    int64_t iterations;
    launch_plan plan; // goes into the kernel's struct
} sb_range;

void sb_launch(sb_call *call, sb_task task, sb_range range);
// Records a launch whose arguments are bound, and runs it directly or enqueues it.
void sb_launch_bound(sb_call *call, const sb_kernel_launch *launch, sb_arguments *arguments);

// Builds the task's variant and returns its group size, or 1 after a failure.
int64_t sb_group_size(sb_call *call, sb_task task);

// Returns the iterations that a work-item may make within the driver's limit and a GPU's timeout.
int64_t sb_iteration_budget(const sb_call *call);

static inline const sb_target *sb_target_of(const sb_call *call) {
    return &call->context->target;
}

// Returns whether a GPU may load four elements at once, starting from the first of x.
static inline bool sb_is_aligned(const sb_call *call, const sb_tensor *x) {
    return !call->meets_host_memory && x->offset % 4 == 0;
}

// Divides, and rounds up.
static inline int64_t sb_blocks_of(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}
static inline int64_t sb_smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t sb_larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline int64_t sb_clamped(int64_t x, int64_t lowest, int64_t highest) {
    return sb_larger(lowest, sb_smaller(x, highest));
}
