// Convolution as matrix products whose left operand is read from a padded image through two tables
// of offsets, so that no patch is ever copied. Groups are the products' batch, and a
// one-dimensional convolution has a width of 1. A depthwise layer may have kernels of its own.
#include "ops/conv/convolution.h"
#include "ops/index/indices.h"
#include "ops/norm/batch_norm.h"
#include "schedule/conv/depthwise.h"
#include "schedule/elementwise/copy.h"
#include "schedule/matmul/matmul.h"

#include <samebits/vision.h>

enum { MAX_OPTION = 1 << 20 };

// The axes of an image in this file, and the orders in which they may lie in memory.
enum { BATCH, GROUP, CHANNEL, DOWN, ACROSS, IMAGE_RANK };
typedef int layout[IMAGE_RANK];
static const layout planar = {BATCH, GROUP, CHANNEL, DOWN, ACROSS};
static const layout channels_last = {BATCH, DOWN, ACROSS, GROUP, CHANNEL};
static const layout groups_last = {BATCH, DOWN, ACROSS, CHANNEL, GROUP};
static const layout channels_first = {GROUP, CHANNEL, BATCH, DOWN, ACROSS};

static const int64_t no_zeros[2] = {0};

typedef struct layer {
    sb_tensor x, weight, y;    // of rank 4; in the backward pass y is dy
    int64_t groups, ins, outs; // the channels of one group
    int64_t stride[2], padding[2], dilation[2];
    bool by_planes; // see sb_suits_depthwise
} layer;

sb_tensor sb_as_image(sb_tensor x) {
    return sb_is_present(x) && x.rank == 3 ? sb_insert_axis(x, 3) : x;
}

static sb_tensor image_of(sb_tensor x, const layer *l) {
    int64_t channels = x.shape[1] / l->groups;
    const int64_t *step = x.strides;
    return sb_strided(x, 0, SB_SHAPE(x.shape[0], l->groups, channels, x.shape[2], x.shape[3]),
                      SB_STRIDES(step[0], channels * step[1], step[1], step[2], step[3]));
}

// Many narrow groups, as in a depthwise layer, lie side by side: see sb_suits_lanes.
static bool has_groups_last(const layer *l) {
    return sb_suits_lanes(l->groups, sb_larger(l->ins, l->outs));
}

// Whether products take y and its gradient as planes. If not, those are copied, channels last.
static bool stays_planar(const sb_call *call, const layer *l) {
    return sb_takes_all_tables(call) && !has_groups_last(l);
}

static sb_tensor in_memory_order(sb_tensor image, const layout order) {
    sb_tensor ordered = image;
    for (int d = 0; d < IMAGE_RANK; d++) {
        ordered.shape[d] = image.shape[order[d]];
        ordered.strides[d] = image.strides[order[d]];
    }
    return ordered;
}

// A float32 image of that shape and layout: scratch, or where that may be and is one, the image.
static sb_tensor laid_out(sb_call *call, sb_tensor image, const layout order, bool may_be_itself) {
    const sb_tensor ordered = in_memory_order(image, order);
    // Reshaping also sets the strides of axes of size 1.
    const sb_tensor dense =
        may_be_itself ? sb_reshape(sb_float32_output(call, ordered), IMAGE_RANK, ordered.shape)
                      : sb_scratch(call, SB_FLOAT32, IMAGE_RANK, ordered.shape);
    sb_tensor result = dense;
    for (int d = 0; d < IMAGE_RANK; d++) {
        result.shape[order[d]] = dense.shape[d];
        result.strides[order[d]] = dense.strides[d];
    }
    return result;
}

// The image with zeros around it.
static sb_tensor padded(sb_call *call, sb_tensor image, const int64_t before[2],
                        const int64_t after[2], const layout order) {
    sb_tensor form = image;
    for (int axis = 0; axis < 2; axis++)
        form.shape[DOWN + axis] += before[axis] + after[axis];
    sb_require(call,
               !sb_shape_error(IMAGE_RANK, form.shape) &&
                   sb_element_count(sb_tensor_wrap(NULL, 0, SB_FLOAT32, IMAGE_RANK, form.shape)) <=
                       INT32_MAX,
               "padded, an image of shape %s has 2^31 elements or more", sb_shape_text(image).text);
    bool has_margin = before[0] + before[1] + after[0] + after[1] > 0;
    const sb_tensor result = laid_out(call, form, order, !has_margin);
    if (result.buffer == image.buffer || !sb_call_ok(call))
        return result;
    sb_tensor inside = result;
    // In a plane the margins at the sides are so many that one fill of it all is quicker.
    if (order == planar && has_margin)
        sb_run_fill(call, result, 0);
    for (int axis = 0; axis < 2; axis++) {
        int d = DOWN + axis;
        if (order != planar) {
            sb_run_fill(call, sb_slice(inside, d, 0, before[axis]), 0);
            sb_run_fill(call, sb_slice(inside, d, before[axis] + image.shape[d], after[axis]), 0);
        }
        inside = sb_slice(inside, d, before[axis], image.shape[d]);
    }
    sb_run_copy(call, inside, image);
    return result;
}

// The matrices [groups, pixels, taps] of a padded image. A pixel is one of [batch, count...],
// `stride` apart from `first` on; a tap is one of [a group's channels, window...], `dilation`
// apart.
typedef struct patches {
    sb_tensor image;
    int64_t first[2], count[2], stride[2], window[2], dilation[2];
} patches;

// An operand of a product that is read through tables.
typedef struct indirect {
    sb_tensor matrices;
    sb_offset_tables tables;
} indirect;

static indirect transposed(indirect x) {
    return (indirect){
        sb_transpose(x.matrices, 1, 2),
        {x.tables.columns, x.tables.rows, 3 - x.tables.closer_axis, x.tables.is_vec4_aligned}};
}

// Whether the patches are the pixels of planes that hold whole vec4s, as in most 1 x 1 layers.
static bool are_whole_planes(const patches *p) {
    const int64_t *size = p->image.shape, *step = p->image.strides;
    return p->window[0] * p->window[1] == 1 && p->first[0] == 0 && p->first[1] == 0 &&
           p->count[0] == size[DOWN] && p->count[1] == size[ACROSS] && p->stride[0] == 1 &&
           p->stride[1] == 1 && step[ACROSS] == 1 && step[DOWN] == size[ACROSS] &&
           size[DOWN] * size[ACROSS] % 4 == 0 && step[CHANNEL] % 4 == 0 && step[BATCH] % 4 == 0;
}

static sb_tensor pixel_offsets(sb_call *call, const patches *p) {
    const int64_t *step = p->image.strides;
    return sb_offsets(
        call, p->first[0] * step[DOWN] + p->first[1] * step[ACROSS],
        SB_SHAPE(p->image.shape[BATCH], p->count[0], p->count[1]),
        SB_STRIDES(step[BATCH], p->stride[0] * step[DOWN], p->stride[1] * step[ACROSS]));
}

static indirect matrices_of(sb_call *call, const patches *p) {
    const int64_t *size = p->image.shape, *step = p->image.strides;
    const sb_tensor pixels = pixel_offsets(call, p);
    const sb_tensor taps = sb_offsets(
        call, 0, SB_SHAPE(size[CHANNEL], p->window[0], p->window[1]),
        SB_STRIDES(step[CHANNEL], p->dilation[0] * step[DOWN], p->dilation[1] * step[ACROSS]));
    return (indirect){sb_strided(p->image, 0, SB_SHAPE(size[GROUP], pixels.shape[0], taps.shape[0]),
                                 SB_STRIDES(step[GROUP], 0, 0)),
                      {pixels, taps, .closer_axis = 1, .is_vec4_aligned = are_whole_planes(p)}};
}

static sb_matmul_args patch_product(sb_call *call, const patches *p) {
    const indirect a = matrices_of(call, p);
    return (sb_matmul_args){.a = a.matrices, .a_tables = a.tables, .alpha = 1};
}

// Each pixel of the image as a patch of its own.
static patches single_pixels(sb_tensor image) {
    return (patches){image, .count = {image.shape[DOWN], image.shape[ACROSS]}, .stride = {1, 1},
                     .window = {1, 1}};
}

// The patches of x, which has `before` zeros in front.
static patches patches_of(const layer *l, sb_tensor x, const int64_t before[2]) {
    return (patches){x,
                     {before[0] - l->padding[0], before[1] - l->padding[1]},
                     {l->y.shape[2], l->y.shape[3]},
                     {l->stride[0], l->stride[1]},
                     {l->weight.shape[2], l->weight.shape[3]},
                     {l->dilation[0], l->dilation[1]}};
}

static patches input_patches(sb_call *call, const layer *l) {
    if (l->by_planes)
        return patches_of(l, image_of(sb_dense_input(call, l->x), l), no_zeros);
    return patches_of(l,
                      padded(call, image_of(l->x, l), l->padding, l->padding,
                             has_groups_last(l) ? groups_last : planar),
                      l->padding);
}

static window_axis axis_of(const patches *p, int axis) {
    return (window_axis){.inputs = p->image.shape[DOWN + axis],
                         .pixels = p->count[axis],
                         .first = p->first[axis],
                         .stride = p->stride[axis],
                         .taps = p->window[axis],
                         .dilation = p->dilation[axis]};
}

static sb_depthwise as_depthwise(sb_tensor pixels, const patches *p, sb_tensor weights) {
    return (sb_depthwise){sb_select(pixels, CHANNEL, 0), sb_select(p->image, CHANNEL, 0), weights,
                          axis_of(p, 0), axis_of(p, 1)};
}

static bool suits_planes(const sb_call *call, const layer *l) {
    if (l->ins != 1 || l->outs != 1)
        return false;
    const patches p = patches_of(l, image_of(l->x, l), no_zeros);
    const sb_depthwise depthwise = as_depthwise(image_of(l->y, l), &p, l->weight);
    return sb_suits_depthwise(call, &depthwise);
}

// An image whose pixels are evenly spaced, as [groups, pixels, a group's channels].
static sb_tensor by_group(sb_tensor image) {
    const int64_t *size = image.shape, *step = image.strides;
    return sb_strided(image, 0,
                      SB_SHAPE(size[GROUP], size[BATCH] * size[DOWN] * size[ACROSS], size[CHANNEL]),
                      SB_STRIDES(step[GROUP], step[ACROSS], step[CHANNEL]));
}

// Dense weights as [groups, taps, a group's outputs].
static sb_tensor by_tap(sb_tensor weight, const layer *l) {
    return sb_transpose(sb_reshape(weight, SB_SHAPE(l->groups, l->outs,
                                                    l->ins * weight.shape[2] * weight.shape[3])),
                        1, 2);
}

// For few channels, the pixels of each row are the batch, which shares the weights.
static sb_matmul_args product_along_rows(sb_call *call, patches p, sb_tensor result,
                                         sb_tensor weights) {
    const int64_t width = p.count[1], *size = result.shape, *step = result.strides;
    p.count[1] = 1;
    sb_matmul_args product = patch_product(call, &p);
    product.a.shape[0] = width;
    product.a.strides[0] = 1;
    product.b = sb_broadcast(sb_float32_input(call, weights),
                             SB_SHAPE(width, weights.shape[1], weights.shape[2]));
    product.c = sb_strided(result, 0, SB_SHAPE(width, size[BATCH] * size[DOWN], size[CHANNEL]),
                           SB_STRIDES(1, step[DOWN], step[CHANNEL]));
    return product;
}

// The product [groups, a group's outputs, pixels], which is written straight into the planes.
static void convolve_into_planes(sb_call *call, sb_tensor image, const patches *p,
                                 sb_tensor weights, sb_tensor bias) {
    const patches result = single_pixels(laid_out(call, image, planar, true));
    const int64_t *size = result.image.shape, *step = result.image.strides;
    const indirect b = transposed(matrices_of(call, p));
    const sb_tensor pixels = pixel_offsets(call, &result);
    sb_run_gemm(
        call,
        (sb_matmul_args){
            .c = sb_strided(result.image, 0, SB_SHAPE(size[GROUP], size[CHANNEL], pixels.shape[0]),
                            SB_STRIDES(step[GROUP], step[CHANNEL], 1)),
            .a = sb_transpose(weights, 1, 2),
            .b = b.matrices,
            .bias = sb_is_present(bias) ? sb_transpose(bias, 1, 2) : SB_NONE,
            .alpha = 1,
            .b_tables = b.tables,
            .c_tables = {.columns = pixels, .is_vec4_aligned = are_whole_planes(&result)}});
    sb_commit_output(call, image, result.image);
}

// The weights are [groups, taps, a group's outputs], and the optional bias [groups, 1, those].
static void convolve(sb_call *call, const layer *l, sb_tensor image, const patches *p,
                     sb_tensor weights, sb_tensor bias) {
    if (l->by_planes) {
        sb_run_depthwise(call, as_depthwise(image, p, weights), bias);
        return;
    }
    bool along_rows =
        l->groups == 1 && p->stride[1] == 1 && sb_suits_lanes(p->count[1], weights.shape[2]);
    // A table's offsets have 32 bits.
    if (!along_rows && stays_planar(call, l) && sb_element_count(image) <= INT32_MAX) {
        convolve_into_planes(call, image, p, weights, bias);
        return;
    }
    const sb_tensor result = laid_out(call, image,
                                      along_rows           ? channels_first
                                      : has_groups_last(l) ? groups_last
                                                           : channels_last,
                                      true);
    sb_matmul_args product =
        along_rows ? product_along_rows(call, *p, result, weights) : patch_product(call, p);
    if (!along_rows) {
        product.c = by_group(result);
        product.b = has_groups_last(l)
                        ? sb_transpose(sb_float32_input(call, sb_transpose(weights, 0, 2)), 0, 2)
                        : weights;
    }
    product.bias = bias;
    sb_run_gemm(call, product);
    sb_commit_output(call, image, result);
}

static void weight_gradient(sb_call *call, const layer *l, sb_tensor d_weight) {
    uint64_t mark = sb_scratch_mark(call);
    const bool in_planes = stays_planar(call, l);
    const patches dy = single_pixels(padded(call, image_of(l->y, l), no_zeros, no_zeros,
                                            in_planes            ? planar
                                            : has_groups_last(l) ? groups_last
                                                                 : channels_last));
    sb_tensor dense = sb_dense_output(call, d_weight);
    const patches p = input_patches(call, l);
    const indirect x = matrices_of(call, &p);
    if (in_planes) {
        const indirect a = transposed(matrices_of(call, &dy));
        sb_run_gemm(call,
                    (sb_matmul_args){sb_transpose(by_tap(dense, l), 1, 2), a.matrices, x.matrices,
                                     .alpha = 1, .a_tables = a.tables, .b_tables = x.tables});
    } else {
        const indirect a = transposed(x);
        sb_run_gemm(call, (sb_matmul_args){by_tap(dense, l), a.matrices, by_group(dy.image),
                                           .alpha = 1, .a_tables = a.tables});
    }
    sb_commit_output(call, d_weight, dense);
    sb_scratch_release(call, mark);
}

static void weight_gradient_by_planes(sb_call *call, const layer *l, sb_tensor d_weight) {
    uint64_t mark = sb_scratch_mark(call);
    const patches p = input_patches(call, l);
    sb_run_depthwise_weight_gradient(call, as_depthwise(image_of(l->y, l), &p, d_weight));
    sb_scratch_release(call, mark);
}

// Along one axis, the taps that reach the inputs at `phase`, `phase + stride` and so on.
typedef struct taps {
    int64_t first, gap, count;
} taps;

static taps taps_of_phase(const layer *l, int axis, int64_t phase) {
    taps t = {0, 1, 0};
    for (int64_t k = 0; k < l->weight.shape[2 + axis]; k++) {
        if ((phase + l->padding[axis] - k * l->dilation[axis]) % l->stride[axis] != 0)
            continue;
        t.first = t.count == 0 ? k : t.first;
        t.gap = t.count == 1 ? k - t.first : t.gap;
        t.count++;
    }
    return t;
}

// The inputs of one phase are a plain convolution of dy, which has `before` zeros in front.
static void input_gradient_of_phase(sb_call *call, const layer *l, sb_tensor dx, sb_tensor dy,
                                    const int64_t before[2], const int64_t phase[2]) {
    uint64_t mark = sb_scratch_mark(call);
    patches p = {dy, .stride = {1, 1}};
    const int64_t *w = l->weight.strides;
    sb_tensor used = sb_strided(l->weight, 0, SB_SHAPE(l->groups, l->outs, 0, 0, l->ins),
                                SB_STRIDES(l->outs * w[0], w[0], w[2], w[3], w[1]));
    for (int axis = 0; axis < 2; axis++) {
        taps t = taps_of_phase(l, axis, phase[axis]);
        int64_t stride = l->stride[axis], d = 2 + axis;
        p.first[axis] =
            before[axis] + (phase[axis] + l->padding[axis] - t.first * l->dilation[axis]) / stride;
        p.dilation[axis] = -t.gap * l->dilation[axis] / stride;
        p.window[axis] = used.shape[d] = t.count;
        used.offset += t.first * used.strides[d];
        used.strides[d] *= t.gap;
        dx = sb_slice(dx, (int)d, phase[axis], dx.shape[d] - phase[axis]);
        p.count[axis] = dx.shape[d] = sb_blocks_of(dx.shape[d], stride);
        dx.strides[d] *= dx.shape[d] > 1 ? stride : 1;
    }
    sb_tensor weights =
        sb_reshape(sb_dense_input(call, used),
                   SB_SHAPE(l->groups, l->outs * p.window[0] * p.window[1], l->ins));
    convolve(call, l, image_of(dx, l), &p, weights, SB_NONE);
    sb_scratch_release(call, mark);
}

static void input_gradient(sb_call *call, const layer *l, sb_tensor dx) {
    int64_t before[2] = {0}, after[2] = {0};
    for (int axis = 0; axis < 2 && !l->by_planes; axis++) {
        int64_t reach = (l->weight.shape[2 + axis] - 1) * l->dilation[axis];
        before[axis] = sb_larger(reach - l->padding[axis], 0) / l->stride[axis];
        after[axis] = sb_larger((dx.shape[2 + axis] - 1 + l->padding[axis]) / l->stride[axis] + 1 -
                                    l->y.shape[2 + axis],
                                0);
    }
    const sb_tensor dy = l->by_planes ? image_of(sb_dense_input(call, l->y), l)
                                      : padded(call, image_of(l->y, l), before, after,
                                               has_groups_last(l) ? groups_last : planar);
    for (int64_t row = 0; row < sb_smaller(l->stride[0], dx.shape[2]); row++)
        for (int64_t column = 0; column < sb_smaller(l->stride[1], dx.shape[3]) && sb_call_ok(call);
             column++)
            input_gradient_of_phase(call, l, dx, dy, before, (int64_t[]){row, column});
}

static bool in_range(int32_t option) {
    return option >= 0 && option <= MAX_OPTION;
}

static layer check_layer(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x,
                         sb_tensor weight, const sb_convolution_options *options) {
    const sb_convolution_options o = options ? *options : (sb_convolution_options){0};
    sb_check_rank(call, "x", x, 3, 4);
    sb_check_rank(call, "weight", weight, x.rank, x.rank);
    layer l = {sb_as_image(x),         sb_as_image(weight), sb_as_image(y),
               sb_larger(o.groups, 1), .stride = {1, 1},    .dilation = {1, 1}};
    l.ins = weight.shape[1];
    l.outs = weight.shape[0] / l.groups;
    sb_require(call,
               o.groups >= 0 && l.outs * l.groups == weight.shape[0] &&
                   x.shape[1] % l.groups == 0 && x.shape[1] / l.groups == l.ins,
               "x %s and weight %s do not fit each other in %d groups", sb_shape_text(x).text,
               sb_shape_text(weight).text, o.groups ? o.groups : 1);
    sb_tensor wanted = x;
    wanted.shape[1] = weight.shape[0];
    for (int axis = 0; axis < x.rank - 2 && sb_call_ok(call); axis++) {
        sb_require(call,
                   in_range(o.stride[axis]) && in_range(o.padding[axis]) &&
                       in_range(o.dilation[axis]),
                   "the stride, padding and dilation must be from 0 to %d", MAX_OPTION);
        l.stride[axis] = sb_larger(o.stride[axis], 1);
        l.padding[axis] = o.padding[axis];
        l.dilation[axis] = sb_larger(o.dilation[axis], 1);
        wanted.shape[2 + axis] = sb_window_count(x.shape[2 + axis], weight.shape[2 + axis],
                                                 o.stride[axis], o.padding[axis], o.dilation[axis]);
        sb_require(call, wanted.shape[2 + axis] > 0,
                   "the window of weight %s does not fit into x %s", sb_shape_text(weight).text,
                   sb_shape_text(x).text);
    }
    sb_check_shape(call, y_name, y, x.rank, wanted.shape);
    sb_require(call, sb_element_count(y) <= INT32_MAX, "%s has shape %s, and 2^31 elements or more",
               y_name, sb_shape_text(y).text);
    l.by_planes = sb_call_ok(call) && suits_planes(call, &l);
    return l;
}

void sb_run_convolution(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias,
                        const sb_convolution_options *options) {
    layer l = check_layer(call, "y", y, x, weight, options);
    sb_check_shape(call, "bias", bias, 1, weight.shape);
    if (!sb_call_ok(call) || sb_element_count(y) == 0)
        return;
    const patches p = input_patches(call, &l);
    if (sb_is_present(bias))
        bias = sb_reshape(sb_dense_input(call, bias), SB_SHAPE(l.groups, 1, l.outs));
    convolve(call, &l, image_of(l.y, &l), &p, by_tap(sb_dense_input(call, l.weight), &l), bias);
}

void sb_run_convolution_backward(sb_call *call, sb_convolution_gradients d, sb_tensor dy,
                                 sb_tensor x, sb_tensor weight,
                                 const sb_convolution_options *options) {
    layer l = check_layer(call, "dy", dy, x, weight, options);
    sb_check_shape(call, "dx", d.x, x.rank, x.shape);
    sb_check_shape(call, "d_weight", d.weight, weight.rank, weight.shape);
    sb_check_shape(call, "d_bias", d.bias, 1, weight.shape);
    if (!sb_call_ok(call))
        return;
    if (sb_is_present(d.bias)) {
        sb_tensor sums = sb_float32_output(call, d.bias);
        sb_run_channel_sum(call, sums, SB_NONE, (sb_terms){sb_dense_input(call, dy)});
        sb_commit_output(call, d.bias, sums);
    }
    if (sb_element_count(d.weight) > 0)
        (l.by_planes ? weight_gradient_by_planes : weight_gradient)(call, &l,
                                                                    sb_as_image(d.weight));
    if (sb_element_count(d.x) > 0)
        input_gradient(call, &l, sb_as_image(d.x));
}

sb_status sb_convolution(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                         sb_tensor bias, const sb_convolution_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_convolution");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN);
    sb_check(&call, "weight", weight, SB_FLOAT32, SB_IN);
    sb_check(&call, "bias", bias, SB_FLOAT32, SB_OPTIONAL);
    sb_run_convolution(&call, y, x, weight, bias, options);
    return sb_call_end(&call);
}

sb_status sb_convolution_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                  sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                  const sb_convolution_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_convolution_backward");
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN);
    sb_check(&call, "weight", weight, SB_FLOAT32, SB_IN);
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_weight", d_weight, SB_FLOAT32, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_bias", d_bias, SB_FLOAT32, SB_OUT | SB_OPTIONAL);
    sb_run_convolution_backward(&call, (sb_convolution_gradients){dx, d_weight, d_bias}, dy, x,
                                weight, options);
    return sb_call_end(&call);
}
