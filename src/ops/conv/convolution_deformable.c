// Deformable convolution, as a 1 x 1 convolution of columns[batch, channels * window, height,
// width]. The columns hold the bilinear samples of x, one for each tap of each output pixel.
#include "ops/conv/convolution.h"
#include "ops/conv/resampling.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/reduce/reduce.h"

enum { CORNERS = 4, NO_SLOPE = -1 };

// A group of channels that shares its offsets counts as an image of its own. The points of an image
// are [window, output pixels].
typedef struct layer {
    sb_tensor x;             // [images, channels, pixels]
    sb_tensor offsets;       // [images, window, 2, output pixels]
    sb_tensor mask;          // [images, window, output pixels], or a 1 of rank 0
    sb_tensor rows, columns; // [window, output pixels]: what a plain convolution would read
    sb_tensor weight;        // [out, a group's channels * window, 1, 1]
    int64_t height, width;   // of x
    sb_tensor output;        // only its shape counts
    sb_convolution_options pointwise;
} layer;

// Returns the row (axis 0) or the column (axis 1) of each point, without its offset.
static sb_tensor plain_positions(sb_call *call, const sb_geometry *g, int axis) {
    const int64_t *size = g->output.shape + 2;
    const sb_tensor table =
        sb_offsets(call, -g->padding[axis], SB_SHAPE(g->window[axis], size[axis]),
                   SB_STRIDES(g->dilation[axis], g->stride[axis]));
    int64_t strides[4] = {0};
    strides[axis] = size[axis];
    strides[2 + axis] = 1;
    const sb_tensor all =
        sb_strided(table, 0, SB_SHAPE(g->window[0], g->window[1], size[0], size[1]), strides);
    return sb_reshape(sb_dense_input(call, all),
                      SB_SHAPE(g->window[0] * g->window[1], size[0] * size[1]));
}

// Checks the inputs and the shape of y, which may be dy. Returns the inputs as dense float32.
static layer prepare(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x, sb_tensor weight,
                     sb_tensor offsets, sb_tensor mask, const sb_convolution_options *options) {
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check(call, "weight", weight, SB_FLOAT32, SB_IN);
    sb_check(call, "offsets", offsets, SB_FLOAT32, SB_IN);
    sb_check_rank(call, "x", x, 4, 4);
    sb_check_rank(call, "offsets", offsets, 4, 4);
    const sb_windows windows = sb_convolution_windows(options);
    const sb_geometry g = sb_check_convolution(call, y_name, y, x, weight, &windows);
    if (!sb_call_ok(call))
        return (layer){0};
    sb_check_sampled_axes(call, "x", x);
    const int64_t window = g.window[0] * g.window[1], pixels = sb_plane_size(y);
    const int64_t groups = offsets.shape[1] / (2 * window), images = x.shape[0] * groups;
    sb_require_cause(call, SB_CAUSE_SHAPE, groups > 0 && x.shape[1] % groups == 0,
                     "offsets %s must have 2 channels for each tap of weight %s, times a number of "
                     "groups that divides the channels of x %s",
                     sb_shape_text(offsets).text, sb_shape_text(weight).text,
                     sb_shape_text(x).text);
    sb_check_shape(call, "offsets", offsets,
                   SB_SHAPE(x.shape[0], 2 * groups * window, y.shape[2], y.shape[3]));
    sb_check_floats(call, "mask", mask, SB_OPTIONAL,
                    SB_SHAPE(x.shape[0], groups * window, y.shape[2], y.shape[3]));
    if (!sb_call_ok(call))
        return (layer){0};
    return (layer){
        .x = sb_reshape(sb_float32_input(call, x),
                        SB_SHAPE(images, x.shape[1] / groups, sb_plane_size(x))),
        .offsets = sb_reshape(sb_float32_input(call, offsets), SB_SHAPE(images, window, 2, pixels)),
        .mask = sb_is_present(mask)
                    ? sb_reshape(sb_float32_input(call, mask), SB_SHAPE(images, window, pixels))
                    : sb_constant(call, sb_float_bits(1)),
        .rows = plain_positions(call, &g, 0),
        .columns = plain_positions(call, &g, 1),
        .weight = sb_reshape(sb_dense_input(call, weight),
                             SB_SHAPE(weight.shape[0], weight.shape[1] * window, 1, 1)),
        .height = x.shape[2],
        .width = x.shape[3],
        .output = y,
        .pointwise = {.groups = windows.groups}};
}

// Returns the four taps of each point, times the mask. With a slope axis, their weights are the
// derivatives by the offset along that axis.
static sb_taps taps_of(sb_call *call, const layer *l, sb_tensor mask, int slope_axis) {
    const int64_t images = l->x.shape[0], window = l->rows.shape[0], pixels = l->rows.shape[1];
    const sb_taps t = sb_new_taps(call, images, CORNERS, window * pixels);
    const int64_t shape[] = {images, CORNERS, window, pixels};
    const sb_tensor offsets = sb_insert_axis(l->offsets, 1);
    sb_map(call,
           SB_MAP_WITH(map_deformed_tap, .height = (int32_t)l->height, .width = (int32_t)l->width,
                       .slope_axis = slope_axis),
           SB_TENSORS(sb_reshape(t.indices, 4, shape), sb_reshape(t.weights, 4, shape), l->rows,
                      l->columns, sb_select(offsets, 3, 0), sb_select(offsets, 3, 1),
                      mask.rank > 0 ? sb_insert_axis(mask, 1) : mask,
                      sb_reshape(sb_iota(call, CORNERS), SB_SHAPE(CORNERS, 1, 1))));
    return t;
}

// Views dense samples[images, channels, points] as the input of the 1 x 1 convolution.
static sb_tensor as_columns(const layer *l, sb_tensor samples) {
    const int64_t *size = l->output.shape;
    const int64_t channels = l->weight.shape[1] * sb_larger(l->pointwise.groups, 1);
    return sb_reshape(samples, SB_SHAPE(size[0], channels, size[2], size[3]));
}

sb_status sb_deformable_convolution(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                                    sb_tensor bias, sb_tensor offsets, sb_tensor mask,
                                    const sb_convolution_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_deformable_convolution");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "bias", bias, SB_FLOAT32, SB_OPTIONAL);
    const layer l = prepare(&call, "y", y, x, weight, offsets, mask, options);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor samples = sb_blend(&call, l.x, taps_of(&call, &l, l.mask, NO_SLOPE));
    sb_run_convolution(&call, y, as_columns(&l, samples), l.weight, bias, &l.pointwise);
    return sb_call_end(&call);
}

// Writes the gradient of each point's mask or offset into [images, window, output pixels]: the sum
// over the channels of d_samples times the samples that those taps give.
static void point_gradient(sb_call *call, const layer *l, sb_tensor gradient, sb_tensor d_samples,
                           sb_tensor mask, int slope_axis) {
    const uint64_t mark = sb_scratch_mark(call);
    const sb_tensor sums = sb_dense_output(call, gradient);
    sb_run_sum(call, sums, sb_blend(call, l->x, taps_of(call, l, mask, slope_axis)), d_samples,
               (sb_reduction){d_samples.shape[0], d_samples.shape[1], d_samples.shape[2]});
    sb_commit_output(call, gradient, sums);
    sb_scratch_release(call, mark);
}

sb_status sb_deformable_convolution_backward(sb_context *context,
                                             const sb_deformable_gradients *gradients, sb_tensor dy,
                                             sb_tensor x, sb_tensor weight, sb_tensor offsets,
                                             sb_tensor mask,
                                             const sb_convolution_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_deformable_convolution_backward");
    sb_require(&call, gradients, "the gradients are NULL");
    const sb_deformable_gradients d = gradients ? *gradients : (sb_deformable_gradients){0};
    const int optional = SB_OUT | SB_OPTIONAL;
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    const layer l = prepare(&call, "dy", dy, x, weight, offsets, mask, options);
    sb_check_floats(&call, "dx", d.x, optional, x.rank, x.shape);
    sb_check_floats(&call, "d_weight", d.weight, optional, weight.rank, weight.shape);
    sb_check_floats(&call, "d_bias", d.bias, optional, 1, weight.shape);
    sb_check_floats(&call, "d_offsets", d.offsets, optional, offsets.rank, offsets.shape);
    sb_require(&call, sb_is_present(mask) || !sb_is_present(d.mask), "d_mask needs a mask");
    sb_check_floats(&call, "d_mask", d.mask, optional, mask.rank, mask.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);

    const sb_taps taps = taps_of(&call, &l, l.mask, NO_SLOPE);
    const sb_tensor d_samples =
        sb_scratch(&call, SB_FLOAT32, SB_SHAPE(l.x.shape[0], l.x.shape[1], taps.indices.shape[2]));
    const uint64_t mark = sb_scratch_mark(&call);
    const sb_tensor d_weight = sb_dense_output(&call, d.weight);
    const sb_convolution_gradients pointwise = {
        .x = as_columns(&l, d_samples),
        .weight = sb_is_present(d.weight) ? sb_reshape(d_weight, 4, l.weight.shape) : SB_NONE,
        .bias = d.bias};
    sb_run_convolution_backward(&call, pointwise, dy, as_columns(&l, sb_blend(&call, l.x, taps)),
                                l.weight, &l.pointwise);
    sb_commit_output(&call, d.weight, d_weight);
    sb_scratch_release(&call, mark);

    if (sb_element_count(d.x) > 0)
        sb_run_copy(
            &call, d.x,
            sb_reshape(sb_blend_backward(&call, d_samples, taps, l.x.shape[2]), 4, x.shape));
    sb_scratch_release(&call, mark);
    if (sb_element_count(d.offsets) > 0) {
        const sb_tensor dense = sb_float32_output(&call, d.offsets);
        for (int axis = 0; axis < 2; axis++)
            point_gradient(&call, &l, sb_select(sb_reshape(dense, 4, l.offsets.shape), 2, axis),
                           d_samples, l.mask, axis);
        sb_commit_output(&call, d.offsets, dense);
    }
    if (sb_element_count(d.mask) > 0) {
        const sb_tensor dense = sb_float32_output(&call, d.mask);
        point_gradient(&call, &l, sb_reshape(dense, 3, l.mask.shape), d_samples,
                       sb_constant(&call, sb_float_bits(1)), NO_SLOPE);
        sb_commit_output(&call, d.mask, dense);
    }
    return sb_call_end(&call);
}
