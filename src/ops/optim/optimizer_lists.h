// The check of an op over many tensors.
#pragma once

#include "schedule/optim/optimizer_lists.h"

// Checks every entry, of whose operands the first few are outputs, and returns whether one launch
// can take them all. The call then has no operands left to show to an observer.
bool sb_check_list(sb_call *call, const char *const *names, sb_tensor_list list, int outputs);
