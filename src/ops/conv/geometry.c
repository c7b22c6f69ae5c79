// The windows of convolution and pooling, and the shapes of images.
#include "ops/conv/geometry.h"

int64_t sb_window_count(int64_t size, int64_t window, int32_t stride, int32_t padding,
                        int32_t dilation) {
    if (size < 0 || size > SB_MAX_ELEMENTS || window < 1 || window > INT32_MAX)
        return 0;
    const int64_t slack = size + 2 * (int64_t)padding - sb_larger(dilation, 1) * (window - 1) - 1;
    return slack < 0 ? 0 : slack / sb_larger(stride, 1) + 1;
}

sb_windows sb_convolution_windows(const sb_convolution_options *options) {
    const sb_convolution_options o = options ? *options : (sb_convolution_options){0};
    return (sb_windows){.size = sizeof(sb_windows),
                        .stride = {o.stride[0], o.stride[1]},
                        .padding = {o.padding[0], o.padding[1]},
                        .dilation = {o.dilation[0], o.dilation[1]},
                        .groups = o.groups};
}

sb_windows sb_pool_windows(const sb_pool_options *o) {
    return (sb_windows){.size = sizeof(sb_windows),
                        .window = {o->window[0], o->window[1]},
                        .stride = {o->stride[0], o->stride[1]},
                        .padding = {o->padding[0], o->padding[1]},
                        .exclude_padding = o->exclude_padding};
}

bool sb_check_windows(sb_call *call, const sb_windows *windows) {
    sb_require(call, windows && windows->size == sizeof *windows,
               "the windows are NULL, or their size is not sizeof(sb_windows)");
    return windows && sb_call_ok(call);
}

sb_geometry sb_geometry_of(sb_tensor x, sb_tensor weight, const sb_windows *w) {
    const bool convolves = sb_is_present(weight);
    sb_geometry g = {.window = {1, 1, 1}, .stride = {1, 1, 1}, .dilation = {1, 1, 1}, .output = x};
    g.output.shape[1] = convolves ? weight.shape[0] : x.shape[1];
    for (int d = 0; d < x.rank - 2 && d < SB_MAX_SPATIAL_AXES; d++) {
        const int32_t stride = w->stride[d] ? w->stride[d] : convolves ? 1 : w->window[d];
        g.window[d] = convolves ? weight.shape[2 + d] : w->window[d];
        g.stride[d] = stride;
        g.padding[d] = w->padding[d];
        g.dilation[d] = w->dilation[d] ? w->dilation[d] : 1;
        g.output.shape[2 + d] =
            sb_window_count(x.shape[2 + d], g.window[d], stride, w->padding[d], w->dilation[d]);
    }
    return g;
}

bool sb_has_short_window(const sb_geometry *g, int axis, int64_t inputs) {
    if (g->window[axis] < 1 || g->stride[axis] < 1)
        return false;
    const int64_t end = inputs + g->padding[axis],
                  start = g->output.shape[2 + axis] * g->stride[axis];
    const int64_t reach = g->dilation[axis] * (g->window[axis] - 1) + 1;
    return start < end && start - g->stride[axis] + reach < end + g->padding[axis];
}

int64_t sb_plane_size(sb_tensor x) {
    int64_t size = 1;
    for (int d = 2; d < x.rank; d++)
        size *= x.shape[d];
    return size;
}

void sb_check_resized(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_require_cause(
        call, SB_CAUSE_SHAPE,
        x.rank > 2 && x.rank <= 2 + SB_MAX_SPATIAL_AXES && y.rank == x.rank &&
            y.shape[0] == x.shape[0] && y.shape[1] == x.shape[1],
        "the input %s and the output %s must share [batch, channels], before 1 to 3 axes",
        sb_shape_text(x).text, sb_shape_text(y).text);
}
