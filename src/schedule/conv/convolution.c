// Launches cl/conv/convolution.cl.
#include "schedule/conv/convolution.h"
#include "schedule/grid.h"

void sb_run_pad_planes(sb_call *call, sb_tensor y, sb_tensor x, int64_t top, int64_t left) {
    // A plane with one column lies in memory as one row does, and vectors run along rows.
    if (y.shape[3] == 1 && x.shape[3] == 1) {
        y = sb_transpose(y, 2, 3);
        x = sb_transpose(x, 2, 3);
        left = top;
        top = 0;
    }
    sb_launch_grid(call,
                   SB_TASK(pad_planes, .y = {&y}, .x = {&x}, .channels = y.shape[1],
                           .height = y.shape[2], .x_height = x.shape[2], .x_width = x.shape[3],
                           .top = top, .left = left, .batch_stride = x.strides[0],
                           .channel_stride = x.strides[1], .row_stride = x.strides[2],
                           .column_stride = x.strides[3]),
                   (sb_grid){y.shape[0] * y.shape[1] * y.shape[2], y.shape[3], 8});
}
