// Pooling and convolution along three axes. Sizes: batch, channels, how much larger than a window
// the input is along each axis, and a convolution's outputs in a group. The option picks a layer.
#include "conformance/conv/convolution.h"

enum { AVERAGE, MAXIMUM, CONVOLUTION };
enum { X, Y, DY, DX, PLACES, WEIGHT = PLACES, BIAS, D_WEIGHT, D_BIAS };
enum { AXES = 3 };

// One without a window is adaptive, and has the output's size in place of the stride.
static const struct {
    sb_windows windows;
    bool rounds_up;
} layers[] = {
    {{sizeof(sb_windows), {2, 3, 2}, {2, 2, 3}, {1, 1, 0}, {1, 1, 1}, 1}, true},
    {{sizeof(sb_windows), {3, 2, 3}, {1, 2, 2}, {1, 0, 1}, {1, 1, 1}, 1, .exclude_padding = true}},
    {{sizeof(sb_windows), {1, 2, 2}, {1, 1, 2}, {0, 1, 0}, {1, 1, 1}, 1, .divisor = 3}, true},
    {{sizeof(sb_windows), {2, 2, 3}, {2, 1, 2}, {1, 0, 1}, {2, 3, 2}, 2}},
    {{.stride = {2, 5, 3}}},
};

static const sb_windows *windows_of(const sb_problem *p) {
    return &layers[p->spec->option].windows;
}

static void describe(sb_problem *p) {
    const sb_windows *w = windows_of(p);
    const int64_t *size = p->spec->size;
    const bool convolves = p->spec->op->variant == CONVOLUTION;
    int64_t x[5] = {size[0], size[1] * (convolves ? w->groups : 1)},
            y[5] = {size[0], convolves ? size[5] * w->groups : size[1]};
    for (int d = 0; d < AXES; d++) {
        const int64_t room = size[2 + d] + 2 * (int64_t)w->padding[d], stride = w->stride[d];
        x[2 + d] = (int64_t)w->dilation[d] * (w->window[d] - 1) + 1 + size[2 + d];
        y[2 + d] = w->window[d] ? room / stride + 1 : stride;
        y[2 + d] += !convolves && layers[p->spec->option].rounds_up && room % stride &&
                    y[2 + d] * stride < x[2 + d] + w->padding[d];
    }
    sb_declare_input(p, "x", SB_VALUES_SMALL, 5, x);
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", 5, y));
    sb_declare_gradient(p, "dx", &p->operands[X]);
    if (!convolves) {
        sb_leave_out(sb_declare(p, "places", SB_OUTPUT, SB_INT64, 5, y),
                     p->spec->op->variant == AVERAGE);
        return;
    }
    sb_declare_input(p, "weight", SB_VALUES_SMALL,
                     SB_SHAPE(y[1], size[1], w->window[0], w->window[1], w->window[2]));
    sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, y + 1);
    sb_declare_gradient(p, "d_weight", &p->operands[WEIGHT]);
    sb_declare_gradient(p, "d_bias", &p->operands[BIAS]);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_windows *w = windows_of(p)->size ? windows_of(p) : NULL;
    if (p->spec->op->variant == CONVOLUTION) {
        TRY(sb_convolution_3d(context, t[Y], t[X], t[WEIGHT], t[BIAS], w));
        return sb_convolution_3d_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X],
                                          t[WEIGHT], w);
    }
    if (p->spec->op->variant == MAXIMUM) {
        TRY(sb_max_pool_3d(context, t[Y], t[PLACES], t[X], w));
        return sb_max_pool_3d_backward(context, t[DX], t[DY], t[PLACES]);
    }
    TRY(sb_average_pool_3d(context, t[Y], t[X], w));
    return sb_average_pool_3d_backward(context, t[DX], t[DY], w);
}

static const int64_t *sizes_of(const sb_problem *p, int operand) {
    return p->operands[operand].form.shape + 2;
}

static int64_t volume_of(const int64_t *sizes) {
    return sizes[0] * sizes[1] * sizes[2];
}

// Along that axis, of a place in row-major order.
static int64_t index_along(const int64_t *sizes, int axis, int64_t place) {
    return place / (axis == 0 ? sizes[1] * sizes[2] : axis == 1 ? sizes[2] : 1) % sizes[axis];
}

enum { IN_PADDING = -1, PAST_PADDING = -2 };

// The place in a channel of x that a tap of an output reads.
static int64_t input_of(const sb_problem *p, int64_t output, const int64_t *taps, int64_t tap) {
    const sb_windows *w = windows_of(p);
    const int64_t *in = sizes_of(p, X), *out = sizes_of(p, Y);
    int64_t place = 0, outside = 0;
    for (int d = 0; d < AXES; d++) {
        const int64_t o = index_along(out, d, output), k = index_along(taps, d, tap);
        const int64_t i = w->size ? o * w->stride[d] - w->padding[d] + k * w->dilation[d]
                                  : o * in[d] / out[d] + k;
        if (w->size ? i >= in[d] + w->padding[d] : i * out[d] >= (o + 1) * in[d])
            return PAST_PADDING;
        outside |= i < 0 || i >= in[d];
        place = place * in[d] + i;
    }
    return outside ? IN_PADDING : place;
}

static void reference_pooling(sb_problem *p) {
    const sb_windows *w = windows_of(p);
    const int64_t *in = sizes_of(p, X), *out = sizes_of(p, Y);
    int64_t taps[AXES];
    for (int d = 0; d < AXES; d++)
        taps[d] = w->size ? w->window[d] : in[d] / out[d] + 2;
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const int64_t first = at / volume_of(out) * volume_of(in);
        scalar *x = floats(p, X) + first, *dx = floats(p, DX) + first, total = 0;
        int64_t best = -1, count = 0;
        for (int64_t tap = 0; tap < volume_of(taps); tap++) {
            const int64_t i = input_of(p, at, taps, tap);
            count += i >= 0 || (i == IN_PADDING && !w->exclude_padding);
            total = i >= 0 ? total + x[i] : total;
            best = i >= 0 && (best < 0 || beats(x[i], x[best], false)) ? i : best;
        }
        if (p->spec->op->variant == MAXIMUM) {
            floats(p, Y)[at] = stored(x[best]);
            set_integer(p, PLACES, at, best);
            dx[best] = stored(dx[best] + floats(p, DY)[at]);
            continue;
        }
        const scalar divisor = (scalar)(w->divisor ? w->divisor : count);
        floats(p, Y)[at] = stored(total / divisor);
        for (int64_t tap = 0, i = 0; tap < volume_of(taps); tap++)
            if ((i = input_of(p, at, taps, tap)) >= 0)
                dx[i] = stored(dx[i] + floats(p, DY)[at] / divisor);
    }
}

// Copies between a volume and the images whose channels are its own at each tap in depth. Into a
// volume it adds them, one tap after another.
static void move_layers(const sb_problem *p, int operand, scalar *images, bool into_volume) {
    const sb_windows *w = windows_of(p);
    const int64_t *shape = p->operands[operand].form.shape, area = shape[3] * shape[4],
                  count = sizes_of(p, Y)[0];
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
            scalar *own = floats(p, operand) +
                          ((image / count * shape[1] + channel) * shape[2] + depth) * area +
                          i % area;
            scalar *other = images + (i / area * taps + tap) * area + i % area;
            if (into_volume)
                *own = is_input ? stored(*own + *other) : *other;
            else
                *other = *own;
        }
    }
}

static void reference_convolution(sb_problem *p) {
    const sb_windows *w = windows_of(p);
    const int64_t *x = p->operands[X].form.shape, *y = p->operands[Y].form.shape,
                  batch = x[0] * y[2];
    flat_convolution flat = {
        .x_shape = {batch, x[1] * w->window[0], x[3], x[4]},
        .y_shape = {batch, y[1], y[3], y[4]},
        .weight_shape = {y[1], p->spec->size[1] * w->window[0], w->window[1], w->window[2]},
        .options = {{w->stride[1], w->stride[2]},
                    {w->padding[1], w->padding[2]},
                    {w->dilation[1], w->dilation[2]},
                    w->groups},
        .weight = floats(p, WEIGHT),
        .bias = floats(p, BIAS),
        .d_weight = floats(p, D_WEIGHT),
        .d_bias = floats(p, D_BIAS)};
    const int64_t inputs = batch * volume_of(flat.x_shape + 1), outputs = p->operands[Y].count;
    flat.x = working(2 * (inputs + outputs), sizeof(scalar));
    flat.dx = flat.x + inputs;
    flat.y = flat.dx + inputs;
    flat.dy = flat.y + outputs;
    move_layers(p, X, flat.x, false);
    move_layers(p, DY, flat.dy, false);
    EXPORTED(sb_solve_convolution)(&flat);
    move_layers(p, Y, flat.y, true);
    move_layers(p, DX, flat.dx, true);
    free(flat.x);
}

static const sb_case_op average = {"average_pool_3d", describe, run, reference_pooling, AVERAGE};
static const sb_case_op maximum = {"max_pool_3d", describe, run, reference_pooling, MAXIMUM};
static const sb_case_op convolution = {"convolution_3d", describe, run, reference_convolution,
                                       CONVOLUTION};
static const sb_case cases[] = {
    {&average, {1, 2, 1, 1, 4}, 0},
    {&average, {2, 1, 1, 2, 3}, 1, SB_SPECIAL},
    {&average, {1, 1, 1, 2, 3}, 2},
    {&average, {1, 2, 4, 2, 6}, 4},
    {&maximum, {1, 2, 1, 1, 4}, 0, SB_TIES},
    {&maximum, {2, 1, 2, 1, 3}, 3},
    {&maximum, {1, 2, 4, 2, 6}, 4, SB_SPECIAL},
    {&convolution, {1, 2, 1, 2, 1, 3}, 1},
    {&convolution, {2, 1, 2, 1, 1, 2}, 3},
};
FAMILY(convolution_3d, cases);
