// Convolution in float64 along any number of axes, as one matrix multiplication for each tap. It
// serves to check gradients, and is not meant to be quick. docs/reference/numerics.md has the
// order.
#include "ops/compose.h"
#include "ops/conv/convolution.h"
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"

typedef struct layer {
    sb_geometry geometry;
    sb_tensor x, weight; // only the shape of x counts
    int64_t groups, axes;
} layer;

static layer layer_of(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x, sb_tensor weight,
                      const sb_windows *windows) {
    const sb_geometry g = sb_check_convolution(call, y_name, y, x, weight, windows);
    return (layer){.geometry = g,
                   .x = x,
                   .weight = weight,
                   .groups = sb_call_ok(call) ? sb_larger(windows->groups, 1) : 1,
                   .axes = x.rank - 2};
}

// Returns zeros in the shape of x with its padding.
static sb_tensor padded_zeros(sb_call *call, const layer *l) {
    sb_tensor form = l->x;
    for (int d = 0; d < l->axes; d++)
        form.shape[2 + d] += 2 * l->geometry.padding[d];
    const sb_tensor padded = sb_scratch(call, SB_FLOAT64, form.rank, form.shape);
    sb_run_fill(call, padded, 0);
    return padded;
}

static sb_tensor without_padding(const layer *l, sb_tensor padded) {
    for (int d = 0; d < l->axes; d++)
        padded = sb_slice(padded, 2 + d, l->geometry.padding[d], l->x.shape[2 + d]);
    return padded;
}

// Returns the inputs that a tap reads, as the view [channels, batch, the output's sizes].
static sb_tensor inputs_of_tap(const layer *l, sb_tensor padded, int64_t tap) {
    const sb_geometry *g = &l->geometry;
    for (int64_t d = l->axes - 1; d >= 0; tap /= g->window[d--]) {
        padded.offset += tap % g->window[d] * g->dilation[d] * padded.strides[2 + d];
        padded.shape[2 + d] = g->output.shape[2 + d];
        padded.strides[2 + d] *= g->stride[d];
    }
    return sb_transpose(padded, 0, 1);
}

// Returns [channels, batch, ...] as dense [groups, a group's channels, batch * pixels].
static sb_tensor by_group(sb_call *call, const layer *l, sb_tensor image) {
    return sb_reshape(sb_dense_input(call, image),
                      SB_SHAPE(l->groups, image.shape[0] / l->groups, sb_row_width(image)));
}

// Returns dense weights as [groups, a group's outputs, a group's inputs, taps].
static sb_tensor by_tap(const layer *l, sb_tensor dense) {
    return sb_reshape(dense, SB_SHAPE(l->groups, dense.shape[0] / l->groups, dense.shape[1],
                                      sb_plane_size(dense)));
}

static void add_product(sb_call *call, sb_tensor image, sb_tensor a, sb_tensor b) {
    SB_STEP(call, sb_add, image, image,
            sb_reshape(sb_matrix_product(call, a, b), image.rank, image.shape));
}

void sb_run_float64_convolution(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight,
                                sb_tensor bias, const sb_windows *windows) {
    const layer l = layer_of(call, "y", y, x, weight, windows);
    sb_check_shape(call, "bias", bias, 1, weight.shape);
    if (!sb_call_ok(call))
        return;
    const sb_tensor padded = padded_zeros(call, &l);
    const sb_tensor weights = by_tap(&l, sb_dense_input(call, weight));
    sb_run_copy(call, without_padding(&l, padded), x);
    sb_run_fill(call, y, 0);
    for (int64_t tap = 0; tap < sb_plane_size(weight) && sb_call_ok(call); tap++) {
        const uint64_t mark = sb_scratch_mark(call);
        add_product(call, sb_transpose(y, 0, 1), sb_select(weights, 3, tap),
                    by_group(call, &l, inputs_of_tap(&l, padded, tap)));
        sb_scratch_release(call, mark);
    }
    if (sb_is_present(bias))
        SB_STEP(call, sb_add, sb_transpose(y, 1, -1), sb_transpose(y, 1, -1), bias);
}

void sb_run_float64_convolution_backward(sb_call *call, sb_convolution_gradients d, sb_tensor dy,
                                         sb_tensor x, sb_tensor weight, const sb_windows *windows) {
    const layer l = layer_of(call, "dy", dy, x, weight, windows);
    sb_check_convolution_gradients(call, d, x, weight);
    if (!sb_call_ok(call))
        return;
    dy = by_group(call, &l, sb_transpose(dy, 0, 1));
    if (sb_is_present(d.bias))
        SB_STEP(call, sb_sum, d.bias, sb_reshape(dy, SB_SHAPE(weight.shape[0], dy.shape[2])), 1);
    const sb_tensor padded = padded_zeros(call, &l), sums = padded_zeros(call, &l);
    const sb_tensor weights = by_tap(&l, sb_dense_input(call, weight));
    const sb_tensor d_weight = sb_dense_output(call, d.weight);
    sb_run_copy(call, without_padding(&l, padded), x);
    for (int64_t tap = 0; tap < sb_plane_size(weight) && sb_call_ok(call); tap++) {
        const uint64_t mark = sb_scratch_mark(call);
        if (sb_is_present(d.weight))
            SB_STEP(call, sb_matmul, sb_select(by_tap(&l, d_weight), 3, tap), dy,
                    sb_transpose(by_group(call, &l, inputs_of_tap(&l, padded, tap)), 1, 2));
        if (sb_is_present(d.x))
            add_product(call, inputs_of_tap(&l, sums, tap),
                        sb_transpose(sb_select(weights, 3, tap), 1, 2), dy);
        sb_scratch_release(call, mark);
    }
    sb_commit_output(call, d.weight, d_weight);
    sb_run_copy(call, d.x, without_padding(&l, sums));
}
