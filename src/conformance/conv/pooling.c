// The reference of pooling. A case's sizes are the batch, the channels, and how much larger than a
// window the input is along each axis. Its option picks a layer.
#include "conformance/doubles.h"

enum { MAXIMUM = 1, THREE_AXES = 2, FLOAT64 = 4 }; // the flags of an op's variant
enum { X, Y, DY, DX, INDICES };
enum { IN_PADDING = -1, PAST_PADDING = -2 };

// A layer without a window is adaptive, and has the output's size in place of the stride.
typedef struct layer {
    sb_windows windows;
    int axes;
    bool rounds_up;
} layer;

static const layer layers_2d[] = {
    {{.window = {2, 2}, .stride = {2, 2}}, 2},
    {{.window = {3, 2}, .stride = {2, 1}, .padding = {1, 1}}, 2},
    {{.window = {3, 3}, .stride = {1, 4}, .padding = {1, 1}, .exclude_padding = true}, 2},
    {{.window = {4}, .stride = {3}, .padding = {2}}, 1},
    {{.stride = {3, 5}}, 2},
    {{.stride = {1}}, 1},
    {{.window = {3, 2}, .stride = {3, 3}, .padding = {1, 0}, .exclude_padding = true}, 2},
    {{.window = {3}, .stride = {3}, .padding = {1}}, 1},
};
static const layer layers_3d[] = {
    {{.window = {2, 3, 2}, .stride = {2, 2, 3}, .padding = {1, 1, 0}}, 3, .rounds_up = true},
    {{.window = {3, 2, 3}, .stride = {1, 2, 2}, .padding = {1, 0, 1}, .exclude_padding = true}, 3},
    {{.window = {1, 2, 2}, .stride = {1, 1, 2}, .padding = {0, 1, 0}, .divisor = 3},
     3,
     .rounds_up = true},
    {{.window = {2, 2, 3}, .stride = {2, 1, 2}, .padding = {1, 0, 1}, .dilation = {2, 3, 2}}, 3},
    {{.stride = {2, 5, 3}}, 3},
};

static const layer *layer_of(const sb_problem *p) {
    return (p->spec->op->variant & THREE_AXES ? layers_3d : layers_2d) + p->spec->option;
}

static int64_t dilation_of(const sb_windows *w, int axis) {
    return w->dilation[axis] ? w->dilation[axis] : 1;
}

static void describe(sb_problem *p) {
    const layer *l = layer_of(p);
    const sb_windows *w = &l->windows;
    const int64_t *size = p->spec->size;
    int64_t x[5] = {size[0], size[1]}, y[5] = {size[0], size[1]};
    for (int d = 0; d < l->axes; d++) {
        const int64_t slack = size[2 + d] + 2 * (int64_t)w->padding[d], stride = w->stride[d];
        x[2 + d] = (w->window[d] ? dilation_of(w, d) * (w->window[d] - 1) : 0) + 1 + size[2 + d];
        y[2 + d] = w->window[d] ? slack / stride + 1 : stride;
        y[2 + d] += l->rounds_up && slack % stride && y[2 + d] * stride < x[2 + d] + w->padding[d];
    }
    declare_both_passes(p, SB_VALUES_SMALL, 2 + l->axes, x, y);
    sb_leave_out(
        sb_declare(p, "places", SB_OUTPUT, l->axes == 3 ? SB_INT64 : SB_INT32, 2 + l->axes, y),
        !(p->spec->op->variant & MAXIMUM));
    for (int k = X; k <= DX && (p->spec->op->variant & FLOAT64); k++) {
        p->operands[k].form.dtype = SB_FLOAT64;
        p->operands[k].gradient_of = NULL;
    }
}

static sb_status run_2d(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_windows *w = &layer_of(p)->windows;
    const sb_pool_options options = {.window = {w->window[0], w->window[1]},
                                     .stride = {w->stride[0], w->stride[1]},
                                     .padding = {w->padding[0], w->padding[1]},
                                     .exclude_padding = w->exclude_padding};
    const sb_pool_options *o = w->window[0] ? &options : NULL;
    if (p->spec->op->variant & MAXIMUM) {
        TRY(sb_max_pool(context, t[Y], t[INDICES], t[X], o));
        return sb_max_pool_backward(context, t[DX], t[DY], t[INDICES], o);
    }
    TRY(sb_average_pool(context, t[Y], t[X], o));
    return sb_average_pool_backward(context, t[DX], t[DY], o);
}

static sb_status run_3d(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    sb_windows windows = layer_of(p)->windows;
    windows.size = sizeof windows;
    const sb_windows *w = windows.window[0] ? &windows : NULL;
    if (p->spec->op->variant & MAXIMUM) {
        TRY(sb_max_pool_3d(context, t[Y], t[INDICES], t[X], w));
        return sb_max_pool_3d_backward(context, t[DX], t[DY], t[INDICES]);
    }
    TRY(sb_average_pool_3d(context, t[Y], t[X], w));
    return sb_average_pool_3d_backward(context, t[DX], t[DY], w);
}

// Returns the product of the sizes from that axis on.
static int64_t count_from(const layer *l, const int64_t *sizes, int axis) {
    return axis < l->axes ? sizes[axis] * count_from(l, sizes, axis + 1) : 1;
}

// Returns the index, in one channel of x, that a tap of an output reads. Both of those count in
// row-major order, and `taps` is the shape of a window.
static int64_t input_of(const sb_problem *p, const layer *l, int64_t output, const int64_t *taps,
                        int64_t tap) {
    const sb_windows *w = &l->windows;
    const int64_t *in = p->operands[X].form.shape + 2, *out = p->operands[Y].form.shape + 2;
    int64_t index = 0;
    bool is_outside = false;
    for (int d = 0; d < l->axes; d++) {
        const int64_t o = output / count_from(l, out, d + 1) % out[d],
                      k = tap / count_from(l, taps, d + 1) % taps[d];
        const int64_t i = w->window[d] ? o * w->stride[d] - w->padding[d] + k * dilation_of(w, d)
                                       : o * in[d] / out[d] + k;
        if (w->window[d] ? i >= in[d] + w->padding[d] : i * out[d] >= (o + 1) * in[d])
            return PAST_PADDING;
        is_outside |= i < 0 || i >= in[d];
        index = index * in[d] + i;
    }
    return is_outside ? IN_PADDING : index;
}

// A sum or a quotient of two float32 values is the same when it is first rounded to a double.
static double rounded(const sb_problem *p, double x) {
    return p->spec->op->variant & FLOAT64 ? x : (scalar)x;
}

static void reference(sb_problem *p) {
    const layer *l = layer_of(p);
    const sb_windows *w = &l->windows;
    const int64_t *in = p->operands[X].form.shape + 2, *out = p->operands[Y].form.shape + 2;
    int64_t taps[3] = {1, 1, 1};
    for (int d = 0; d < l->axes; d++)
        taps[d] = w->window[d] ? w->window[d] : in[d] / out[d] + 2;
    // The two released orders differ here. Along two axes each row of a window has a sum of its
    // own, and along three, as in float64, the whole window has one.
    const int64_t tap_count = count_from(l, taps, 0),
                  taps_per_sum =
                      l->axes == 3 || (p->spec->op->variant & FLOAT64) ? tap_count : taps[1];
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const int64_t first = at / count_from(l, out, 0) * count_from(l, in, 0);
        const double dy = value_at(p, DY, at);
        double total = 0, sum = 0;
        int64_t best = -1, count = 0;
        for (int64_t tap = 0; tap < tap_count; tap++) {
            const int64_t i = input_of(p, l, at, taps, tap);
            count += i >= 0 || (i == IN_PADDING && !w->exclude_padding);
            best = i >= 0 && (best < 0 ||
                              beats(value_at(p, X, first + i), value_at(p, X, first + best), false))
                       ? i
                       : best;
            sum = i >= 0 ? rounded(p, sum + value_at(p, X, first + i)) : sum;
            if ((tap + 1) % taps_per_sum == 0) {
                total = rounded(p, total + sum);
                sum = 0;
            }
        }
        if (p->spec->op->variant & MAXIMUM) {
            set_value(p, Y, at, value_at(p, X, first + best));
            set_integer(p, INDICES, at, best);
            set_value(p, DX, first + best, value_at(p, DX, first + best) + dy);
            continue;
        }
        const double divisor = rounded(p, (double)(w->divisor ? w->divisor : count));
        set_value(p, Y, at, total / divisor);
        for (int64_t tap = 0; tap < tap_count; tap++) {
            const int64_t i = input_of(p, l, at, taps, tap);
            if (i >= 0)
                set_value(p, DX, first + i, value_at(p, DX, first + i) + rounded(p, dy / divisor));
        }
    }
}

static const sb_case_op average = {"average_pool", describe, run_2d, reference};
static const sb_case_op maximum = {"max_pool", describe, run_2d, reference, MAXIMUM};
static const sb_case_op average_3d = {"average_pool_3d", describe, run_3d, reference, THREE_AXES};
static const sb_case_op maximum_3d = {"max_pool_3d", describe, run_3d, reference,
                                      THREE_AXES | MAXIMUM};
static const sb_case_op average_64 = {"float64_average_pool", describe, run_2d, reference, FLOAT64};
static const sb_case_op maximum_64 = {"float64_max_pool", describe, run_2d, reference,
                                      FLOAT64 | MAXIMUM};
static const sb_case_op average_3d_64 = {"float64_average_pool_3d", describe, run_3d, reference,
                                         FLOAT64 | THREE_AXES};
static const sb_case_op maximum_3d_64 = {"float64_max_pool_3d", describe, run_3d, reference,
                                         FLOAT64 | THREE_AXES | MAXIMUM};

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
    // These windows are disjoint, and some of them leave inputs out.
    {&maximum, {1, 2, 2, 4}, 0, SB_SPECIAL},
    {&maximum, {1, 2, 2, 4}, 0, SB_TIES},
    {&maximum, {1, 2, 4, 5}, 6},
    {&maximum, {2, 1, 5}, 7},
    {&maximum, {9, 16, 26, 26}, 0, SB_LARGE},
    {&average, {1, 2, 4, 5}, 6},
    {&average, {2, 1, 6}, 7},
    {&average_3d, {1, 2, 1, 1, 4}, 0},
    {&average_3d, {2, 1, 1, 2, 3}, 1, SB_SPECIAL},
    {&average_3d, {1, 1, 1, 2, 3}, 2},
    {&average_3d, {1, 2, 4, 2, 6}, 4},
    {&maximum_3d, {1, 2, 1, 1, 4}, 0, SB_TIES},
    {&maximum_3d, {2, 1, 2, 1, 3}, 3},
    {&maximum_3d, {1, 2, 4, 2, 6}, 4, SB_SPECIAL},
    {&average_64, {1, 2, 2, 6}, 2},
    {&average_64, {1, 2, 6, 2}, 4, SB_SPECIAL},
    {&average_64, {2, 1, 7}, 3},
    {&maximum_64, {1, 2, 3, 3}, 1, SB_SPECIAL},
    {&maximum_64, {1, 1, 6, 2}, 4, SB_TIES},
    {&average_3d_64, {1, 2, 1, 1, 4}, 0},
    {&average_3d_64, {1, 1, 1, 2, 3}, 2},
    {&maximum_3d_64, {2, 1, 2, 1, 3}, 3},
};
FAMILY(pooling, cases);
