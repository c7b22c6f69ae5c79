// The reference of deformable convolution. A case's sizes are the batch, a factor of the input
// channels, a group's output channels, and the output's height and width. Its option picks a layer.
#include "conformance/conv/convolution.h"

enum { X, WEIGHT, BIAS, Y, DY, DX, D_WEIGHT, D_BIAS, OFFSETS, D_OFFSETS, MASK, D_MASK };
enum { NO_SLOPE = -1 };

typedef struct layer {
    int32_t window[2];
    sb_convolution_options options;
    int64_t offset_groups;
    bool has_mask; // and a bias
} layer;

// The options are the stride, the padding, the dilation and the groups.
static const layer layers[] = {
    {{3, 3}, {{1, 1}, {1, 1}, {1, 1}, 1}, 1, true},
    {{3, 2}, {{2, 1}, {1, 0}, {1, 2}, 2}, 3, true},
    {{1, 2}, {{1, 2}, {0, 0}, {1, 1}, 3}, 1, false},
};

// Doubles the offsets, so that they reach past the neighbouring pixel.
static uint64_t doubled(const sb_array *offsets, uint64_t bits, uint32_t choice) {
    (void)offsets;
    return choice % 2 && (bits >> 23 & 255) < 250 ? bits + (1 << 23) : bits;
}

static void describe(sb_problem *p) {
    const layer *l = &layers[p->spec->option];
    const sb_convolution_options *o = &l->options;
    const int64_t *size = p->spec->size, points = l->offset_groups * l->window[0] * l->window[1];
    const int64_t inputs = size[1] * l->offset_groups, outputs = size[2] * o->groups;
    int64_t x[4] = {size[0], inputs * o->groups};
    for (int d = 0; d < 2; d++)
        x[2 + d] = (size[3 + d] - 1) * o->stride[d] + (int64_t)o->dilation[d] * (l->window[d] - 1) +
                   1 - 2 * (int64_t)o->padding[d];
    sb_declare_input(p, "x", SB_VALUES_SMALL, 4, x);
    sb_declare_input(p, "weight", SB_VALUES_SMALL,
                     SB_SHAPE(outputs, inputs, l->window[0], l->window[1]));
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, SB_SHAPE(outputs)), !l->has_mask);
    declare_layer_results(p, SB_SHAPE(size[0], outputs, size[3], size[4]));
    sb_declare_input(p, "offsets", SB_VALUES_SMALL, SB_SHAPE(size[0], 2 * points, size[3], size[4]))
        ->adjusted = doubled;
    sb_declare_gradient(p, "d_offsets", &p->operands[OFFSETS]);
    sb_leave_out(
        sb_declare_input(p, "mask", SB_VALUES_SMALL, SB_SHAPE(size[0], points, size[3], size[4])),
        !l->has_mask);
    sb_declare_gradient(p, "d_mask", &p->operands[MASK]);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_convolution_options *o = &layers[p->spec->option].options;
    const sb_deformable_gradients d = {.x = t[DX],
                                       .weight = t[D_WEIGHT],
                                       .bias = t[D_BIAS],
                                       .offsets = t[D_OFFSETS],
                                       .mask = t[D_MASK]};
    TRY(sb_deformable_convolution(context, t[Y], t[X], t[WEIGHT], t[BIAS], t[OFFSETS], t[MASK], o));
    return sb_deformable_convolution_backward(context, &d, t[DY], t[X], t[WEIGHT], t[OFFSETS],
                                              t[MASK], o);
}

// The samples are [batch, channels, window, pixels], and the points [batch, offset groups, window,
// pixels], like the mask.
typedef struct sizes {
    int64_t channels;       // of an offset group
    int64_t pixels, points; // of an offset group in one image
    int64_t plane;          // of x
} sizes;

static sizes sizes_of(const sb_problem *p) {
    const layer *l = &layers[p->spec->option];
    const int64_t *x = p->operands[X].form.shape, pixels = p->spec->size[3] * p->spec->size[4];
    return (sizes){.channels = x[1] / l->offset_groups,
                   .pixels = pixels,
                   .points = pixels * l->window[0] * l->window[1],
                   .plane = x[2] * x[3]};
}

static int64_t point_of(sizes n, int64_t sample) {
    return sample / n.points / n.channels * n.points + sample % n.points;
}

static int64_t offset_index(sizes n, int64_t point, int axis) {
    return (point / n.pixels * 2 + axis) * n.pixels + point % n.pixels;
}

// Returns the weight of one of the four pixels around a point, without the mask, or its derivative
// along `slope_axis`. Sets the pixel's index, which is -1 outside the image.
static scalar weight_of(const sb_problem *p, int64_t point, int corner, int slope_axis,
                        int64_t *index) {
    const layer *l = &layers[p->spec->option];
    const sizes n = sizes_of(p);
    const int64_t tap = point % n.points / n.pixels, pixel = point % n.pixels;
    const int64_t taps[] = {tap / l->window[1], tap % l->window[1]};
    const int64_t outputs[] = {pixel / p->spec->size[4], pixel % p->spec->size[4]};
    scalar weight = 1;
    *index = 0;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t size = p->operands[X].form.shape[2 + axis], is_far = corner >> (1 - axis) & 1;
        const scalar position =
            (scalar)(outputs[axis] * l->options.stride[axis] - l->options.padding[axis] +
                     taps[axis] * l->options.dilation[axis]) +
            floats(p, OFFSETS)[offset_index(n, point, axis)];
        if (isnan(position)) {
            *index = 0;
            return position;
        }
        const scalar t = position - floor(position), at = floor(position) + (scalar)is_far;
        weight *= axis == slope_axis ? (scalar)(2 * is_far - 1) : is_far ? t : 1 - t;
        *index = *index < 0 || at < 0 || at >= (scalar)size ? -1 : *index * size + (int64_t)at;
    }
    return weight;
}

static scalar sample_of(const sb_problem *p, int64_t sample, scalar mask, int slope_axis) {
    const sizes n = sizes_of(p);
    scalar total = 0;
    for (int corner = 0; corner < 4; corner++) {
        int64_t index = 0;
        const scalar weight = weight_of(p, point_of(n, sample), corner, slope_axis, &index) * mask;
        if (index >= 0)
            total = fma(weight, floats(p, X)[sample / n.points * n.plane + index], total);
    }
    return total;
}

static scalar point_gradient(const sb_problem *p, const scalar *d_samples, int64_t point,
                             scalar mask, int slope_axis) {
    const sizes n = sizes_of(p);
    const int64_t first = line_start(point, n.channels, n.points);
    scalar *samples = working(n.channels, sizeof *samples);
    for (int64_t c = 0; c < n.channels; c++)
        samples[c] = sample_of(p, first + c * n.points, mask, slope_axis);
    const scalar sum =
        pairwise((line){samples, 1}, (line){d_samples + first, n.points}, 0, n.channels);
    free(samples);
    return stored(sum);
}

static void reference(sb_problem *p) {
    const sizes n = sizes_of(p);
    const int64_t *y = p->operands[Y].form.shape, *w = p->operands[WEIGHT].form.shape;
    const int64_t count = p->operands[X].count / n.plane * n.points, taps = w[1] * w[2] * w[3];
    const int32_t groups = layers[p->spec->option].options.groups;
    scalar *samples = working(2 * count, sizeof *samples), *d_samples = samples + count;
    for (int64_t i = 0; i < count; i++)
        samples[i] = sample_of(p, i, float_or(p, MASK, point_of(n, i), 1), NO_SLOPE);
    const convolution_2d pointwise = {
        .x_shape = {y[0], groups * taps, y[2], y[3]},
        .weight_shape = {w[0], taps, 1, 1},
        .y_shape = {y[0], y[1], y[2], y[3]},
        .options = {.stride = {1, 1}, .dilation = {1, 1}, .groups = groups},
        .x = samples,
        .weight = floats(p, WEIGHT),
        .bias = floats(p, BIAS),
        .y = floats(p, Y),
        .dy = floats(p, DY),
        .dx = d_samples,
        .d_weight = floats(p, D_WEIGHT),
        .d_bias = floats(p, D_BIAS)};
    EXPORTED(sb_solve_convolution)(&pointwise);

    memset(floats(p, DX), 0, (size_t)p->operands[DX].count * sizeof(scalar));
    for (int corner = 0; corner < 4; corner++) {
        for (int64_t i = 0, index = 0; i < count; i++) {
            const scalar weight = weight_of(p, point_of(n, i), corner, NO_SLOPE, &index) *
                                  float_or(p, MASK, point_of(n, i), 1);
            scalar *dx = floats(p, DX) + i / n.points * n.plane;
            if (index >= 0)
                dx[index] = stored(dx[index] + d_samples[i] * weight);
        }
    }
    for (int64_t point = 0; point < p->operands[OFFSETS].count / 2; point++) {
        for (int axis = 0; axis < 2; axis++)
            floats(p, D_OFFSETS)[offset_index(n, point, axis)] =
                point_gradient(p, d_samples, point, float_or(p, MASK, point, 1), axis);
        if (floats(p, D_MASK))
            floats(p, D_MASK)[point] = point_gradient(p, d_samples, point, 1, NO_SLOPE);
    }
    free(samples);
}

static const sb_case_op deformable = {"deformable_convolution", describe, run, reference};
static const sb_case cases[] = {
    {&deformable, {2, 3, 2, 3, 4}, 0},
    {&deformable, {1, 2, 2, 3, 2}, 0, SB_TIES},
    {&deformable, {2, 1, 2, 2, 3}, 1},
    {&deformable, {1, 1, 1, 2, 3}, 2},
    {&deformable, {1, 1, 1, 3, 5}, 2, SB_SPECIAL},
    {&deformable, {0, 1, 1, 2, 2}, 0},
};
FAMILY(convolution_deformable, cases);
