// Handles max and average pooling along two or three axes, with or without a batch.
//
// The library's ops for three axes also take the rarer windows of two: those with a dilation, a
// divisor or ceil_mode. The choice is part of the bits, since they add up in another order.
#include "torch/handlers/windows.h"

#include <string.h>

typedef struct {
    int axes;
    bool is_3d; // says which of the library's ops run
    bool is_adaptive, rounds_up;
    sb_windows windows;      // along three axes, of which a lacking one comes first
    sb_pool_options options; // the same for the ops of two axes
} pooling;

static pooling adaptive(int axes) {
    return (pooling){.axes = axes, .is_3d = axes == 3, .is_adaptive = true};
}

// An empty stride stands for the window.
static pooling windowed(sb_aten_call *call, int axes, const sb_aten_value *kernel_size,
                        const sb_aten_value *stride, const sb_aten_value *padding,
                        const sb_aten_value *ceil_mode) {
    sb_windows w = {.size = sizeof w, .window = {1}, .stride = {1}, .dilation = {1, 1, 1}};
    const int first = 3 - axes;
    sb_aten_read_per_axis(call, w.window + first, axes, "kernel_size", kernel_size, 1);
    sb_aten_read_per_axis(call, w.stride + first, axes, "stride",
                          stride->count ? stride : kernel_size, 1);
    sb_aten_read_per_axis(call, w.padding + first, axes, "padding", padding, 0);
    return (pooling){.axes = axes,
                     .is_3d = axes == 3 || ceil_mode->integer,
                     .rounds_up = ceil_mode->integer,
                     .windows = w,
                     .options = {.window = {w.window[1], w.window[2]},
                                 .stride = {w.stride[1], w.stride[2]},
                                 .padding = {w.padding[1], w.padding[2]}}};
}

static pooling with_dilation(sb_aten_call *call, pooling p, const sb_aten_value *dilation) {
    sb_aten_read_per_axis(call, p.windows.dilation + 3 - p.axes, p.axes, "dilation", dilation, 1);
    p.is_3d |= p.windows.dilation[1] != 1 || p.windows.dilation[2] != 1;
    return p;
}

static pooling with_divisor(sb_aten_call *call, pooling p, const sb_aten_value *count_include_pad,
                            const sb_aten_value *divisor_override) {
    const int64_t divisor = divisor_override->integer;
    sb_aten_require(call,
                    !sb_aten_is_given(divisor_override) ||
                        (divisor != 0 && divisor >= INT32_MIN && divisor <= INT32_MAX),
                    SB_CAUSE_VALUE, "the divisor must not be zero, and must fit 32 bits");
    p.windows.divisor = (int32_t)divisor;
    p.windows.exclude_padding = p.options.exclude_padding = !count_include_pad->integer;
    p.is_3d |= divisor != 0;
    return p;
}

// These read the arguments that an op and its backward share.
#define WINDOWED(axes)                                                                             \
    windowed(call, axes, &args->kernel_size, &args->stride, &args->padding, &args->ceil_mode)
#define MAXIMUM(axes) with_dilation(call, WINDOWED(axes), &args->dilation)
#define AVERAGE(axes)                                                                              \
    with_divisor(call, WINDOWED(axes), &args->count_include_pad, &args->divisor_override)

static const sb_windows *windows_of(const pooling *p) {
    return p->is_adaptive ? NULL : &p->windows;
}

static const sb_pool_options *options_of(const pooling *p) {
    return p->is_adaptive ? NULL : &p->options;
}

static sb_tensor batched(sb_aten_call *call, const pooling *p, sb_tensor x) {
    if (x.rank != p->axes + 1 && x.rank != p->axes + 2)
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "the shape %s must have channels and %d more axes",
                        sb_aten_shape_text(call, x), p->axes);
    return x.rank == p->axes + 1 ? sb_insert_axis(x, 0) : x;
}

// Returns the view [batch, channels, depth, height, width].
static sb_tensor as_volumes(sb_aten_call *call, const pooling *p, sb_tensor x) {
    x = batched(call, p, x);
    return p->axes == 2 ? sb_insert_axis(x, 2) : x;
}

// Returns the shape of the result. Only adaptive pooling has an output_size.
static sb_tensor pooled_shape(sb_aten_call *call, const pooling *p, sb_tensor x,
                              const sb_aten_value *output_size) {
    sb_tensor volumes = as_volumes(call, p, x);
    if (output_size)
        sb_aten_require(call, output_size->count == p->axes, SB_CAUSE_VALUE,
                        "output_size must have %d numbers", p->axes);
    else
        volumes = sb_pool_3d_shape(volumes, &p->windows, p->rounds_up);
    if (!sb_aten_ok(call))
        return SB_NONE;
    const int64_t *sizes = output_size ? output_size->integers : volumes.shape + 5 - p->axes;
    memcpy(x.shape + x.rank - p->axes, sizes, (size_t)p->axes * sizeof *sizes);
    x.flaw = volumes.flaw;
    return x;
}

static void max_pool(sb_aten_call *call, pooling p, sb_tensor x, const sb_aten_value *output_size) {
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, pooled_shape(call, &p, x, output_size));
    const sb_tensor indices = sb_aten_new_shaped(call, SB_INT64, y);
    if (p.is_3d)
        SB_ATEN_RUN(call, sb_max_pool_3d, as_volumes(call, &p, y), as_volumes(call, &p, indices),
                    as_volumes(call, &p, x), windows_of(&p));
    else
        SB_ATEN_RUN(call, sb_max_pool, batched(call, &p, y), batched(call, &p, indices),
                    batched(call, &p, x), options_of(&p));
    sb_aten_return(call, y);
    sb_aten_return(call, indices);
}

static void max_pool_backward(sb_aten_call *call, pooling p, sb_tensor dy, sb_tensor x,
                              sb_tensor indices) {
    const sb_tensor dx = sb_aten_new_shaped(call, x.dtype, x);
    if (p.is_3d)
        SB_ATEN_RUN(call, sb_max_pool_3d_backward, as_volumes(call, &p, dx),
                    as_volumes(call, &p, dy), as_volumes(call, &p, indices));
    else
        SB_ATEN_RUN(call, sb_max_pool_backward, batched(call, &p, dx), batched(call, &p, dy),
                    batched(call, &p, indices), options_of(&p));
    sb_aten_return(call, dx);
}

static void average_pool(sb_aten_call *call, pooling p, sb_tensor x,
                         const sb_aten_value *output_size) {
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, pooled_shape(call, &p, x, output_size));
    if (p.is_3d)
        SB_ATEN_RUN(call, sb_average_pool_3d, as_volumes(call, &p, y), as_volumes(call, &p, x),
                    windows_of(&p));
    else
        SB_ATEN_RUN(call, sb_average_pool, batched(call, &p, y), batched(call, &p, x),
                    options_of(&p));
    sb_aten_return(call, y);
}

static void average_pool_backward(sb_aten_call *call, pooling p, sb_tensor dy, sb_tensor x) {
    const sb_tensor dx = sb_aten_new_shaped(call, x.dtype, x);
    if (p.is_3d)
        SB_ATEN_RUN(call, sb_average_pool_3d_backward, as_volumes(call, &p, dx),
                    as_volumes(call, &p, dy), windows_of(&p));
    else
        SB_ATEN_RUN(call, sb_average_pool_backward, batched(call, &p, dx), batched(call, &p, dy),
                    options_of(&p));
    sb_aten_return(call, dx);
}

// ---- Maxima ----

SB_ATEN_HANDLER(max_pool2d_with_indices, self, kernel_size, stride, padding, dilation, ceil_mode) {
    max_pool(call, MAXIMUM(2), args->self.tensor, NULL);
}

SB_ATEN_HANDLER(max_pool2d_with_indices_backward, grad_output, self, kernel_size, stride, padding,
                dilation, ceil_mode, indices) {
    max_pool_backward(call, MAXIMUM(2), args->grad_output.tensor, args->self.tensor,
                      args->indices.tensor);
}

SB_ATEN_HANDLER(max_pool3d_with_indices, self, kernel_size, stride, padding, dilation, ceil_mode) {
    max_pool(call, MAXIMUM(3), args->self.tensor, NULL);
}

SB_ATEN_HANDLER(max_pool3d_with_indices_backward, grad_output, self, kernel_size, stride, padding,
                dilation, ceil_mode, indices) {
    max_pool_backward(call, MAXIMUM(3), args->grad_output.tensor, args->self.tensor,
                      args->indices.tensor);
}

SB_ATEN_HANDLER(adaptive_max_pool2d, self, output_size) {
    max_pool(call, adaptive(2), args->self.tensor, &args->output_size);
}

SB_ATEN_HANDLER(adaptive_max_pool2d_backward, grad_output, self, indices) {
    max_pool_backward(call, adaptive(2), args->grad_output.tensor, args->self.tensor,
                      args->indices.tensor);
}

SB_ATEN_HANDLER(adaptive_max_pool3d, self, output_size) {
    max_pool(call, adaptive(3), args->self.tensor, &args->output_size);
}

SB_ATEN_HANDLER(adaptive_max_pool3d_backward, grad_output, self, indices) {
    max_pool_backward(call, adaptive(3), args->grad_output.tensor, args->self.tensor,
                      args->indices.tensor);
}

// The library's gradient for three axes needs no windows, and so serves fractional ones.
SB_ATEN_HANDLER(fractional_max_pool2d_backward, grad_output, self, kernel_size, output_size,
                indices) {
    max_pool_backward(call, (pooling){.axes = 2, .is_3d = true}, args->grad_output.tensor,
                      args->self.tensor, args->indices.tensor);
}

SB_ATEN_HANDLER(fractional_max_pool3d_backward, grad_output, self, kernel_size, output_size,
                indices) {
    max_pool_backward(call, (pooling){.axes = 3, .is_3d = true}, args->grad_output.tensor,
                      args->self.tensor, args->indices.tensor);
}

// ---- Averages ----

SB_ATEN_HANDLER(avg_pool2d, self, kernel_size, stride, padding, ceil_mode, count_include_pad,
                divisor_override) {
    average_pool(call, AVERAGE(2), args->self.tensor, NULL);
}

SB_ATEN_HANDLER(avg_pool2d_backward, grad_output, self, kernel_size, stride, padding, ceil_mode,
                count_include_pad, divisor_override) {
    average_pool_backward(call, AVERAGE(2), args->grad_output.tensor, args->self.tensor);
}

SB_ATEN_HANDLER(avg_pool3d, self, kernel_size, stride, padding, ceil_mode, count_include_pad,
                divisor_override) {
    average_pool(call, AVERAGE(3), args->self.tensor, NULL);
}

SB_ATEN_HANDLER(avg_pool3d_backward, grad_output, self, kernel_size, stride, padding, ceil_mode,
                count_include_pad, divisor_override) {
    average_pool_backward(call, AVERAGE(3), args->grad_output.tensor, args->self.tensor);
}

SB_ATEN_HANDLER(_adaptive_avg_pool2d, self, output_size) {
    average_pool(call, adaptive(2), args->self.tensor, &args->output_size);
}

SB_ATEN_HANDLER(_adaptive_avg_pool2d_backward, grad_output, self) {
    average_pool_backward(call, adaptive(2), args->grad_output.tensor, args->self.tensor);
}

SB_ATEN_HANDLER(_adaptive_avg_pool3d, self, output_size) {
    average_pool(call, adaptive(3), args->self.tensor, &args->output_size);
}

SB_ATEN_HANDLER(_adaptive_avg_pool3d_backward, grad_output, self) {
    average_pool_backward(call, adaptive(3), args->grad_output.tensor, args->self.tensor);
}
