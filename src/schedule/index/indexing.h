// The launches that read and write at indices. An operation is a WRITE_ constant.
#pragma once

#include "runtime/kernels/launch.h"

// Returns the offset of each element of x in its buffer, as dense int64 scratch.
sb_tensor sb_addresses_of(sb_call *call, sb_tensor x);
// Writes the rows of dense `values` into x, one at each of the dense addresses, as if in sequence.
// A row of x is its last `row_rank` axes.
void sb_run_index_write(sb_call *call, sb_tensor x, int row_rank, sb_tensor addresses,
                        sb_tensor values, uint32_t operation);
// Gathers or writes along one axis without addresses, and reports bad indices. The values have the
// shape of the indices. Returns false, and does nothing, unless schedule and strides suit that.
bool sb_run_lines(sb_call *call, sb_tensor x, sb_tensor values, sb_tensor indices, int axis,
                  uint32_t operation, bool from_end);
