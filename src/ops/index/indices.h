#pragma once

#include "schedule/elementwise/map.h"

// sb_check for int32 or int64.
void sb_check_indices(sb_call *call, const char *name, sb_tensor x, int flags);
// These three give the dense int32 tensor that kernels take. An index outside [0, limit), other
// than `ignore`, is reported at the next wait, and stays outside.
sb_tensor sb_indices_input(sb_call *call, sb_tensor indices, int64_t limit, int64_t ignore);
// For places that a kernel only compares, which need no check.
sb_tensor sb_unchecked_indices_input(sb_call *call, sb_tensor places);
// Ends with sb_commit_output.
sb_tensor sb_indices_output(sb_call *call, sb_tensor places);

// Scratch integers: for each element of a view of rank 1 to 3, in row-major order, its distance
// from the first plus `start`.
sb_tensor sb_offsets(sb_call *call, int64_t start, int rank, const int64_t *shape,
                     const int64_t *strides);
// 0 to n - 1.
sb_tensor sb_iota(sb_call *call, int64_t n);
// Over y, x, left and right: y = x where the integers left and right pass the test, which is a sum
// of WHERE_ flags.
void sb_run_where(sb_call *call, uint32_t test, const sb_map_operands *operands);
