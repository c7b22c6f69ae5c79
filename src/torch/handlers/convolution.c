// Handles convolution along one to three axes. A transposed convolution is the gradient of a plain
// one's input. Results are row-major, whatever the layout of the operands.
#include "torch/handlers/windows.h"

typedef struct {
    sb_tensor x, weight, bias;
} gradients;

static sb_windows read_windows(sb_aten_call *call, sb_tensor x, sb_tensor weight,
                               const sb_aten_value *stride, const sb_aten_value *padding,
                               const sb_aten_value *dilation, int64_t groups) {
    sb_windows windows = {.size = sizeof windows, .groups = (int32_t)groups};
    if (x.rank < 3 || x.rank > 5 || weight.rank != x.rank)
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "the input %s and the weight %s must have the same rank, from 3 to 5",
                        sb_aten_shape_text(call, x), sb_aten_shape_text(call, weight));
    sb_aten_require(call, groups > 0 && groups <= INT32_MAX, SB_CAUSE_VALUE,
                    "groups is %lld, and must be from 1 to 2^31 - 1", (long long)groups);
    sb_aten_read_per_axis(call, windows.stride, x.rank - 2, "stride", stride, 1);
    sb_aten_read_per_axis(call, windows.padding, x.rank - 2, "padding", padding, 0);
    sb_aten_read_per_axis(call, windows.dilation, x.rank - 2, "dilation", dilation, 1);
    return windows;
}

static sb_convolution_options options_2d(const sb_windows *w) {
    return (sb_convolution_options){.stride = {w->stride[0], w->stride[1]},
                                    .padding = {w->padding[0], w->padding[1]},
                                    .dilation = {w->dilation[0], w->dilation[1]},
                                    .groups = w->groups};
}

// Returns the shape of a plain convolution of x. An axis in which no window fits is empty.
static sb_tensor output_shape(sb_tensor x, sb_tensor weight, const sb_windows *w) {
    x.shape[1] = weight.shape[0];
    for (int axis = 2; axis < x.rank; axis++)
        x.shape[axis] = sb_window_count(x.shape[axis], weight.shape[axis], w->stride[axis - 2],
                                        w->padding[axis - 2], w->dilation[axis - 2]);
    return x;
}

static sb_tensor convolve(sb_aten_call *call, sb_tensor x, sb_tensor weight, sb_tensor bias,
                          const sb_windows *windows) {
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, output_shape(x, weight, windows));
    const sb_convolution_options options = options_2d(windows);
    if (x.rank == 5)
        SB_ATEN_RUN(call, sb_convolution_3d, y, x, weight, bias, windows);
    else
        SB_ATEN_RUN(call, sb_convolution, y, x, weight, bias, &options);
    return y;
}

static void differentiate(sb_aten_call *call, gradients d, sb_tensor dy, sb_tensor x,
                          sb_tensor weight, const sb_windows *windows) {
    const sb_convolution_options options = options_2d(windows);
    if (x.rank == 5)
        SB_ATEN_RUN(call, sb_convolution_3d_backward, d.x, d.weight, d.bias, dy, x, weight,
                    windows);
    else
        SB_ATEN_RUN(call, sb_convolution_backward, d.x, d.weight, d.bias, dy, x, weight, &options);
}

// Returns the part of y that has the sizes of x along the spatial axes.
static sb_tensor cropped_like(sb_tensor y, sb_tensor x) {
    for (int axis = 2; axis < x.rank; axis++)
        y = sb_slice(y, axis, 0, x.shape[axis]);
    return y;
}

// Returns the input of a transposed convolution with zeros after it, as far as a plain convolution
// of y reaches. That is further only with an output_padding as large as the stride.
static sb_tensor extended(sb_aten_call *call, sb_tensor x, sb_tensor y, sb_tensor weight,
                          const sb_windows *windows) {
    const sb_tensor reached = output_shape(y, weight, windows);
    sb_tensor form = x;
    for (int axis = 2; axis < x.rank; axis++)
        if (reached.shape[axis] > x.shape[axis])
            form.shape[axis] = reached.shape[axis];
    if (sb_aten_same_shape(form, x))
        return x;
    const sb_tensor longer = sb_aten_new_shaped(call, x.dtype, form);
    SB_ATEN_RUN(call, sb_fill_int64, longer, 0);
    SB_ATEN_RUN(call, sb_copy, cropped_like(longer, x), x);
    return longer;
}

static sb_tensor transposed_shape(sb_aten_call *call, sb_tensor x, sb_tensor weight,
                                  const sb_windows *w, const sb_aten_value *output_padding) {
    int32_t extra[3] = {0};
    sb_aten_read_per_axis(call, extra, x.rank - 2, "output_padding", output_padding, 0);
    for (int axis = 1; axis < x.rank; axis++)
        sb_aten_require(call, x.shape[axis] <= INT32_MAX && weight.shape[axis] <= INT32_MAX,
                        SB_CAUSE_SHAPE, "an axis has 2^31 elements or more");
    if (!sb_aten_ok(call))
        return SB_NONE;
    x.shape[1] = weight.shape[1] * w->groups;
    for (int d = 0; d < x.rank - 2; d++) {
        sb_aten_require(call, extra[d] < w->stride[d] || extra[d] < w->dilation[d], SB_CAUSE_VALUE,
                        "the output_padding must be smaller than the stride or the dilation");
        x.shape[2 + d] = (x.shape[2 + d] - 1) * w->stride[d] - 2 * (int64_t)w->padding[d] +
                         w->dilation[d] * (weight.shape[2 + d] - 1) + extra[d] + 1;
    }
    return x;
}

// The bias is a step of its own, so 16-bit floats are widened in order to round only once.
static sb_tensor convolve_transposed(sb_aten_call *call, sb_tensor x, sb_tensor weight,
                                     sb_tensor bias, const sb_windows *windows,
                                     const sb_aten_value *output_padding) {
    const sb_dtype working = sb_aten_is_half(x.dtype) ? SB_FLOAT32 : x.dtype;
    const sb_tensor y = sb_aten_new_shaped(
        call, working, transposed_shape(call, x, weight, windows, output_padding));
    const bool bias_fits = !sb_is_present(bias) || (bias.rank == 1 && bias.shape[0] == y.shape[1]);
    if (!sb_aten_require(call, bias_fits, SB_CAUSE_SHAPE,
                         "the bias must have one element for each of %lld output channels",
                         (long long)y.shape[1]))
        return SB_NONE;
    // The gradient of an input does not depend on that input's values.
    const sb_tensor unread = sb_broadcast(sb_aten_new(call, working, 0, NULL), y.rank, y.shape);
    differentiate(call, (gradients){.x = y},
                  extended(call, sb_aten_cast(call, x, working), y, weight, windows), unread,
                  sb_aten_cast(call, weight, working), windows);
    if (sb_is_present(bias)) {
        bias = sb_aten_cast(call, bias, working);
        for (int axis = 2; axis < y.rank; axis++)
            bias = sb_insert_axis(bias, 1);
        SB_ATEN_RUN(call, sb_add, y, y, bias);
    }
    return sb_aten_cast(call, y, x.dtype);
}

SB_ATEN_HANDLER(convolution, input, weight, bias, stride, padding, dilation, transposed,
                output_padding, groups) {
    const sb_tensor x = args->input.tensor, weight = args->weight.tensor, bias = args->bias.tensor;
    const sb_windows windows = read_windows(call, x, weight, &args->stride, &args->padding,
                                            &args->dilation, args->groups.integer);
    const bool has_one_type =
        weight.dtype == x.dtype && (!sb_is_present(bias) || bias.dtype == x.dtype);
    if (!sb_aten_require(call, has_one_type, SB_CAUSE_DTYPE,
                         "the input, the weight and the bias must have one type"))
        return;
    sb_aten_return(call,
                   args->transposed.integer
                       ? convolve_transposed(call, x, weight, bias, &windows, &args->output_padding)
                       : convolve(call, x, weight, bias, &windows));
}

SB_ATEN_HANDLER(convolution_backward, grad_output, input, weight, bias_sizes, stride, padding,
                dilation, transposed, output_padding, groups, output_mask) {
    const sb_tensor dy = args->grad_output.tensor, x = args->input.tensor;
    const sb_tensor weight = args->weight.tensor;
    const sb_windows windows = read_windows(call, x, weight, &args->stride, &args->padding,
                                            &args->dilation, args->groups.integer);
    sb_aten_require(call, dy.rank == x.rank, SB_CAUSE_SHAPE,
                    "the gradient has %d axes, and the input %d", dy.rank, x.rank);
    if (!sb_aten_require(call, args->output_mask.count == 3, SB_CAUSE_VALUE,
                         "output_mask must have three flags"))
        return;
    const int64_t *is_needed = args->output_mask.integers;
    gradients d = {.weight = is_needed[1] ? sb_aten_new_shaped(call, x.dtype, weight) : SB_NONE,
                   .bias = is_needed[2] ? sb_aten_new(call, x.dtype, 1, &dy.shape[1]) : SB_NONE};
    if (args->transposed.integer) {
        if (is_needed[0])
            d.x = cropped_like(convolve(call, dy, weight, SB_NONE, &windows), x);
        differentiate(call, (gradients){.weight = d.weight},
                      extended(call, x, dy, weight, &windows), dy, weight, &windows);
        if (is_needed[2])
            SB_ATEN_RUN(call, sb_sum, d.bias,
                        sb_aten_flatten(call, sb_transpose(dy, 0, 1), 1, dy.rank - 1), 1);
    } else {
        d.x = is_needed[0] ? sb_aten_new_shaped(call, x.dtype, x) : SB_NONE;
        differentiate(call, d, dy, x, weight, &windows);
    }
    sb_aten_return(call, d.x);
    sb_aten_return(call, d.weight);
    sb_aten_return(call, d.bias);
}
