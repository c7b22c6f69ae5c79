// The reference of sb_resize. A case's sizes are the batch, the channels, the input's height and
// width, and the output's. The option holds the filter and the flags below.
#include "conformance/doubles.h"

enum { X, Y, DY, DX };
enum { FILTER = 3, ANTIALIASED = 4, ALIGNED = 8, GIVEN_STEPS = 16 };
enum { MOST_TAPS = 32 };

static sb_resizing options_of(const sb_problem *p) {
    const int option = p->spec->option;
    const bool has_steps = option & GIVEN_STEPS;
    return (sb_resizing){.filter = (sb_filter)(option & FILTER),
                         .antialiases = option & ANTIALIASED,
                         .aligns_corners = option & ALIGNED,
                         .steps = {has_steps ? 0.7 : 0, has_steps ? 2.3 : 0}};
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, y[] = {size[0], size[1], size[4], size[5]};
    declare_both_passes(p, SB_VALUES_SMALL, 4, size, y);
    for (int k = X; k <= DX; k++)
        p->operands[k].form.dtype = (sb_dtype)p->spec->op->variant;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_resizing how = options_of(p);
    TRY(sb_resize(context, t[Y], t[X], &how));
    return sb_resize_backward(context, t[DX], t[DY], &how);
}

static double rounded(const sb_problem *p, double x) {
    return p->spec->op->variant == SB_FLOAT64 ? x : (scalar)x;
}

static double fused(const sb_problem *p, double a, double b, double c) {
    return p->spec->op->variant == SB_FLOAT64 ? fma(a, b, c) : fma((scalar)a, (scalar)b, (scalar)c);
}

static double filter_at(sb_resizing how, double d) {
    const double a = how.antialiases ? -0.5 : -0.75;
    if (how.filter == SB_FILTER_LINEAR)
        return 1 - d;
    if (how.filter == SB_FILTER_LANCZOS)
        return unary_of(F64_SINC, d) * unary_of(F64_SINC, d / 3);
    return d < 1 ? fma(fma(a + 2, d, -(a + 3)) * d, d, 1.0) : fma(fma(d - 5, d, 8.0), d, -4.0) * a;
}

typedef struct taps {
    int64_t inputs[MOST_TAPS]; // -1 for a tap that is left out
    double weights[MOST_TAPS];
} taps;

static taps taps_of(const sb_problem *p, int axis, int64_t output) {
    const sb_resizing how = options_of(p);
    const double inputs = (double)p->spec->size[2 + axis],
                 outputs = (double)p->spec->size[4 + axis];
    const double ends = how.aligns_corners, radius = how.filter + 1;
    const double step = how.steps[axis] > 0 ? how.steps[axis]
                        : outputs > ends    ? (inputs - ends) / (outputs - ends)
                                            : 0;
    const double position = how.aligns_corners && !how.antialiases
                                ? (double)output * step
                                : ((double)output + 0.5) * step - 0.5;
    const double stretch = how.antialiases && step > 1 ? step : 1;
    const double first = floor(position - stretch * radius) + 1;
    taps t;
    for (int k = 0; k < MOST_TAPS; k++) {
        const double input = (how.antialiases && first < 0 ? 0 : first) + k;
        const double d = fabs((input - position) / stretch);
        const bool counts = how.antialiases ? input < inputs && d < radius : k < 2 * radius;
        t.inputs[k] = counts ? (int64_t)fmin(fmax(input, 0.0), inputs - 1) : -1;
        t.weights[k] = counts ? filter_at(how, d) : 0;
    }
    const double total = how.antialiases ? pairwise_doubles(F64_ADD, t.weights, MOST_TAPS) : 1;
    for (int k = 0; k < MOST_TAPS; k++)
        t.weights[k] = rounded(p, t.weights[k] / total);
    return t;
}

// Returns `from` resized along one axis, and frees it. In both passes, the columns have the size of
// the output's while the rows are resized, and the rows that of the input's.
static double *resized(const sb_problem *p, double *from, int axis, bool backward) {
    const int64_t *size = p->spec->size, inputs = size[2 + axis], outputs = size[4 + axis];
    const int64_t outer = size[0] * size[1] * (axis ? size[2] : 1), inner = axis ? 1 : size[5];
    double *to = working(outer * (backward ? inputs : outputs) * inner, sizeof *to);
    taps *all = working(outputs, sizeof *all);
    for (int64_t o = 0; o < outputs; o++)
        all[o] = taps_of(p, axis, o);
    for (int64_t pair = 0; pair < MOST_TAPS * outputs; pair++) {
        const int64_t k = pair / outputs, o = pair % outputs;
        for (int64_t i = 0; i < outer * inner && all[o].inputs[k] >= 0; i++) {
            const int64_t x = line_start(i, inputs, inner) + all[o].inputs[k] * inner;
            const int64_t y = line_start(i, outputs, inner) + o * inner;
            if (backward)
                to[x] = rounded(p, to[x] + rounded(p, from[y] * all[o].weights[k]));
            else
                to[y] = fused(p, all[o].weights[k], from[x], to[y]);
        }
    }
    free(all);
    free(from);
    return to;
}

static void reference(sb_problem *p) {
    for (int backward = 0; backward < 2; backward++) {
        const int from = backward ? DY : X, to = backward ? DX : Y;
        double *values = working(p->operands[from].count, sizeof *values);
        for (int64_t i = 0; i < p->operands[from].count; i++)
            values[i] = value_at(p, from, i);
        values = resized(p, resized(p, values, !backward, backward), backward, backward);
        for (int64_t i = 0; i < p->operands[to].count; i++)
            set_value(p, to, i, values[i]);
        free(values);
    }
}

static const sb_case_op float32 = {"resize", describe, run, reference, SB_FLOAT32};
static const sb_case_op float64 = {"float64_resize", describe, run, reference, SB_FLOAT64};
static const sb_case cases[] = {
    {&float32, {1, 2, 4, 13, 6, 5}, SB_FILTER_LANCZOS | ANTIALIASED},
    {&float64, {2, 1, 3, 5, 4, 2}, SB_FILTER_LINEAR | GIVEN_STEPS, SB_SPECIAL},
    {&float64, {1, 1, 3, 4, 1, 7}, SB_FILTER_CUBIC | ALIGNED},
    {&float64, {1, 1, 2, 9, 3, 4}, SB_FILTER_CUBIC | ANTIALIASED | ALIGNED},
};
FAMILY(resizing, cases);
