// The loop of a kernel whose steps depend on each other. The grid is [problems, the work-items that
// share a problem's tasks]. A launch has several steps only if those items are one, or lie in one
// group of a GPU, where a barrier ends each step. See sb_launch_steps.
#pragma once

#define SCALAR_PROGRAM
#include "../args/float64.h"
#include "grid.h"

// The body must not return, since every work-item has to reach the barriers.
#if SB_GPU
INLINE bool end_step(long step, long end) {
    group_barrier(CLK_GLOBAL_MEM_FENCE);
    return step + 1 < end;
}

// The first step is not tested, as PoCL 7.1 miscompiles a loop with barriers that may not run.
#define FOR_EACH_TASK(problem, step, task, mine)                                                   \
    for (long step = args.range.first, is_due = 1; is_due;                                         \
         is_due = end_step(step, args.range.end), step++)                                          \
        FOR_EACH_ROW (problem, mine)                                                               \
            FOR_EACH_SPAN (first_task, mine)                                                       \
                for (long task = first_task; task < args.range.tasks; task += args.plan.columns)
#else
// Cores take work-items in order, and one's prefetching would take cache lines from its neighbour.
// So the items go alternately to the two halves of the problems, or of the tasks.
INLINE long alternating(long i, long count) {
    return (i >> 1) + (i & 1) * ((count + 1) >> 1);
}

#define FOR_EACH_TASK(problem, step, task, mine)                                                   \
    FOR_EACH_ROW (own_row, mine)                                                                   \
        for (long problem = alternating(own_row, args.plan.rows), step = args.range.first;         \
             step < args.range.end; step++)                                                        \
            FOR_EACH_SPAN (own_column, mine)                                                       \
                for (long task = alternating(own_column, args.plan.columns);                       \
                     task < args.range.tasks; task += args.plan.columns)
#endif
