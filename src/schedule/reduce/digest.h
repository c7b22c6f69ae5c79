// The launches of the two hashes. x is dense, and its elements are 32-bit words.
#pragma once

#include "runtime/kernels/launch.h"

// Adds the digest of x to sums[4].
void sb_run_digest(sb_call *call, sb_tensor sums, sb_tensor x);
// Adds the fingerprint of x to sums[2].
void sb_run_fingerprint(sb_call *call, sb_tensor sums, sb_tensor x);
