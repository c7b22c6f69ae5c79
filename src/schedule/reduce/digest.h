#pragma once

#include "runtime/kernels/launch.h"

// Adds the words of dense x, whose elements have 32 bits, to sums[4].
void sb_run_digest(sb_call *call, sb_tensor sums, sb_tensor x);
void sb_run_fingerprint(sb_call *call, sb_tensor sums, sb_tensor x);
