// The launches of kernels that hold a row in private memory, through cl/lib/rows.h.
#pragma once

#include "schedule/layout.h"

typedef struct sb_rows {
    sb_reduction shape;
    int64_t chunk_length;   // for a kernel that goes through its rows once; 0 for any other
    bool needs_lanes_along; // makes a CPU use LANES_ALONG, however short the rows are
} sb_rows;
// Returns false, and launches nothing, for rows that are too long, or that lie side by side in
// numbers that suit no kernel.
bool sb_launch_rows(sb_call *call, sb_task task, sb_rows rows);
// Returns a length of chunk, a power of two, that sb_launch_chunks takes.
int64_t sb_row_chunk_length(const sb_call *call);
// Launches a kernel on rows that are cut into such chunks. It fails if a driver's groups are tiny.
void sb_launch_chunks(sb_call *call, sb_task task, sb_rows rows);
