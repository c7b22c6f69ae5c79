// What a convolution needs beside its matmuls.
#pragma once

#include "runtime/kernels/launch.h"

// Copies x[batch, channels, height, width] into the larger, dense float32 y, from row `top` and
// column `left` of each plane on. The rest of y becomes +0.
void sb_run_pad_planes(sb_call *call, sb_tensor y, sb_tensor x, int64_t top, int64_t left);
