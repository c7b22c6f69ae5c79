// Offsets that divide an axis into segments, for any op. They are one list, or one in each row.
#pragma once

#include "runtime/kernels/launch.h"

// Checks that x is an int32 or int64 tensor of that rank, whose sizes a kernel can count in an int.
void sb_check_index_list(sb_call *call, const char *name, sb_tensor x, int flags, int rank);
// Checks that no size of x is too large for an index or an offset of 32 bits.
void sb_check_int32_sizes(sb_call *call, const char *name, sb_tensor x);

// Returns the offsets as dense int32 from 0 to `limit`. One that lies outside that range, or above
// the next, is reported at the next synchronisation.
sb_tensor sb_offsets_input(sb_call *call, sb_tensor offsets, int64_t limit);
// Returns the segment of each of n positions, as int32 scratch. The offsets are dense int32, and
// the positions before the first of them get `first_id`.
sb_tensor sb_segment_ids(sb_call *call, sb_tensor offsets, int64_t n, int first_id);
// Returns the offsets of that many segments as int32 scratch, from dense, sorted int32 indices.
sb_tensor sb_offsets_of_indices(sb_call *call, sb_tensor indices, int64_t segments);
