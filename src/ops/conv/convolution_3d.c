// Convolution along three axes, as one along two: each layer of the output is an image, whose
// channels are the input's at each tap in depth.
#include "ops/compose.h"
#include "ops/conv/convolution.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/map.h"
#include "schedule/layout.h"

typedef struct layer {
    sb_tensor x, weight, y;
    int64_t stride, padding, dilation; // in depth
    sb_convolution_options options_2d;
} layer;

static layer check_layer(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x,
                         sb_tensor weight, const sb_windows *w) {
    sb_check(call, "x", x, sb_working_type(x), SB_IN);
    sb_check(call, "weight", weight, sb_working_type(x), SB_IN);
    sb_check_rank(call, "x", x, 5, 5);
    const sb_geometry g = sb_check_convolution(call, y_name, y, x, weight, w);
    if (!sb_call_ok(call))
        return (layer){0};
    return (layer){.x = x,
                   .weight = weight,
                   .y = y,
                   .stride = g.stride[0],
                   .padding = g.padding[0],
                   .dilation = g.dilation[0],
                   .options_2d = {.stride = {w->stride[1], w->stride[2]},
                                  .padding = {w->padding[1], w->padding[2]},
                                  .dilation = {w->dilation[1], w->dilation[2]},
                                  .groups = w->groups}};
}

// Returns zeros in the shape of x, padded in depth.
static sb_tensor padded_zeros(sb_call *call, const layer *l) {
    const int64_t *n = l->x.shape;
    const sb_tensor padded =
        sb_scratch(call, SB_FLOAT32, SB_SHAPE(n[0], n[1], n[2] + 2 * l->padding, n[3], n[4]));
    sb_run_fill(call, padded, 0);
    return padded;
}

// Returns the view [batch, layers, channels, taps, height, width].
static sb_tensor taps_in(sb_tensor padded, const layer *l) {
    const int64_t *n = padded.shape, *step = padded.strides;
    return sb_strided(
        padded, 0, SB_SHAPE(n[0], l->y.shape[2], n[1], l->weight.shape[2], n[3], n[4]),
        SB_STRIDES(step[0], l->stride * step[2], step[1], l->dilation * step[2], step[3], step[4]));
}

// Merges an axis of a dense tensor with the next.
static sb_tensor merged(sb_tensor x, int axis) {
    sb_tensor result = x;
    result.shape[axis] *= x.shape[axis + 1];
    for (int d = axis + 2; d < x.rank; d++)
        result.shape[d - 1] = x.shape[d];
    return sb_is_present(x) ? sb_reshape(x, x.rank - 1, result.shape) : x;
}

// Returns a copy of x as [batch * layers, channels * taps, height, width].
static sb_tensor images_of_x(sb_call *call, const layer *l) {
    const sb_tensor padded = padded_zeros(call, l);
    sb_run_copy(call, sb_slice(padded, 2, l->padding, l->x.shape[2]), l->x);
    return merged(merged(sb_dense_input(call, taps_in(padded, l)), 2), 0);
}

sb_status sb_convolution_3d(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                            sb_tensor bias, const sb_windows *windows) {
    sb_call call = sb_call_begin_with_halves(context, "sb_convolution_3d");
    sb_check(&call, "y", y, sb_working_type(x), SB_OUT);
    const layer l = check_layer(&call, "y", y, x, weight, windows);
    sb_check(&call, "bias", bias, sb_working_type(x), SB_OPTIONAL);
    sb_check_shape(&call, "bias", bias, 1, weight.shape);
    if (x.dtype == SB_FLOAT64)
        sb_run_float64_convolution(&call, y, x, weight, bias, windows);
    if (!sb_call_ok(&call) || x.dtype == SB_FLOAT64 || sb_element_count(y) == 0)
        return sb_call_end(&call);
    y = sb_transpose(y, 1, 2);
    const sb_tensor layers = sb_dense_output(&call, y);
    sb_run_convolution(&call, merged(layers, 0), images_of_x(&call, &l),
                       merged(sb_dense_input(&call, weight), 1), bias, &l.options_2d);
    sb_commit_output(&call, y, layers);
    return sb_call_end(&call);
}

sb_status sb_convolution_3d_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                     sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                     const sb_windows *windows) {
    sb_call call = sb_call_begin_with_halves(context, "sb_convolution_3d_backward");
    sb_check(&call, "dy", dy, sb_working_type(x), SB_IN);
    const layer l = check_layer(&call, "dy", dy, x, weight, windows);
    const sb_convolution_gradients gradients = {.x = dx, .weight = d_weight, .bias = d_bias};
    sb_check(&call, "dx", dx, sb_working_type(x), SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_weight", d_weight, sb_working_type(x), SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_bias", d_bias, sb_working_type(x), SB_OUT | SB_OPTIONAL);
    sb_check_convolution_gradients(&call, gradients, x, weight);
    if (x.dtype == SB_FLOAT64)
        sb_run_float64_convolution_backward(&call, gradients, dy, x, weight, windows);
    if (!sb_call_ok(&call) || x.dtype == SB_FLOAT64)
        return sb_call_end(&call);
    const sb_tensor images = images_of_x(&call, &l), dense = sb_dense_output(&call, d_weight);
    const sb_tensor d_images =
        sb_is_present(dx) ? sb_scratch(&call, SB_FLOAT32, 4, images.shape) : SB_NONE;
    const sb_convolution_gradients d = {.x = d_images, .weight = merged(dense, 1), .bias = d_bias};
    sb_run_convolution_backward(&call, d, merged(sb_dense_input(&call, sb_transpose(dy, 1, 2)), 0),
                                images, merged(sb_dense_input(&call, weight), 1), &l.options_2d);
    sb_commit_output(&call, d_weight, dense);
    if (!sb_call_ok(&call) || !sb_is_present(dx))
        return sb_call_end(&call);
    const sb_tensor padded = padded_zeros(&call, &l), sums = taps_in(padded, &l);
    const sb_tensor terms = sb_reshape(d_images, sums.rank, sums.shape);
    for (int64_t tap = 0; tap < weight.shape[2]; tap++)
        sb_map(
            &call, SB_MAP(map_add),
            SB_TENSORS(sb_select(sums, 3, tap), sb_select(sums, 3, tap), sb_select(terms, 3, tap)));
    sb_run_copy(&call, dx, sb_slice(padded, 2, l.padding, x.shape[2]));
    return sb_call_end(&call);
}
