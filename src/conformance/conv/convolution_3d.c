// The reference of convolution along three axes. A case's sizes are the batch, a group's input
// channels, how much larger than a window the input is along each axis, and a group's output
// channels. Its option picks a layer.
#include "conformance/conv/convolution.h"

enum { X, Y, DY, DX, WEIGHT, BIAS, D_WEIGHT, D_BIAS };

// An option is part of its case's name, so these keep their numbers.
static const sb_windows layers[] = {
    [1] = {sizeof(sb_windows), .window = {3, 2, 3}, .stride = {1, 2, 2}, .padding = {1, 0, 1},
           .dilation = {1, 1, 1}, .groups = 1},
    [3] = {sizeof(sb_windows), .window = {2, 2, 3}, .stride = {2, 1, 2}, .padding = {1, 0, 1},
           .dilation = {2, 3, 2}, .groups = 2},
};

static void describe(sb_problem *p) {
    const sb_windows *w = &layers[p->spec->option];
    const int64_t *size = p->spec->size;
    int64_t x[5] = {size[0], size[1] * w->groups}, y[5] = {size[0], size[5] * w->groups};
    for (int d = 0; d < 3; d++) {
        x[2 + d] = (int64_t)w->dilation[d] * (w->window[d] - 1) + 1 + size[2 + d];
        y[2 + d] = (size[2 + d] + 2 * (int64_t)w->padding[d]) / w->stride[d] + 1;
    }
    declare_both_passes(p, SB_VALUES_SMALL, 5, x, y);
    sb_declare_input(p, "weight", SB_VALUES_SMALL,
                     SB_SHAPE(y[1], size[1], w->window[0], w->window[1], w->window[2]));
    sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, y + 1);
    sb_declare_gradient(p, "d_weight", &p->operands[WEIGHT]);
    sb_declare_gradient(p, "d_bias", &p->operands[BIAS]);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_windows *w = &layers[p->spec->option];
    TRY(sb_convolution_3d(context, t[Y], t[X], t[WEIGHT], t[BIAS], w));
    return sb_convolution_3d_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X],
                                      t[WEIGHT], w);
}

// Copies x or dy into the 2-D convolution's images, or its results back into y or dx. The channels
// of an image are those of x at each tap in depth, so dx adds up its taps, one after another.
static void move_layers(const sb_problem *p, int operand, scalar *images) {
    const sb_windows *w = &layers[p->spec->option];
    const int64_t *shape = p->operands[operand].form.shape, area = shape[3] * shape[4],
                  count = p->operands[Y].form.shape[2];
    const bool is_input = operand == X || operand == DX;
    const int64_t taps = is_input ? w->window[0] : 1;
    for (int64_t tap = 0; tap < taps; tap++) {
        for (int64_t i = 0; i < shape[0] * count * shape[1] * area; i++) {
            const int64_t channel = i / area % shape[1], image = i / area / shape[1];
            const int64_t depth =
                is_input ? image % count * w->stride[0] - w->padding[0] + tap * w->dilation[0]
                         : image % count;
            if (depth < 0 || depth >= shape[2])
                continue;
            scalar *in_volume = floats(p, operand) +
                                ((image / count * shape[1] + channel) * shape[2] + depth) * area +
                                i % area;
            scalar *in_images = images + (i / area * taps + tap) * area + i % area;
            if (operand == Y || operand == DX)
                *in_volume = is_input ? stored(*in_volume + *in_images) : *in_images;
            else
                *in_images = *in_volume;
        }
    }
}

static void reference(sb_problem *p) {
    const sb_windows *w = &layers[p->spec->option];
    const int64_t *x = p->operands[X].form.shape, *y = p->operands[Y].form.shape,
                  batch = x[0] * y[2];
    convolution_2d layer = {
        .x_shape = {batch, x[1] * w->window[0], x[3], x[4]},
        .y_shape = {batch, y[1], y[3], y[4]},
        .weight_shape = {y[1], p->spec->size[1] * w->window[0], w->window[1], w->window[2]},
        .options = {.stride = {w->stride[1], w->stride[2]},
                    .padding = {w->padding[1], w->padding[2]},
                    .dilation = {w->dilation[1], w->dilation[2]},
                    .groups = w->groups},
        .weight = floats(p, WEIGHT),
        .bias = floats(p, BIAS),
        .d_weight = floats(p, D_WEIGHT),
        .d_bias = floats(p, D_BIAS)};
    const int64_t inputs = batch * layer.x_shape[1] * x[3] * x[4], outputs = p->operands[Y].count;
    layer.x = working(2 * (inputs + outputs), sizeof(scalar));
    layer.dx = layer.x + inputs;
    layer.y = layer.dx + inputs;
    layer.dy = layer.y + outputs;
    move_layers(p, X, layer.x);
    move_layers(p, DY, layer.dy);
    EXPORTED(sb_solve_convolution)(&layer);
    move_layers(p, Y, layer.y);
    move_layers(p, DX, layer.dx);
    free(layer.x);
}

static const sb_case_op convolution = {"convolution_3d", describe, run, reference};
static const sb_case cases[] = {
    {&convolution, {1, 2, 1, 2, 1, 3}, 1},
    {&convolution, {2, 1, 2, 1, 1, 2}, 3},
};
FAMILY(convolution_3d, cases);
