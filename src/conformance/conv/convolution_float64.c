// The reference of convolution in float64. A case's sizes are the batch, a group's input and output
// channels, and the output's size along each axis. Its option picks a layer.
#include "conformance/doubles.h"

enum { X, WEIGHT, BIAS, DY, Y, DX, D_WEIGHT, D_BIAS };

typedef struct layer {
    int axes;
    sb_windows windows;
} layer;

static const layer layers[] = {
    {1, {.window = {3}, .stride = {2}, .padding = {1}, .dilation = {2}, .groups = 1}},
    {2, {.window = {3, 2}, .stride = {1, 3}, .padding = {1, 0}, .dilation = {1, 1}, .groups = 2}},
    {3,
     {.window = {2, 1, 3},
      .stride = {2, 1, 1},
      .padding = {0, 0, 1},
      .dilation = {1, 1, 2},
      .groups = 1}},
};

static void describe(sb_problem *p) {
    const layer *l = &layers[p->spec->option];
    const sb_windows *w = &l->windows;
    const int64_t *size = p->spec->size;
    int64_t x[5] = {size[0], w->groups * size[1]}, y[5] = {size[0], w->groups * size[2]},
            weight[5] = {y[1], size[1]};
    for (int d = 0; d < l->axes; d++) {
        y[2 + d] = size[3 + d];
        weight[2 + d] = w->window[d];
        x[2 + d] = (y[2 + d] - 1) * w->stride[d] + (weight[2 + d] - 1) * w->dilation[d] + 1 -
                   2 * (int64_t)w->padding[d];
    }
    const int rank = 2 + l->axes;
    sb_declare_typed(p, "x", SB_FLOAT64, SB_VALUES_SMALL, rank, x);
    sb_declare_typed(p, "weight", SB_FLOAT64, SB_VALUES_SMALL, rank, weight);
    sb_declare_typed(p, "bias", SB_FLOAT64, SB_VALUES_SMALL, 1, weight);
    sb_declare_typed(p, "dy", SB_FLOAT64, SB_VALUES_SMALL, rank, y);
    sb_declare(p, "y", SB_OUTPUT, SB_FLOAT64, rank, y);
    sb_declare(p, "dx", SB_OUTPUT, SB_FLOAT64, rank, x);
    sb_declare(p, "d_weight", SB_OUTPUT, SB_FLOAT64, rank, weight);
    sb_declare(p, "d_bias", SB_OUTPUT, SB_FLOAT64, 1, weight);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    sb_windows w = layers[p->spec->option].windows;
    w.size = sizeof w;
    if (layers[p->spec->option].axes == 3) {
        TRY(sb_convolution_3d(context, t[Y], t[X], t[WEIGHT], t[BIAS], &w));
        return sb_convolution_3d_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X],
                                          t[WEIGHT], &w);
    }
    const sb_convolution_options o = {.stride = {w.stride[0], w.stride[1]},
                                      .padding = {w.padding[0], w.padding[1]},
                                      .dilation = {w.dilation[0], w.dilation[1]},
                                      .groups = w.groups};
    TRY(sb_convolution(context, t[Y], t[X], t[WEIGHT], t[BIAS], &o));
    return sb_convolution_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                   &o);
}

static int64_t plane_of(const sb_problem *p, int operand) {
    int64_t size = 1;
    for (int d = 2; d < p->operands[operand].form.rank; d++)
        size *= p->operands[operand].form.shape[d];
    return size;
}

// A pixel counts through the batch and the output's plane. These two return an index into y, and
// the index into x that a tap reads, or -1 in the padding.
static int64_t output_index(const sb_problem *p, int64_t pixel, int64_t channel) {
    const int64_t plane = plane_of(p, Y);
    return (pixel / plane * p->operands[Y].form.shape[1] + channel) * plane + pixel % plane;
}
static int64_t input_index(const sb_problem *p, int64_t pixel, int64_t channel, int64_t tap) {
    const layer *l = &layers[p->spec->option];
    const sb_windows *w = &l->windows;
    const int64_t *x = p->operands[X].form.shape, *y = p->operands[Y].form.shape;
    int64_t index = 0, stride = 1;
    for (int d = l->axes - 1; d >= 0; d--) {
        const int64_t i =
            pixel % y[2 + d] * w->stride[d] - w->padding[d] + tap % w->window[d] * w->dilation[d];
        if (i < 0 || i >= x[2 + d])
            return -1;
        index += i * stride;
        stride *= x[2 + d];
        pixel /= y[2 + d];
        tap /= w->window[d];
    }
    return (pixel * x[1] + channel) * stride + index;
}

static double input_at(const sb_problem *p, int64_t pixel, int64_t channel, int64_t tap) {
    const int64_t index = input_index(p, pixel, channel, tap);
    return index < 0 ? 0 : value_at(p, X, index);
}

// The running value of one output of a matmul, whose terms come in blocks of 256.
typedef struct chain {
    double total, block;
    int64_t terms;
} chain;

static void add_term(chain *c, double a, double b) {
    if (c->terms++ % 256 == 0)
        *c = (chain){.total = c->total + c->block, .terms = c->terms};
    c->block = fma(a, b, c->block);
}

static void add_to(const sb_problem *p, int operand, int64_t i, chain c) {
    set_value(p, operand, i, value_at(p, operand, i) + (c.total + c.block));
}

static void solve_tap(sb_problem *p, int64_t tap, int64_t pixels) {
    const int64_t inputs = p->spec->size[1], outputs = p->spec->size[2], taps = plane_of(p, WEIGHT);
    const int64_t groups = layers[p->spec->option].windows.groups;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        for (int64_t o = 0; o < groups * outputs; o++) {
            chain y = {0};
            for (int64_t i = 0; i < inputs; i++)
                add_term(&y, value_at(p, WEIGHT, (o * inputs + i) * taps + tap),
                         input_at(p, pixel, o / outputs * inputs + i, tap));
            add_to(p, Y, output_index(p, pixel, o), y);
        }
        for (int64_t c = 0; c < groups * inputs && input_index(p, pixel, c, tap) >= 0; c++) {
            chain dx = {0};
            for (int64_t o = c / inputs * outputs; o < (c / inputs + 1) * outputs; o++)
                add_term(&dx, value_at(p, WEIGHT, (o * inputs + c % inputs) * taps + tap),
                         value_at(p, DY, output_index(p, pixel, o)));
            add_to(p, DX, input_index(p, pixel, c, tap), dx);
        }
    }
    for (int64_t pair = 0; pair < groups * outputs * inputs; pair++) {
        const int64_t o = pair / inputs, channel = o / outputs * inputs + pair % inputs;
        chain d_weight = {0};
        for (int64_t pixel = 0; pixel < pixels; pixel++)
            add_term(&d_weight, value_at(p, DY, output_index(p, pixel, o)),
                     input_at(p, pixel, channel, tap));
        set_value(p, D_WEIGHT, pair * taps + tap, d_weight.total + d_weight.block);
    }
}

static void reference(sb_problem *p) {
    const int64_t pixels = p->spec->size[0] * plane_of(p, Y);
    memset(p->operands[Y].data, 0, sb_array_bytes(&p->operands[Y]));
    memset(p->operands[DX].data, 0, sb_array_bytes(&p->operands[DX]));
    for (int64_t tap = 0; tap < plane_of(p, WEIGHT); tap++)
        solve_tap(p, tap, pixels);
    double *terms = working(pixels, sizeof *terms);
    for (int64_t o = 0; o < p->operands[BIAS].count; o++) {
        for (int64_t pixel = 0; pixel < pixels; pixel++) {
            const int64_t at = output_index(p, pixel, o);
            set_value(p, Y, at, value_at(p, Y, at) + value_at(p, BIAS, o));
            terms[pixel] = value_at(p, DY, at);
        }
        set_value(p, D_BIAS, o, pairwise_doubles(F64_ADD, terms, pixels));
    }
    free(terms);
}

static const sb_case_op convolution = {"float64_convolution", describe, run, reference};
static const sb_case cases[] = {
    {&convolution, {2, 3, 2, 4}, 0},
    {&convolution, {0, 1, 1, 2}, 0},
    {&convolution, {2, 2, 1, 2, 3}, 1},
    {&convolution, {1, 1, 2, 2, 2, 3}, 2, SB_SPECIAL},
    {&convolution, {3, 2, 2, 100}, 0, SB_LARGE},
};
FAMILY(convolution_float64, cases);
