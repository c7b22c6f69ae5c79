// Ops whose result is a function of each element's place. The first size is their count.
#include "conformance/doubles.h"

enum { Y, START, END, SHIFTS = START };

static void describe_linspace(sb_problem *p) {
    sb_declare_output(p, "y", 1, p->spec->size);
    sb_declare_input(p, "start", SB_VALUES_WIDE, 0, NULL);
    sb_declare_input(p, "end", SB_VALUES_WIDE, 0, NULL);
}

static sb_status run_linspace(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_linspace(context, t[Y], t[START], t[END]);
}

static void linspace_reference(sb_problem *p) {
    const int64_t n = p->spec->size[0];
    const scalar start = *floats(p, START), end = *floats(p, END);
    const scalar step = (end - start) / (scalar)(n > 1 ? n - 1 : 1);
    for (int64_t i = 0; i < n; i++)
        floats(p, Y)[i] =
            stored(2 * i < n ? fma((scalar)i, step, start) : fma((scalar)(i - n + 1), step, end));
}

// ---- Windows. The option is the shape, and those with an even number are periodic. ----

#define PI 3.14159265358979323846
#define ALPHA 0.54
#define BETA 0.46

static void describe_window(sb_problem *p) {
    sb_declare(p, "y", SB_OUTPUT, SB_FLOAT64, 1, p->spec->size);
}

static sb_status run_window(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_window(context, t[Y], (sb_window_shape)p->spec->option, p->spec->option % 2 == 0,
                     ALPHA, BETA);
}

static double height(int shape, double t) {
    switch (shape) {
    case SB_WINDOW_COSINE:
        return ALPHA + BETA * unary_of(F64_COS, PI * t);
    case SB_WINDOW_BLACKMAN:
        return 0.42 + 0.5 * unary_of(F64_COS, PI * t) + 0.08 * unary_of(F64_COS, 2 * PI * t);
    case SB_WINDOW_BARTLETT:
        return 1 - fabs(t);
    default:
        return unary_of(F64_I0, BETA * sqrt(1 - t * t)) / unary_of(F64_I0, BETA);
    }
}

static void window_reference(sb_problem *p) {
    const int64_t n = p->spec->size[0], span = n - p->spec->option % 2;
    for (int64_t i = 0; i < n; i++)
        set_value(p, Y, i,
                  n == 1 ? 1 : height(p->spec->option, (double)(2 * i - span) / (double)span));
}

// ---- The starts of fractional pooling. Sizes: windows, planes, and the elements to spare. ----

enum { WINDOW = 2 };

static int64_t last_start(const sb_problem *p) {
    return p->spec->size[0] - 1 + p->spec->size[2];
}

static void describe_starts(sb_problem *p) {
    sb_declare(p, "starts", SB_OUTPUT, SB_INT64, SB_SHAPE(p->spec->size[1], p->spec->size[0]));
    sb_declare_input(p, "shifts", SB_VALUES_SMALL, 1, p->spec->size + 1)->adjusted = any_fraction;
}

static sb_status run_starts(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_fractional_starts(context, t[Y], t[SHIFTS], last_start(p) + WINDOW, WINDOW);
}

// In float even where `scalar` is not, as it decides places.
static void starts_reference(sb_problem *p) {
    const int64_t n = p->spec->size[0];
    const float step = (float)last_start(p) / (float)(n > 1 ? n - 1 : 1);
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const float shift = (float)floats(p, SHIFTS)[at / n];
        const int64_t start = (int64_t)(((float)(at % n) + shift) * step) - (int64_t)(shift * step);
        set_integer(p, Y, at, at % n == n - 1 ? last_start(p) : start);
    }
}

static const sb_case_op linspace = {"linspace", describe_linspace, run_linspace,
                                    linspace_reference};
static const sb_case_op window = {"window", describe_window, run_window, window_reference};
static const sb_case_op starts = {"fractional_starts", describe_starts, run_starts,
                                  starts_reference};

static const sb_case cases[] = {
    {&linspace, {19}},
    {&linspace, {1}},
    {&linspace, {40}, 0, 0, SB_FLOAT16},
    {&window, {19}, SB_WINDOW_COSINE, SB_LARGE},
    {&window, {19}, SB_WINDOW_BLACKMAN, SB_LARGE},
    {&window, {19}, SB_WINDOW_BARTLETT},
    {&window, {19}, SB_WINDOW_KAISER, SB_LARGE},
    {&starts, {9, 3, 5}},
};
FAMILY(ranges, cases);
