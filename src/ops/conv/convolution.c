// Convolution along one or two axes, as a matmul that reads a padded image through two tables of
// offsets, so that no patch is ever copied (implicit im2col). The groups are the matmul's batch. A
// convolution along one axis has a width of 1. On a CPU, a depthwise layer has kernels of its own.
#include "ops/conv/convolution.h"
#include "ops/compose.h"
#include "ops/index/indices.h"
#include "ops/norm/batch_norm.h"
#include "schedule/conv/convolution.h"
#include "schedule/conv/depthwise.h"
#include "schedule/elementwise/copy.h"
#include "schedule/matmul/matmul.h"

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
    sb_tensor x, weight, y;          // of rank 4; in the backward pass y is dy
    int64_t groups, inputs, outputs; // the last two count the channels of one group
    sb_geometry geometry;
    bool is_depthwise; // whether it runs on the kernels of cl/conv/depthwise.cl
} layer;

// Gives [batch, channels, length] a width of 1.
static sb_tensor with_width(sb_tensor x) {
    return sb_is_present(x) && x.rank == 3 ? sb_insert_axis(x, 3) : x;
}

// Returns x as [batch, group, channel, down, across].
static sb_tensor image_of(sb_tensor x, const layer *l) {
    int64_t channels = x.shape[1] / l->groups;
    const int64_t *step = x.strides;
    return sb_strided(x, 0, SB_SHAPE(x.shape[0], l->groups, channels, x.shape[2], x.shape[3]),
                      SB_STRIDES(step[0], channels * step[1], step[1], step[2], step[3]));
}

// Undoes image_of.
static sb_tensor planes_of(sb_tensor image) {
    image.shape[CHANNEL] *= image.shape[GROUP];
    return sb_select(image, GROUP, 0);
}

// Many narrow groups, as in a depthwise layer, lie side by side: see sb_suits_lanes.
static bool has_groups_last(const layer *l) {
    return sb_suits_lanes(l->groups, sb_larger(l->inputs, l->outputs));
}

// Returns the layout in which the matmul takes a result that does not stay planar.
static const int *pixel_major(const layer *l) {
    return has_groups_last(l) ? groups_last : channels_last;
}

static sb_tensor in_memory_order(sb_tensor image, const layout order) {
    sb_tensor ordered = image;
    for (int d = 0; d < IMAGE_RANK; d++) {
        ordered.shape[d] = image.shape[order[d]];
        ordered.strides[d] = image.strides[order[d]];
    }
    return ordered;
}

// Returns whether the matmul takes y, dy or dx as planes. One that has its channels last stays so.
static bool stays_planar(const layer *l, sb_tensor image) {
    return !has_groups_last(l) &&
           (sb_is_dense(image) || !sb_is_dense(in_memory_order(image, channels_last)));
}

// Returns a dense float32 image with that shape and layout. It is the image itself, if that is
// allowed and already has the layout, and otherwise scratch.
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

// Returns the image in that layout, with zeros around it.
static sb_tensor padded(sb_call *call, sb_tensor image, const int64_t before[2],
                        const int64_t after[2], const layout order) {
    sb_tensor grown = image;
    for (int axis = 0; axis < 2; axis++)
        grown.shape[DOWN + axis] += before[axis] + after[axis];
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     !sb_shape_error(IMAGE_RANK, grown.shape) &&
                         sb_element_count(sb_tensor_wrap(NULL, 0, SB_FLOAT32, IMAGE_RANK,
                                                         grown.shape)) <= INT32_MAX,
                     "padded, an image of shape %s has 2^31 elements or more",
                     sb_shape_text(image).text);
    bool has_margin = before[0] + before[1] + after[0] + after[1] > 0;
    const sb_tensor result = laid_out(call, grown, order, !has_margin);
    if (result.buffer == image.buffer || !sb_call_ok(call))
        return result;
    if (order == planar && has_margin) {
        sb_run_pad_planes(call, planes_of(result), planes_of(image), before[0], before[1]);
        return result;
    }
    sb_tensor inside = result;
    for (int axis = 0; axis < 2; axis++) {
        int d = DOWN + axis;
        sb_run_fill(call, sb_slice(inside, d, 0, before[axis]), 0);
        sb_run_fill(call, sb_slice(inside, d, before[axis] + image.shape[d], after[axis]), 0);
        inside = sb_slice(inside, d, before[axis], image.shape[d]);
    }
    sb_run_copy(call, inside, image);
    return result;
}

// The patches of a padded image, which shape the matrices [groups, pixels, taps]. The pixels are
// [batch, count...], and lie `stride` apart from `first` on. The taps are [a group's channels,
// window...], and lie `dilation` apart.
typedef struct patches {
    sb_tensor image;
    int64_t first[2], count[2], stride[2], window[2], dilation[2];
} patches;

// An operand of a matmul that is read through tables.
typedef struct indirect {
    sb_tensor matrices;
    sb_offset_tables tables;
} indirect;

static indirect transposed(indirect x) {
    return (indirect){.matrices = sb_transpose(x.matrices, 1, 2),
                      .tables = sb_transposed_tables(x.tables)};
}

// Returns whether the patches are the pixels of planes of whole vec4s, as in most 1 x 1 layers.
static bool are_whole_planes(const patches *p) {
    const int64_t *size = p->image.shape, *step = p->image.strides;
    return p->window[0] * p->window[1] == 1 && p->first[0] == 0 && p->first[1] == 0 &&
           p->count[0] == size[DOWN] && p->count[1] == size[ACROSS] && p->stride[0] == 1 &&
           p->stride[1] == 1 && step[ACROSS] == 1 && step[DOWN] == size[ACROSS] &&
           size[DOWN] * size[ACROSS] % 4 == 0 && step[CHANNEL] % 4 == 0 && step[BATCH] % 4 == 0;
}

// Returns what sb_offsets would, and computes it only if no earlier call has.
static sb_tensor offsets_of(sb_call *call, sb_offset_pattern pattern) {
    sb_tensor table = sb_find_offsets(call, &pattern);
    if (sb_is_present(table))
        return table;
    table = sb_offsets(call, pattern.start, 3, pattern.shape, pattern.strides);
    sb_keep_offsets(call, &pattern);
    return table;
}

static sb_tensor pixel_offsets(sb_call *call, const patches *p) {
    const int64_t *step = p->image.strides;
    return offsets_of(
        call, (sb_offset_pattern){.start = p->first[0] * step[DOWN] + p->first[1] * step[ACROSS],
                                  .shape = {p->image.shape[BATCH], p->count[0], p->count[1]},
                                  .strides = {step[BATCH], p->stride[0] * step[DOWN],
                                              p->stride[1] * step[ACROSS]}});
}

static indirect matrices_of(sb_call *call, const patches *p) {
    const int64_t *size = p->image.shape, *step = p->image.strides;
    const sb_tensor pixels = pixel_offsets(call, p);
    const sb_tensor taps =
        offsets_of(call, (sb_offset_pattern){.shape = {size[CHANNEL], p->window[0], p->window[1]},
                                             .strides = {step[CHANNEL], p->dilation[0] * step[DOWN],
                                                         p->dilation[1] * step[ACROSS]}});
    return (indirect){.matrices = sb_strided(p->image, 0,
                                             SB_SHAPE(size[GROUP], pixels.shape[0], taps.shape[0]),
                                             SB_STRIDES(step[GROUP], 0, 0)),
                      .tables = {.rows = pixels,
                                 .columns = taps,
                                 .closer_axis = 1,
                                 .is_vec4_aligned = are_whole_planes(p)}};
}

static sb_matmul_args matmul_of(sb_tensor c, indirect a, indirect b) {
    return (sb_matmul_args){.c = c,
                            .a = a.matrices,
                            .b = b.matrices,
                            .alpha = 1,
                            .a_tables = a.tables,
                            .b_tables = b.tables};
}

// Returns an operand that has strides, and needs no tables.
static indirect direct(sb_tensor matrices) {
    return (indirect){.matrices = matrices};
}

// Returns each pixel of the image as a patch of its own.
static patches single_pixels(sb_tensor image) {
    return (patches){.image = image,
                     .count = {image.shape[DOWN], image.shape[ACROSS]},
                     .stride = {1, 1},
                     .window = {1, 1}};
}

// Returns the layer's patches of x, which has `before` zeros in front along each axis.
static patches patches_of(const layer *l, sb_tensor x, const int64_t before[2]) {
    const sb_geometry *g = &l->geometry;
    return (patches){.image = x,
                     .first = {before[0] - g->padding[0], before[1] - g->padding[1]},
                     .count = {l->y.shape[2], l->y.shape[3]},
                     .stride = {g->stride[0], g->stride[1]},
                     .window = {g->window[0], g->window[1]},
                     .dilation = {g->dilation[0], g->dilation[1]}};
}

static patches input_patches(sb_call *call, const layer *l) {
    if (l->is_depthwise)
        return patches_of(l, image_of(sb_dense_input(call, l->x), l), no_zeros);
    const int64_t *padding = l->geometry.padding;
    return patches_of(l,
                      padded(call, image_of(l->x, l), padding, padding,
                             has_groups_last(l) ? groups_last : planar),
                      padding);
}

static depthwise_axis axis_of(const patches *p, int axis) {
    return (depthwise_axis){.inputs = p->image.shape[DOWN + axis],
                            .pixels = p->count[axis],
                            .first = p->first[axis],
                            .stride = p->stride[axis],
                            .taps = p->window[axis],
                            .dilation = p->dilation[axis]};
}

static sb_depthwise as_depthwise(sb_tensor pixels, const patches *p, sb_tensor weights) {
    return (sb_depthwise){.pixels = sb_select(pixels, CHANNEL, 0),
                          .image = sb_select(p->image, CHANNEL, 0),
                          .weights = weights,
                          .down = axis_of(p, 0),
                          .across = axis_of(p, 1)};
}

static bool suits_depthwise(const sb_call *call, const layer *l) {
    if (l->inputs != 1 || l->outputs != 1)
        return false;
    const patches p = patches_of(l, image_of(l->x, l), no_zeros);
    const sb_depthwise depthwise = as_depthwise(image_of(l->y, l), &p, l->weight);
    return sb_suits_depthwise(call, &depthwise);
}

// Returns an image whose pixels are evenly spaced, as [groups, pixels, a group's channels].
static sb_tensor by_group(sb_tensor image) {
    const int64_t *size = image.shape, *step = image.strides;
    return sb_strided(image, 0,
                      SB_SHAPE(size[GROUP], size[BATCH] * size[DOWN] * size[ACROSS], size[CHANNEL]),
                      SB_STRIDES(step[GROUP], step[ACROSS], step[CHANNEL]));
}

// Returns dense weights as [groups, taps, a group's outputs].
static sb_tensor by_tap(sb_tensor weight, const layer *l) {
    return sb_transpose(sb_reshape(weight, SB_SHAPE(l->groups, l->outputs,
                                                    l->inputs * weight.shape[2] * weight.shape[3])),
                        1, 2);
}

// With few output channels the vector lanes run along a row: its pixels become the matmul's batch,
// which shares the weights.
static sb_matmul_args matmul_along_rows(sb_call *call, patches p, sb_tensor result,
                                        sb_tensor weights) {
    const int64_t width = p.count[1], *size = result.shape, *step = result.strides;
    p.count[1] = 1;
    indirect a = matrices_of(call, &p);
    a.matrices.shape[0] = width;
    a.matrices.strides[0] = 1;
    const sb_tensor b = sb_broadcast(sb_float32_input(call, weights),
                                     SB_SHAPE(width, weights.shape[1], weights.shape[2]));
    const sb_tensor c =
        sb_strided(result, 0, SB_SHAPE(width, size[BATCH] * size[DOWN], size[CHANNEL]),
                   SB_STRIDES(1, step[DOWN], step[CHANNEL]));
    return matmul_of(c, a, direct(b));
}

// Returns whether the image is part of float32 planes, as a phase of a strided layer's dx is, and a
// table's 32 bits reach all of it.
static bool is_part_of_planes(sb_tensor image) {
    int64_t lowest, highest;
    sb_extent(&image, &lowest, &highest);
    return image.dtype == SB_FLOAT32 && !sb_is_dense(image) && lowest == 0 &&
           highest <= INT32_MAX && image.strides[ACROSS] < image.strides[CHANNEL];
}

// Computes [groups, a group's outputs, pixels], and writes it through a table into the planes.
static void convolve_into_planes(sb_call *call, sb_tensor image, const patches *p,
                                 sb_tensor weights, sb_tensor bias) {
    const patches result =
        single_pixels(is_part_of_planes(image) ? image : laid_out(call, image, planar, true));
    const int64_t *size = result.image.shape, *step = result.image.strides;
    const indirect b = transposed(matrices_of(call, p));
    const sb_tensor pixels = pixel_offsets(call, &result);
    const sb_tensor c =
        sb_strided(result.image, 0, SB_SHAPE(size[GROUP], size[CHANNEL], pixels.shape[0]),
                   SB_STRIDES(step[GROUP], step[CHANNEL], 1));
    sb_matmul_args matmul = matmul_of(c, direct(sb_transpose(weights, 1, 2)), b);
    matmul.bias = sb_is_present(bias) ? sb_transpose(bias, 1, 2) : SB_NONE;
    matmul.c_tables =
        (sb_offset_tables){.columns = pixels, .is_vec4_aligned = are_whole_planes(&result)};
    sb_run_gemm(call, matmul);
    sb_commit_output(call, image, result.image);
}

// Writes the convolution of the patches into the image. The weights are [groups, taps, a group's
// outputs], and the optional bias is [groups, 1, a group's outputs].
static void convolve(sb_call *call, const layer *l, sb_tensor image, const patches *p,
                     sb_tensor weights, sb_tensor bias) {
    if (l->is_depthwise) {
        sb_run_depthwise(call, as_depthwise(image, p, weights), bias);
        return;
    }
    bool along_rows =
        l->groups == 1 && p->stride[1] == 1 && sb_suits_lanes(p->count[1], weights.shape[2]);
    // A table's offsets have 32 bits.
    if (!along_rows && stays_planar(l, image) && sb_element_count(image) <= INT32_MAX) {
        convolve_into_planes(call, image, p, weights, bias);
        return;
    }
    const sb_tensor result =
        laid_out(call, image, along_rows ? channels_first : pixel_major(l), true);
    if (!along_rows && has_groups_last(l))
        weights = sb_transpose(sb_float32_input(call, sb_transpose(weights, 0, 2)), 0, 2);
    sb_matmul_args matmul =
        along_rows ? matmul_along_rows(call, *p, result, weights)
                   : matmul_of(by_group(result), matrices_of(call, p), direct(weights));
    matmul.bias = bias;
    sb_run_gemm(call, matmul);
    sb_commit_output(call, image, result);
}

static void weight_gradient(sb_call *call, const layer *l, sb_tensor d_weight) {
    if (l->is_depthwise) {
        const patches p = input_patches(call, l);
        sb_run_depthwise_weight_gradient(call, as_depthwise(image_of(l->y, l), &p, d_weight));
        return;
    }
    const bool in_planes = stays_planar(l, image_of(l->y, l));
    const patches dy = single_pixels(
        padded(call, image_of(l->y, l), no_zeros, no_zeros, in_planes ? planar : pixel_major(l)));
    sb_tensor dense = sb_dense_output(call, d_weight);
    const patches p = input_patches(call, l);
    const indirect x = matrices_of(call, &p);
    const sb_tensor c = by_tap(dense, l);
    if (in_planes)
        sb_run_gemm(call, matmul_of(sb_transpose(c, 1, 2), transposed(matrices_of(call, &dy)), x));
    else
        sb_run_gemm(call, matmul_of(c, transposed(x), direct(by_group(dy.image))));
    sb_commit_output(call, d_weight, dense);
}

// Along one axis, the taps that reach the inputs at `phase`, `phase + stride` and so on.
typedef struct taps {
    int64_t first, gap, count;
} taps;

static taps taps_of_phase(const sb_geometry *g, int axis, int64_t phase) {
    taps t = {.gap = 1};
    for (int64_t k = 0; k < g->window[axis]; k++) {
        if ((phase + g->padding[axis] - k * g->dilation[axis]) % g->stride[axis] != 0)
            continue;
        t.first = t.count == 0 ? k : t.first;
        t.gap = t.count == 1 ? k - t.first : t.gap;
        t.count++;
    }
    return t;
}

static bool taps_reach_all(const sb_geometry *g, int axis, int64_t phases) {
    for (int64_t phase = 0; phase < phases; phase++)
        if (taps_of_phase(g, axis, phase).count == 0)
            return false;
    return true;
}

// The inputs whose coordinates have one remainder by the stride form a phase. Its gradient is a
// convolution of dy with a stride of 1 and a negative dilation. dy has `before` zeros in front.
static void input_gradient_of_phase(sb_call *call, const layer *l, sb_tensor dx, sb_tensor dy,
                                    const int64_t before[2], const int64_t phase[2]) {
    uint64_t mark = sb_scratch_mark(call);
    const sb_geometry *g = &l->geometry;
    patches p = {.image = dy, .stride = {1, 1}};
    const int64_t *w = l->weight.strides;
    sb_tensor used = sb_strided(l->weight, 0, SB_SHAPE(l->groups, l->outputs, 0, 0, l->inputs),
                                SB_STRIDES(l->outputs * w[0], w[0], w[2], w[3], w[1]));
    for (int axis = 0; axis < 2; axis++) {
        taps t = taps_of_phase(g, axis, phase[axis]);
        int64_t stride = g->stride[axis], d = 2 + axis;
        p.first[axis] =
            before[axis] + (phase[axis] + g->padding[axis] - t.first * g->dilation[axis]) / stride;
        p.dilation[axis] = -t.gap * g->dilation[axis] / stride;
        p.window[axis] = used.shape[d] = t.count;
        used.offset += t.first * used.strides[d];
        used.strides[d] *= t.gap;
        dx = sb_slice(dx, (int)d, phase[axis], dx.shape[d] - phase[axis]);
        p.count[axis] = dx.shape[d] = sb_blocks_of(dx.shape[d], stride);
        dx.strides[d] *= dx.shape[d] > 1 ? stride : 1;
    }
    sb_tensor weights =
        sb_reshape(sb_dense_input(call, used),
                   SB_SHAPE(l->groups, l->outputs * p.window[0] * p.window[1], l->inputs));
    convolve(call, l, image_of(dx, l), &p, weights, SB_NONE);
    sb_scratch_release(call, mark);
}

static void input_gradient(sb_call *call, const layer *l, sb_tensor dx) {
    const sb_geometry *g = &l->geometry;
    int64_t before[2] = {0}, after[2] = {0};
    for (int axis = 0; axis < 2 && !l->is_depthwise; axis++) {
        int64_t reach = (g->window[axis] - 1) * g->dilation[axis];
        before[axis] = sb_larger(reach - g->padding[axis], 0) / g->stride[axis];
        const int64_t last_read = (dx.shape[2 + axis] - 1 + g->padding[axis]) / g->stride[axis];
        after[axis] = sb_larger(last_read + 1 - l->y.shape[2 + axis], 0);
    }
    const sb_tensor dy = l->is_depthwise ? image_of(sb_dense_input(call, l->y), l)
                                         : padded(call, image_of(l->y, l), before, after,
                                                  has_groups_last(l) ? groups_last : planar);
    const int64_t rows = sb_smaller(g->stride[0], dx.shape[2]),
                  columns = sb_smaller(g->stride[1], dx.shape[3]);
    // One fill serves all the phases that no tap reaches.
    if (!taps_reach_all(g, 0, rows) || !taps_reach_all(g, 1, columns))
        sb_run_fill(call, dx, 0);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns && sb_call_ok(call); column++)
            if (taps_of_phase(g, 0, row).count * taps_of_phase(g, 1, column).count > 0)
                input_gradient_of_phase(call, l, dx, dy, before, (int64_t[]){row, column});
}

sb_geometry sb_check_convolution(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x,
                                 sb_tensor weight, const sb_windows *windows) {
    sb_check_rank(call, "weight", weight, x.rank, x.rank);
    if (!sb_check_windows(call, windows))
        return (sb_geometry){0};
    const int32_t groups = windows->groups ? windows->groups : 1;
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     groups > 0 && weight.shape[0] % groups == 0 && x.shape[1] % groups == 0 &&
                         x.shape[1] / groups == weight.shape[1],
                     "x %s and weight %s do not fit each other in %d groups", sb_shape_text(x).text,
                     sb_shape_text(weight).text, groups);
    const sb_geometry g = sb_geometry_of(x, weight, windows);
    for (int d = 0; d < x.rank - 2; d++) {
        sb_require(call,
                   sb_smaller(g.stride[d], sb_smaller(g.padding[d], g.dilation[d])) >= 0 &&
                       sb_larger(g.stride[d], sb_larger(g.padding[d], g.dilation[d])) <= MAX_OPTION,
                   "the stride, padding and dilation must be from 0 to %d", MAX_OPTION);
        sb_require_cause(call, SB_CAUSE_SHAPE, g.output.shape[2 + d] > 0,
                         "the window of weight %s does not fit into x %s",
                         sb_shape_text(weight).text, sb_shape_text(x).text);
    }
    sb_check_shape(call, y_name, y, x.rank, g.output.shape);
    return g;
}

void sb_check_convolution_gradients(sb_call *call, sb_convolution_gradients d, sb_tensor x,
                                    sb_tensor weight) {
    sb_check_shape(call, "dx", d.x, x.rank, x.shape);
    sb_check_shape(call, "d_weight", d.weight, weight.rank, weight.shape);
    sb_check_shape(call, "d_bias", d.bias, 1, weight.shape);
}

static layer check_layer(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x,
                         sb_tensor weight, const sb_convolution_options *options) {
    const sb_windows windows = sb_convolution_windows(options);
    const int64_t groups = sb_larger(windows.groups, 1);
    layer l = {.x = with_width(x),
               .weight = with_width(weight),
               .y = with_width(y),
               .groups = groups,
               .inputs = weight.shape[1],
               .outputs = weight.shape[0] / groups,
               .geometry = sb_check_convolution(call, y_name, y, x, weight, &windows)};
    sb_require_cause(call, SB_CAUSE_SHAPE, sb_element_count(y) <= INT32_MAX,
                     "%s has shape %s, and 2^31 elements or more", y_name, sb_shape_text(y).text);
    l.is_depthwise = sb_call_ok(call) && suits_depthwise(call, &l);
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
        bias = sb_reshape(sb_dense_input(call, bias), SB_SHAPE(l.groups, 1, l.outputs));
    convolve(call, &l, image_of(l.y, &l), &p, by_tap(sb_dense_input(call, l.weight), &l), bias);
}

void sb_run_convolution_backward(sb_call *call, sb_convolution_gradients d, sb_tensor dy,
                                 sb_tensor x, sb_tensor weight,
                                 const sb_convolution_options *options) {
    layer l = check_layer(call, "dy", dy, x, weight, options);
    sb_check_convolution_gradients(call, d, x, weight);
    if (!sb_call_ok(call))
        return;
    if (sb_is_present(d.bias)) {
        sb_tensor sums = sb_float32_output(call, d.bias);
        sb_run_channel_sum(call, sums, SB_NONE, (sb_terms){.x = sb_dense_input(call, dy)});
        sb_commit_output(call, d.bias, sums);
    }
    const uint64_t mark = sb_scratch_mark(call);
    if (sb_element_count(d.weight) > 0)
        weight_gradient(call, &l, with_width(d.weight));
    sb_scratch_release(call, mark);
    if (sb_element_count(d.x) > 0)
        input_gradient(call, &l, with_width(d.x));
}

sb_status sb_convolution(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                         sb_tensor bias, const sb_convolution_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_convolution");
    const sb_dtype type = sb_working_type(x);
    sb_check(&call, "y", y, type, SB_OUT);
    sb_check(&call, "x", x, type, SB_IN);
    sb_check(&call, "weight", weight, type, SB_IN);
    sb_check(&call, "bias", bias, type, SB_OPTIONAL);
    sb_check_rank(&call, "x", x, 3, 4);
    const sb_windows windows = sb_convolution_windows(options);
    if (type == SB_FLOAT64)
        sb_run_float64_convolution(&call, y, x, weight, bias, &windows);
    else
        sb_run_convolution(&call, y, x, weight, bias, options);
    return sb_call_end(&call);
}

sb_status sb_convolution_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                  sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                  const sb_convolution_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_convolution_backward");
    const sb_dtype type = sb_working_type(x);
    sb_check(&call, "dy", dy, type, SB_IN);
    sb_check(&call, "x", x, type, SB_IN);
    sb_check(&call, "weight", weight, type, SB_IN);
    sb_check(&call, "dx", dx, type, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_weight", d_weight, type, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_bias", d_bias, type, SB_OUT | SB_OPTIONAL);
    const sb_convolution_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    sb_check_rank(&call, "x", x, 3, 4);
    const sb_windows windows = sb_convolution_windows(options);
    if (type == SB_FLOAT64)
        sb_run_float64_convolution_backward(&call, d, dy, x, weight, &windows);
    else
        sb_run_convolution_backward(&call, d, dy, x, weight, options);
    return sb_call_end(&call);
}
