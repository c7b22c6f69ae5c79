// The parts of resampling.c with which other ops read an image between its pixels.
#pragma once

#include "runtime/kernels/launch.h"

enum { SB_MAX_SAMPLED_AXIS = 1 << 20 };

// Checks that float32 positions and int32 indices reach all of x[batch, channels, ...].
void sb_check_sampled_axes(sb_call *call, const char *name, sb_tensor x);

// The input that each tap reads, and its weight. Both are dense [batch, taps, outputs]. A tap whose
// index is the number of inputs is left out.
typedef struct sb_taps {
    sb_tensor indices, weights;
} sb_taps;
sb_taps sb_new_taps(sb_call *call, int64_t batch, int64_t count, int64_t outputs);

// Returns scratch [batch, channels, outputs] from dense x[batch, channels, inputs].
sb_tensor sb_blend(sb_call *call, sb_tensor x, sb_taps t);
// Returns the gradient of sb_blend.
sb_tensor sb_blend_backward(sb_call *call, sb_tensor dy, sb_taps t, int64_t inputs);
