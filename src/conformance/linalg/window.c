// The reference and the cases of sb_window. The size is the number of elements. The option is the
// window's shape, and the shapes with an even number are periodic.
#include "conformance/doubles.h"

enum { Y };

#define PI 3.14159265358979323846
#define ALPHA 0.54
#define BETA 0.46

static void describe(sb_problem *p) {
    sb_declare(p, "y", SB_OUTPUT, SB_FLOAT64, 1, p->spec->size);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_window(context, t[Y], (sb_window_shape)p->spec->option, p->spec->option % 2 == 0,
                     ALPHA, BETA);
}

// Returns the window at t, which runs from -1 to 1.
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

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[0], span = n - p->spec->option % 2;
    for (int64_t i = 0; i < n; i++)
        set_value(p, Y, i,
                  n == 1 ? 1 : height(p->spec->option, (double)(2 * i - span) / (double)span));
}

static const sb_case_op window = {"window", describe, run, reference};

static const sb_case cases[] = {
    {&window, {19}, SB_WINDOW_COSINE, SB_LARGE},
    {&window, {19}, SB_WINDOW_BLACKMAN, SB_LARGE},
    {&window, {19}, SB_WINDOW_BARTLETT},
    {&window, {19}, SB_WINDOW_KAISER, SB_LARGE},
};
FAMILY(window, cases);
