#pragma once

#include "runtime/kernels/launch.h"

// Where each element of x lies, from the start of its buffer, as dense int64 scratch.
sb_tensor sb_addresses_of(sb_call *call, sb_tensor x);
// Writes the rows of dense `values` into x, one at each of the dense addresses, as if in turn. A
// row of x is its last `row_rank` axes. `operation` is a WRITE_ constant.
void sb_run_index_write(sb_call *call, sb_tensor x, int row_rank, sb_tensor addresses,
                        sb_tensor values, uint32_t operation);
// A gather or a write along one axis without addresses, if that suits the schedule and the strides;
// else it returns false. The values have the shape of the indices, whose faults it reports.
bool sb_run_lines(sb_call *call, sb_tensor x, sb_tensor values, sb_tensor indices, int axis,
                  uint32_t operation, bool from_end);
