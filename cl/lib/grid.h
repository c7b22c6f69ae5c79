// sb_launch_grid divides a matrix of work, grid[rows, columns], into one rectangular patch for each
// work-item. Patches are large on a CPU. On a GPU they are single elements, so that neighbouring
// work-items touch neighbouring addresses.
#pragma once

#include "memory.h"

typedef struct {
    long row, row_end, column, column_end;
} patch;

INLINE patch my_patch(launch_plan plan) {
#if SB_GPU
    index_pair at = split_index(item_index(plan), plan.columns);
    patch mine = {at.outer, at.outer + 1, at.inner, at.inner + 1};
#else
    index_pair at = split_index(item_index(plan), blocks_of(plan.columns, plan.patch_columns));
    long row = at.outer * plan.patch_rows, column = at.inner * plan.patch_columns;
    patch mine = {row, smaller(row + plan.patch_rows, plan.rows), column,
                  smaller(column + plan.patch_columns, plan.columns)};
#endif
    // The items that fill up the last group get neither rows nor columns.
    if (mine.row >= plan.rows)
        mine.row_end = mine.column_end = 0;
    return mine;
}

#if SB_GPU
// These loops run once at most, and saying so saves a GPU registers.
#define AT_MOST_ONCE(i, first, end)                                                                \
    for (long i = (first), i##_due = i < (end); i##_due; i##_due = 0)
#define FOR_EACH_ROW(i, area) AT_MOST_ONCE(i, (area).row, (area).row_end)
#define FOR_EACH_SPAN(j, area) AT_MOST_ONCE(j, (area).column, (area).column_end)
#else
#define FOR_EACH_ROW(i, area) for (long i = (area).row; i < (area).row_end; i++)
#define FOR_EACH_SPAN(j, area) for (long j = (area).column; j < (area).column_end; j += SB_LANES)
#endif
