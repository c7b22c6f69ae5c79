#pragma once

#include "runtime/kernels/launch.h"

// The options and both shapes. Returns whether the call is still sound.
bool sb_check_interpolation(sb_call *call, sb_tensor y, sb_tensor x, const sb_interpolation *how);
