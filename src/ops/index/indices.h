// Index tensors for any op. Callers give int32 or int64, and kernels take dense int32.
#pragma once

#include "schedule/elementwise/map.h"

// Checks an operand as sb_check does, and that it is int32 or int64.
void sb_check_indices(sb_call *call, const char *name, sb_tensor x, int flags);
// Returns the indices as dense int32. One outside [0, limit), other than `ignore`, stays outside,
// and is reported at the next synchronisation.
sb_tensor sb_indices_input(sb_call *call, sb_tensor indices, int64_t limit, int64_t ignore);
// Returns as dense int32 indices that a kernel only compares, and that therefore need no check.
sb_tensor sb_unchecked_indices_input(sb_call *call, sb_tensor indices);
// Returns a dense int32 tensor for a kernel to write, which sb_commit_output copies to the indices.
sb_tensor sb_indices_output(sb_call *call, sb_tensor indices);

// Returns int32 scratch that holds, for each element of a view of rank 1 to 3 in row-major order,
// its distance from the first element plus `start`.
sb_tensor sb_offsets(sb_call *call, int64_t start, int rank, const int64_t *shape,
                     const int64_t *strides);
// Returns int32 scratch that holds 0 to n - 1.
sb_tensor sb_iota(sb_call *call, int64_t n);
// Takes the operands y, x, left and right, and sets y = x where the int32 left and right pass the
// test, which is a sum of WHERE_ flags.
void sb_run_where(sb_call *call, uint32_t test, const sb_map_operands *operands);
