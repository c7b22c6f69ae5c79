// Shares a matrix among work-items, a rectangular patch each: large ones on a CPU, and on a GPU
// single elements, so that neighbours touch neighbouring addresses. See sb_launch_grid.
#ifndef SB_CL_GRID_H
#define SB_CL_GRID_H

#include "memory.h"

typedef struct {
    long row, row_end, column, column_end;
} patch;

// grid: rows and columns of the matrix, then of a patch.
INLINE patch my_patch(long4 grid) {
#if SB_GPU
    index_pair at = split_index(item_index(), grid.s1);
    patch mine = {at.outer, at.outer + 1, at.inner, at.inner + 1};
#else
    index_pair at = split_index(item_index(), blocks_of(grid.s1, grid.s3));
    long row = at.outer * grid.s2, column = at.inner * grid.s3;
    patch mine = {row, smaller(row + grid.s2, grid.s0), column, smaller(column + grid.s3, grid.s1)};
#endif
    // The items that fill up the last group get neither rows nor columns.
    if (mine.row >= grid.s0)
        mine.row_end = mine.column_end = 0;
    return mine;
}

#define FOR_EACH_ROW(i, area) for (long i = (area).row; i < (area).row_end; i++)
#define FOR_EACH_SPAN(j, area) for (long j = (area).column; j < (area).column_end; j += SB_LANES)

#endif
