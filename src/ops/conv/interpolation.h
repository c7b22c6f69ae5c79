// The parts of interpolation.c that antialiased resizing shares.
#pragma once

#include "ops/conv/geometry.h"

// Checks the options and both shapes. Returns whether the call is still sound.
bool sb_check_interpolation(sb_call *call, sb_tensor y, sb_tensor x,
                            const sb_interpolation *options);
// Returns the distance between two outputs along the axis, in inputs.
float sb_interpolation_step(const sb_interpolation *options, int axis, int64_t inputs,
                            int64_t outputs);
