// The reference of convolution along one or two axes. A case's sizes are the batch, a group's input
// and output channels, and how much higher and wider the input is than the smallest that fits. Its
// option picks a layer.
#include "conformance/conv/convolution.h"

enum { X, WEIGHT, BIAS, Y, DY, DX, D_WEIGHT, D_BIAS };

typedef struct layer {
    int rank;
    int32_t window[2];
    sb_convolution_options options;
    bool no_bias;
} layer;

// The options are the stride, the padding, the dilation and the groups.
static const layer layers[] = {
    {4, {3, 3}, {{1, 1}, {1, 1}, {1, 1}, 1}},        {4, {3, 2}, {{2, 3}, {1, 0}, {1, 1}, 2}},
    {4, {2, 3}, {{2, 1}, {3, 1}, {3, 2}, 1}, true},  {4, {1, 1}, {{2, 2}, {0, 0}, {1, 1}, 3}},
    {3, {3, 1}, {{1, 1}, {0, 0}, {1, 1}, 1}},        {3, {5, 1}, {{4, 1}, {2, 0}, {2, 1}, 2}},
    {4, {3, 3}, {{1, 1}, {1, 1}, {1, 1}, 19}},       {4, {3, 2}, {{2, 2}, {1, 0}, {1, 2}, 5}},
    {4, {7, 7}, {{2, 2}, {3, 3}, {1, 1}, 1}},        {4, {3, 3}, {{2, 2}, {1, 1}, {1, 1}, 17}},
    {4, {5, 2}, {{3, 2}, {6, 4}, {2, 2}, 17}, true}, {4, {1, 1}, {{1, 1}, {0, 0}, {1, 1}, 1}},
};

static convolution_2d geometry_of(const sb_problem *p) {
    const layer *l = &layers[p->spec->option];
    const sb_convolution_options *o = &l->options;
    const int64_t *size = p->spec->size;
    convolution_2d g = {.x_shape = {size[0], o->groups * size[1]},
                        .weight_shape = {o->groups * size[2], size[1], l->window[0], l->window[1]},
                        .y_shape = {size[0], o->groups * size[2]},
                        .options = *o};
    for (int d = 0; d < 2; d++) {
        int64_t smallest =
            (int64_t)o->dilation[d] * (l->window[d] - 1) + 1 - 2 * (int64_t)o->padding[d];
        g.x_shape[2 + d] = (smallest > 1 ? smallest : 1) + size[3 + d];
        g.y_shape[2 + d] = (g.x_shape[2 + d] - smallest) / o->stride[d] + 1;
    }
    return g;
}

static void describe(sb_problem *p) {
    const convolution_2d g = geometry_of(p);
    const layer *l = &layers[p->spec->option];
    sb_declare_input(p, "x", SB_VALUES_SMALL, l->rank, g.x_shape);
    sb_declare_input(p, "weight", SB_VALUES_SMALL, l->rank, g.weight_shape);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, g.weight_shape), l->no_bias);
    declare_layer_results(p, l->rank, g.y_shape);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_convolution_options *o = &layers[p->spec->option].options;
    TRY(sb_convolution(context, t[Y], t[X], t[WEIGHT], t[BIAS], o));
    return sb_convolution_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                   o);
}

// The first axis is the batch of an image, or the output channel of a weight.
typedef struct index_4d {
    int64_t first, channel, row, column;
} index_4d;

static index_4d unravel(int64_t at, const int64_t shape[4]) {
    int64_t plane = shape[2] * shape[3];
    return (index_4d){at / plane / shape[1], at / plane % shape[1], at % plane / shape[3],
                      at % shape[3]};
}

// Returns zero outside the image.
static scalar pixel(const scalar *image, const int64_t shape[4], index_4d at) {
    bool inside = at.row >= 0 && at.row < shape[2] && at.column >= 0 && at.column < shape[3];
    return inside ? image[((at.first * shape[1] + at.channel) * shape[2] + at.row) * shape[3] +
                          at.column]
                  : 0;
}

static int64_t outputs_in_group(const convolution_2d *g) {
    return g->y_shape[1] / g->options.groups;
}

static int64_t count_of(const int64_t shape[4]) {
    return shape[0] * shape[1] * shape[2] * shape[3];
}

// Returns the input that a weight multiplies for an output of its channel.
static scalar input_of(const convolution_2d *g, index_4d output, index_4d weight) {
    const sb_convolution_options *o = &g->options;
    return pixel(
        g->x, g->x_shape,
        (index_4d){output.first,
                   weight.first / outputs_in_group(g) * g->weight_shape[1] + weight.channel,
                   output.row * o->stride[0] - o->padding[0] + weight.row * o->dilation[0],
                   output.column * o->stride[1] - o->padding[1] + weight.column * o->dilation[1]});
}

// Sums over the group's output channels and the taps that a stride lets reach the input.
static scalar input_gradient(const convolution_2d *g, index_4d input, scalar *a, scalar *b) {
    const sb_convolution_options *o = &g->options;
    int64_t outs = outputs_in_group(g), count = 0;
    for (int64_t k = 0; k < outs * g->weight_shape[2] * g->weight_shape[3]; k++) {
        index_4d tap = unravel(k, (int64_t[]){outs, 1, g->weight_shape[2], g->weight_shape[3]});
        tap.first += input.channel / g->weight_shape[1] * outs;
        tap.channel = input.channel % g->weight_shape[1];
        int64_t row = input.row + o->padding[0] - tap.row * o->dilation[0],
                column = input.column + o->padding[1] - tap.column * o->dilation[1];
        if (row % o->stride[0] != 0 || column % o->stride[1] != 0)
            continue;
        a[count] =
            pixel(g->dy, g->y_shape,
                  (index_4d){input.first, tap.first, row / o->stride[0], column / o->stride[1]});
        b[count++] = pixel(g->weight, g->weight_shape, tap);
    }
    return matmul_element((line){a, 1}, (line){b, 1}, count);
}

void EXPORTED(sb_solve_convolution)(const convolution_2d *g) {
    int64_t taps = g->weight_shape[1] * g->weight_shape[2] * g->weight_shape[3],
            plane = g->y_shape[2] * g->y_shape[3], pixels = g->y_shape[0] * plane,
            capacity = pixels + count_of(g->weight_shape);
    scalar *a = working(2 * capacity, sizeof *a), *b = a + capacity;
    for (int64_t at = 0; at < count_of(g->y_shape); at++) {
        index_4d output = unravel(at, g->y_shape);
        for (int64_t k = 0; k < taps; k++)
            a[k] = input_of(g, output, unravel(output.channel * taps + k, g->weight_shape));
        scalar total =
            matmul_element((line){a, 1}, (line){g->weight + output.channel * taps, 1}, taps);
        g->y[at] = stored(g->bias ? total + g->bias[output.channel] : total);
    }
    for (int64_t at = 0; at < count_of(g->weight_shape); at++) {
        index_4d weight = unravel(at, g->weight_shape);
        for (int64_t k = 0; k < pixels; k++) {
            index_4d output =
                unravel(k, (int64_t[]){g->y_shape[0], 1, g->y_shape[2], g->y_shape[3]});
            output.channel = weight.first;
            a[k] = input_of(g, output, weight);
            b[k] = pixel(g->dy, g->y_shape, output);
        }
        g->d_weight[at] = stored(matmul_element((line){a, 1}, (line){b, 1}, pixels));
    }
    for (int64_t at = 0; at < count_of(g->x_shape); at++)
        g->dx[at] = stored(input_gradient(g, unravel(at, g->x_shape), a, b));
    for (int64_t c = 0; c < g->y_shape[1] && g->d_bias; c++)
        g->d_bias[c] =
            stored(channel_sum(g->dy, NULL, c, (int64_t[]){g->y_shape[0], g->y_shape[1], plane}));
    free(a);
}

static void reference(sb_problem *p) {
    convolution_2d g = geometry_of(p);
    scalar **operands[] = {&g.x, &g.weight, &g.bias, &g.y, &g.dy, &g.dx, &g.d_weight, &g.d_bias};
    for (int operand = X; operand <= D_BIAS; operand++)
        *operands[operand] = floats(p, operand);
    EXPORTED(sb_solve_convolution)(&g);
}

// The op's variant is the class of shapes whose tile the case uses.
static sb_status run_in_tiles(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return with_tile_of((sb_shape_class)p->spec->op->variant, run, context, t, p);
}

static const sb_case_op convolution = {"convolution", describe, run, reference};
static const sb_case_op in_medium_tiles = {"convolution_in_medium_tiles", describe, run_in_tiles,
                                           reference, SB_SHAPES_MEDIUM};
static const sb_case_op in_large_tiles = {"convolution_in_large_tiles", describe, run_in_tiles,
                                          reference, SB_SHAPES_LARGE};

static const sb_case cases[] = {
    {&convolution, {2, 2, 3, 2, 3}},
    {&convolution, {1, 2, 2, 4, 5}, 1},
    {&convolution, {1, 1, 9, 3, 2}, 2},
    {&convolution, {2, 1, 1, 2, 3}, 3},
    {&convolution, {2, 3, 2, 4}, 4},
    {&convolution, {1, 1, 2, 9}, 5},
    {&convolution, {0, 2, 2, 1, 1}},
    {&convolution, {3, 1, 1, 6}, 4, SB_SPECIAL},
    {&convolution, {3, 33, 35, 13, 10}, 0, SB_LARGE},
    {&convolution, {9, 5, 17, 20, 30}, 1, SB_LARGE},
    {&convolution, {2, 1, 2, 20000}, 5, SB_LARGE},
    {&convolution, {1, 1, 1, 2, 3}, 6},
    {&convolution, {1, 1, 1, 1, 2}, 6, SB_SPECIAL},
    {&convolution, {2, 2, 2, 3, 2}, 7, SB_LARGE},
    {&convolution, {3, 1, 1, 12, 20}, 6, SB_LARGE},
    {&convolution, {2, 1, 1, 1, 9}, 6, SB_LARGE | SB_SPECIAL},
    {&convolution, {2, 1, 1, 70, 69}, 9, SB_LARGE},
    {&convolution, {2, 1, 1, 4, 12}, 10, SB_LARGE},
    {&convolution, {1, 1, 1, 5, 20}, 9, SB_LARGE, SB_FLOAT16},
    {&convolution, {2, 3, 5, 10, 37}, 8, SB_LARGE},
    {&in_medium_tiles, {2, 8, 36, 5, 5}, 0, SB_LARGE},
    {&in_large_tiles, {2, 8, 36, 9, 7}, 0, SB_LARGE},
    {&convolution, {2, 2, 5, 2, 3}, 1, SB_LARGE, SB_BFLOAT16},
    {&in_large_tiles, {23, 8, 36, 3, 5}, 11, SB_LARGE},
    {&convolution, {2, 530, 6, 1, 2}, 11, SB_LARGE},
};

FAMILY(convolution, cases);
