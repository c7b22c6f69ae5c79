#pragma once

#include "schedule/layout.h"

typedef struct sb_rows {
    sb_reduction shape;
    int64_t chunk_length;   // for a kernel that goes through its rows once; 0 for any other
    bool needs_lanes_along; // on a CPU, however short the rows are
} sb_rows;
// For kernels that use cl/lib/rows.h. Returns false, and does nothing, for rows that are too long,
// or that lie side by side in numbers that suit no kernel.
bool sb_launch_rows(sb_call *call, sb_task task, sb_rows rows);
// The same for chunks of this length, a power of two, which it takes unless a driver's groups are
// tiny: then the call fails.
void sb_launch_chunks(sb_call *call, sb_task task, sb_rows rows);
int64_t sb_row_chunk_length(const sb_call *call);
