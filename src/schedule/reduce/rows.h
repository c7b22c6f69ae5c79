// The launches of kernels that hold a row in private memory, through cl/lib/rows.h.
#pragma once

#include "schedule/layout.h"

typedef struct sb_rows {
    sb_reduction shape;
    int64_t chunk_length;   // for a kernel that goes through its rows once; 0 for any other
    int64_t other_length;   // of a further row that each of a GPU's teams holds, or 0
    bool needs_lanes_along; // makes a CPU use LANES_ALONG, however short the rows are
} sb_rows;
// Returns false, and launches nothing, for rows that are too long, that are long and too few to
// fill a GPU, or that lie side by side in numbers that suit no kernel.
bool sb_launch_rows(sb_call *call, sb_task task, sb_rows rows);
// Returns what sb_launch_rows would, and launches nothing.
bool sb_rows_fit(sb_call *call, sb_task task, sb_rows rows);
// Returns a length of chunk, a power of two, that sb_launch_chunks takes.
int64_t sb_row_chunk_length(const sb_call *call);
// Returns such a length for these rows. It is longer where whole rows fill the device, to save a
// pass.
int64_t sb_chunk_length_for(const sb_call *call, sb_reduction shape);
// Launches a kernel on rows that are cut into such chunks. It fails if a driver's groups are tiny.
void sb_launch_chunks(sb_call *call, sb_task task, sb_rows rows);
