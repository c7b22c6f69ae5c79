#pragma once

#include "ptx/machine.h"

// Lets those lanes go on from that instruction.
void add_path(warp *w, int at, lane_mask lanes);

// Returns the barrier at which all of the warp waits, or NULL when all of it has finished.
const instruction *run_to_barrier(warp *w);
