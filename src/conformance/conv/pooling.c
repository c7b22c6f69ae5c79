// Sizes: batch, channels, and how much higher and wider the input is than the window. The option
// picks a layer. A layer without a window is adaptive, and has the output's size in place of the
// stride.
#include "conformance/reference.h"

enum { AVERAGE, MAXIMUM };
enum { X, Y, DY, DX, PLACES };

static const struct {
    int rank;
    sb_pool_options options;
} layers[] = {
    {4, {{2, 2}, {2, 2}}},
    {4, {{3, 2}, {2, 1}, {1, 1}}},
    {4, {{3, 3}, {1, 4}, {1, 1}, true}},
    {3, {{4, 1}, {3, 1}, {2, 0}}},
    {4, {.stride = {3, 5}}},
    {3, {.stride = {1, 1}}},
    {4, {{3, 2}, {3, 3}, {1, 0}, true}},
    {3, {{3, 1}, {3, 1}, {1, 0}}},
};

static void describe(sb_problem *p) {
    const sb_pool_options *o = &layers[p->spec->option].options;
    const int64_t *size = p->spec->size;
    int64_t x[4] = {size[0], size[1]}, y[4] = {size[0], size[1]};
    for (int d = 0; d < 2; d++) {
        x[2 + d] = (o->window[d] ? o->window[d] : 1) + size[2 + d];
        y[2 + d] = o->window[d] ? (size[2 + d] + 2 * (int64_t)o->padding[d]) / o->stride[d] + 1
                                : o->stride[d];
    }
    int rank = layers[p->spec->option].rank;
    sb_declare_input(p, "x", SB_VALUES_SMALL, rank, x);
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", rank, y));
    sb_declare_gradient(p, "dx", &p->operands[X]);
    sb_leave_out(sb_declare(p, "places", SB_OUTPUT, SB_INT32, rank, y),
                 p->spec->op->variant == AVERAGE);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_pool_options *o = &layers[p->spec->option].options;
    o = o->window[0] ? o : NULL;
    if (p->spec->op->variant == MAXIMUM) {
        TRY(sb_max_pool(context, t[Y], t[PLACES], t[X], o));
        return sb_max_pool_backward(context, t[DX], t[DY], t[PLACES], o);
    }
    TRY(sb_average_pool(context, t[Y], t[X], o));
    return sb_average_pool_backward(context, t[DX], t[DY], o);
}

typedef struct extent {
    int64_t first, end, counted;
} extent;

static int64_t size_along(const sb_problem *p, int operand, int axis) {
    const sb_tensor *form = &p->operands[operand].form;
    return 2 + axis < form->rank ? form->shape[2 + axis] : 1;
}

static extent window_of(const sb_problem *p, int axis, int64_t output) {
    const sb_pool_options *o = &layers[p->spec->option].options;
    int64_t in = size_along(p, X, axis), out = size_along(p, Y, axis);
    extent e = {output * in / out, ((output + 1) * in + out - 1) / out};
    if (o->window[axis]) {
        int64_t first = output * o->stride[axis] - o->padding[axis];
        e = (extent){first > 0 ? first : 0,
                     first + o->window[axis] < in ? first + o->window[axis] : in};
    }
    e.counted = o->window[axis] && !o->exclude_padding ? o->window[axis] : e.end - e.first;
    return e;
}

static void reference(sb_problem *p) {
    int64_t width = size_along(p, X, 1), plane = size_along(p, X, 0) * width,
            across = size_along(p, Y, 1), down = size_along(p, Y, 0);
    bool maximum = p->spec->op->variant == MAXIMUM;
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        extent rows = window_of(p, 0, at / across % down), columns = window_of(p, 1, at % across);
        scalar *x = floats(p, X) + at / across / down * plane,
               *dx = floats(p, DX) + at / across / down * plane;
        scalar total = 0, count = (scalar)(rows.counted * columns.counted), dy = floats(p, DY)[at];
        int64_t best = rows.first * width + columns.first;
        for (int64_t r = rows.first; r < rows.end; r++) {
            scalar sum = 0;
            for (int64_t k = r * width + columns.first; k < r * width + columns.end; k++) {
                sum = sum + x[k];
                best = beats(x[k], x[best], false) ? k : best;
                dx[k] = maximum ? dx[k] : stored(dx[k] + dy / count);
            }
            total = total + sum;
        }
        floats(p, Y)[at] = stored(maximum ? x[best] : total / count);
        if (maximum) {
            ints(p, PLACES)[at] = (int32_t)best;
            dx[best] = stored(dx[best] + dy);
        }
    }
}

static const sb_case_op average = {"average_pool", describe, run, reference, AVERAGE};
static const sb_case_op maximum = {"max_pool", describe, run, reference, MAXIMUM};

static const sb_case cases[] = {
    {&maximum, {2, 2, 3, 4}},
    {&maximum, {1, 2, 3, 3}, 1},
    {&maximum, {2, 1, 7}, 3},
    {&maximum, {1, 1, 6, 2}, 4},
    {&maximum, {0, 2, 3, 4}},
    {&maximum, {1, 2, 3, 3}, 1, SB_SPECIAL},
    {&maximum, {1, 2, 3, 3}, 1, SB_TIES},
    {&maximum, {9, 16, 26, 26}, 1, SB_LARGE},
    {&average, {1, 2, 3, 3}, 1},
    {&average, {1, 2, 2, 6}, 2},
    {&average, {2, 1, 7}, 3},
    {&average, {1, 2, 6, 2}, 4},
    {&average, {2, 2, 10}, 5},
    {&average, {1, 2, 3, 3}, 0, SB_SPECIAL},
    {&average, {9, 16, 60, 50}, 4, SB_LARGE},
    // Windows that lie apart: with and without inputs that none of them holds.
    {&maximum, {1, 2, 2, 4}, 0, SB_SPECIAL},
    {&maximum, {1, 2, 2, 4}, 0, SB_TIES},
    {&maximum, {1, 2, 4, 5}, 6},
    {&maximum, {2, 1, 5}, 7},
    {&maximum, {9, 16, 26, 26}, 0, SB_LARGE},
    {&average, {1, 2, 4, 5}, 6},
    {&average, {2, 1, 6}, 7},
};

FAMILY(pooling, cases);
