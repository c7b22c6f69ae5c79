// The launches of non-maximum suppression, roi_align and roi_pool. See cl/args/detection.h.
#pragma once

#include "runtime/kernels/launch.h"

// Takes dense corners[4, n], sorted by falling score. Returns int32 scratch [n], which is 1 for a
// box that is suppressed and 0 for one that stays.
sb_tensor sb_run_suppression(sb_call *call, sb_tensor corners, float threshold);
// Runs roi_pool if the arguments have indices, and otherwise roi_align. x may have any strides.
void sb_run_regions(sb_call *call, region_args args);
// Takes dense dx as x, and dy as y.
void sb_run_roi_align_backward(sb_call *call, region_args args);
