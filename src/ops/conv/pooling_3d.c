// Pooling along three axes: cl/conv/pooling_3d.cl.
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "ops/index/indexing.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

#include <inttypes.h>
#include <samebits/vision.h>

enum { AXES = 3, MOST_REACH = 1 << 20, LARGEST_CHANNEL = 1 << 30 };

static volume_axis check_axis(sb_call *call, const sb_windows *w, int axis, int64_t inputs,
                              int64_t outputs) {
    volume_axis a = {(int32_t)inputs, (int32_t)outputs, .dilation = 1};
    if (!w)
        return a;
    a.window = w->window[axis];
    a.stride = w->stride[axis] ? w->stride[axis] : a.window;
    a.padding = w->padding[axis];
    a.dilation = w->dilation[axis] ? w->dilation[axis] : 1;
    const int64_t reach = (int64_t)a.dilation * ((int64_t)a.window - 1) + 1;
    sb_require(call,
               a.window > 0 && a.stride > 0 && a.stride <= MOST_REACH && a.dilation > 0 &&
                   a.dilation <= MOST_REACH && reach <= MOST_REACH && a.padding >= 0 &&
                   a.padding <= reach / 2,
               "the stride and the dilated window must be from 1 to 2^20, and the padding from 0 "
               "to half of that window");
    // A last window may hang over the padding, if it starts before that.
    const int64_t last = (outputs - 1) * a.stride, room = inputs + 2 * (int64_t)a.padding - reach;
    sb_require(call,
               last > room - a.stride && last < room + a.stride &&
                   (last <= room || last < inputs + a.padding),
               "along axis %d, %d inputs do not give %d windows", 2 + axis, a.inputs, a.outputs);
    return a;
}

static int64_t channel_size(sb_tensor x) {
    return x.shape[2] * x.shape[3] * x.shape[4];
}

// x and y are gradients in the backward pass.
static void check_volumes(sb_call *call, bool backward, sb_tensor y, sb_tensor x) {
    const char *x_name = backward ? "dx" : "x", *y_name = backward ? "dy" : "y";
    sb_check(call, x_name, x, SB_FLOAT32, backward ? SB_OUT : SB_IN);
    sb_check_rank(call, x_name, x, 2 + AXES, 2 + AXES);
    sb_check_floats(call, y_name, y, backward ? SB_IN : SB_OUT,
                    SB_SHAPE(x.shape[0], x.shape[1], y.shape[2], y.shape[3], y.shape[4]));
    sb_require(call,
               sb_smaller(channel_size(x), channel_size(y)) > 0 &&
                   sb_larger(channel_size(x), channel_size(y)) <= LARGEST_CHANNEL,
               "%s %s and %s %s must have from 1 to 2^30 elements in a channel", x_name,
               sb_shape_text(x).text, y_name, sb_shape_text(y).text);
}

// An upper estimate of the inputs in a window, or of the windows over an input.
static int64_t iterations_along(volume_axis a, bool backward) {
    if (a.window == 0)
        return (backward ? a.outputs / a.inputs : a.inputs / a.outputs) + 3;
    return (backward ? a.window / a.stride : a.window) + 2;
}

static sb_status pool(sb_call *call, bool backward, sb_tensor y, sb_tensor places, sb_tensor x,
                      const sb_windows *w) {
    check_volumes(call, backward, y, x);
    if (w)
        sb_check_windows(call, w);
    if (!sb_call_ok(call))
        return sb_call_end(call);
    volume_axis axes[AXES];
    int64_t window = 1, iterations = 1;
    for (int d = 0; d < AXES; d++) {
        axes[d] = check_axis(call, w, d, x.shape[2 + d], y.shape[2 + d]);
        sb_require(call, axes[d].dilation == 1 || sb_is_present(places),
                   "an average has no dilation");
        window *= sb_call_ok(call) ? axes[d].window : 1;
        iterations *= sb_call_ok(call) ? iterations_along(axes[d], backward) : 1;
    }
    sb_require(call, window <= LARGEST_CHANNEL, "a window must have at most 2^30 elements");
    if (!sb_call_ok(call))
        return sb_call_end(call);
    const sb_tensor output = backward ? x : y, to = sb_dense_output(call, output);
    const sb_tensor from = sb_dense_input(call, backward ? y : x),
                    found = sb_indices_output(call, places);
    const volume_args args = {.to = {&to},
                              .from = {&from},
                              .places = {&found},
                              .deep = axes[0],
                              .down = axes[1],
                              .across = axes[2],
                              .counts_padding = w && !w->exclude_padding,
                              .divisor = w ? w->divisor : 0};
    sb_launch_grid(
        call,
        (sb_task){{backward ? SB_KERNEL(spread_averages) : SB_KERNEL(pool_volumes)}, .args = &args},
        (sb_grid){sb_element_count(to) / to.shape[4], to.shape[4], iterations});
    sb_commit_output(call, output, to);
    sb_commit_output(call, places, found);
    return sb_call_end(call);
}

sb_status sb_average_pool_3d(sb_context *context, sb_tensor y, sb_tensor x,
                             const sb_windows *windows) {
    sb_call call = sb_call_begin(context, "sb_average_pool_3d");
    return pool(&call, false, y, SB_NONE, x, windows);
}

sb_status sb_average_pool_3d_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                      const sb_windows *windows) {
    sb_call call = sb_call_begin(context, "sb_average_pool_3d_backward");
    return pool(&call, true, dy, SB_NONE, dx, windows);
}

sb_status sb_max_pool_3d(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                         const sb_windows *windows) {
    sb_call call = sb_call_begin(context, "sb_max_pool_3d");
    sb_check_indices(&call, "places", places, SB_OUT);
    sb_check_shape(&call, "places", places, y.rank, y.shape);
    return pool(&call, false, y, places, x, windows);
}

static sb_tensor as_channels(sb_tensor dense) {
    return sb_reshape(dense, SB_SHAPE(dense.shape[0] * dense.shape[1], channel_size(dense)));
}

sb_status sb_max_pool_3d_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                  sb_tensor places) {
    sb_call call = sb_call_begin(context, "sb_max_pool_3d_backward");
    check_volumes(&call, true, dy, dx);
    sb_check_indices(&call, "places", places, SB_IN);
    sb_check_shape(&call, "places", places, dy.rank, dy.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor sums = sb_dense_output(&call, dx);
    sb_run_fill(&call, sums, 0);
    sb_run_scatter_along(&call, as_channels(sums), as_channels(sb_dense_input(&call, places)),
                         as_channels(sb_dense_input(&call, dy)), 1, SB_INDEX_ADD);
    sb_commit_output(&call, dx, sums);
    return sb_call_end(&call);
}

sb_status sb_fractional_starts(sb_context *context, sb_tensor starts, sb_tensor shifts,
                               int64_t size, int64_t window) {
    sb_call call = sb_call_begin(context, "sb_fractional_starts");
    sb_check_indices(&call, "starts", starts, SB_OUT);
    sb_check_rank(&call, "starts", starts, 2, 2);
    sb_check_any_float(&call, "shifts", shifts, SB_IN, 1, starts.shape);
    const int64_t count = starts.shape[1];
    sb_require(&call,
               window >= 1 && window <= size && size <= INT32_MAX && count - 1 <= size - window,
               "%" PRId64 " windows of %" PRId64 " do not fit into %" PRId64 " elements", count,
               window, size);
    if (!sb_call_ok(&call) || count == 0)
        return sb_call_end(&call);
    shifts = sb_insert_axis(sb_as_type(&call, shifts, sb_working_type(shifts)), 1);
    const sb_tensor step =
        sb_with_number(&call, sb_divide, sb_number(&call, shifts.dtype, (double)(size - window)),
                       (double)sb_larger(count - 1, 1));
    const sb_tensor places =
        sb_binary(&call, sb_add, shifts, sb_sequence(&call, shifts.dtype, 0, count));
    SB_STEP(&call, sb_multiply, places, places, step);
    const sb_tensor whole = sb_as_type(&call, places, starts.dtype);
    SB_STEP(&call, sb_subtract, starts, whole, sb_slice(whole, 1, 0, 1));
    SB_STEP(&call, sb_fill_int64, sb_select(starts, 1, count - 1), size - window);
    return sb_call_end(&call);
}
