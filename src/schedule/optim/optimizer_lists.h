// The launches that take many dense tensors at once.
#pragma once

#include "runtime/kernels/launch.h"

// Entry i has operands[0][i], operands[1][i] and so on, which have one size.
typedef struct sb_tensor_list {
    const sb_tensor *operands[LIST_OPERANDS];
    int operand_count, count;
} sb_tensor_list;
// Launches a kernel that updates the list in place. `shared` is its optional further operand.
void sb_update_list(sb_call *call, sb_task task, sb_tensor_list list, sb_tensor shared);
// Writes the sum of the squares of each tensor into dense float32 y[count].
void sb_run_squared_norms(sb_call *call, sb_tensor y, sb_tensor_list list);
