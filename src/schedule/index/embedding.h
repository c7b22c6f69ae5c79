#pragma once

#include "runtime/kernels/launch.h"

// The operands of these two are dense, the indices int32, and a bad index is only skipped.
void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore);
// indices is [rows, k].
void sb_run_gather_add(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                       int64_t ignore);
// Each element of y comes from that many elements after its own place in x, or is 0 where the
// address is negative. x has any type. It and the addresses broadcast to y.
void sb_run_gather_at(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor addresses);

// The operands are dense, and a bad index is only skipped. Each of the rows serves `repeat`
// consecutive indices.
void sb_run_scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore);
