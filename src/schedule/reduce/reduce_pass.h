// One pass of a float32 reduction, in which each aligned chunk along n becomes one element.
#pragma once

#include "schedule/layout.h"

typedef enum sb_pass_kind {
    SB_PASS_ROWS,         // reduce.cl
    SB_PASS_SHORT_ROWS,   // reduce_short.cl, on a CPU
    SB_PASS_STRIDED_ROWS, // reduce_strided.cl, for sums on a CPU
    SB_PASS_COLUMNS,      // reduce_columns.cl
    SB_PASS_COLUMN_TEAMS, // the same file, for sums on a GPU
} sb_pass_kind;

typedef struct sb_pass {
    sb_pass_kind kind;
    sb_reduction shape;
    int64_t chunk_length, chunks;
    int64_t leaves;    // of columns, in one work-item
    int64_t team_bits; // of SB_PASS_COLUMN_TEAMS
} sb_pass;

// Returns whether SB_PASS_SHORT_ROWS takes that shape.
bool sb_has_short_rows(const sb_call *call, sb_reduction shape);
// The task has the kind's kernel and its operands, apart from the outputs.
sb_pass sb_plan_pass(sb_call *call, sb_pass_kind kind, sb_task task, sb_reduction shape);
// Returns the tensor that a pass writes: scratch, or `last` once a single chunk is left.
sb_tensor sb_pass_output(sb_call *call, const sb_pass *p, sb_tensor last, sb_dtype dtype);
// The task's arguments are reduce_args.
void sb_launch_pass(sb_call *call, const sb_pass *p, sb_task task);

// Returns the variant that knows `inner`, if the tensor is large and has few columns.
sb_task sb_for_narrow_columns(const sb_call *call, sb_task task, sb_reduction shape);
