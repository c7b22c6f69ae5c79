// Softmax and its relatives, of x[outer, n, inner] along n. Those are the sizes.
#include "conformance/reference.h"

enum { X, Y, DY, DX };
enum { SOFTMAX, LOG_SOFTMAX };

static void describe(sb_problem *p) {
    declare_both_passes(p, SB_VALUES_WIDE, 3, p->spec->size, p->spec->size);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    bool logarithm = p->spec->op->variant == LOG_SOFTMAX;
    TRY((logarithm ? sb_log_softmax : sb_softmax)(context, t[Y], t[X], 1));
    return (logarithm ? sb_log_softmax_backward : sb_softmax_backward)(context, t[DX], t[DY], t[Y],
                                                                       1);
}

static void reference(sb_problem *p) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t i = 0; n > 0 && i < p->spec->size[0] * inner; i++) {
        int64_t first = line_start(i, n, inner);
        scalar *y = floats(p, Y) + first, *dy = floats(p, DY) + first, *dx = floats(p, DX) + first;
        softmax_stats s = softmax_of(y, (line){floats(p, X) + first, inner}, n);
        if (p->spec->op->variant == LOG_SOFTMAX) {
            scalar total = sum_of((line){dy, inner}, n);
            for (int64_t at = 0; at < n * inner; at += inner) {
                y[at] = stored(floats(p, X)[first + at] - s.max - log_of(s.sum));
                dx[at] = stored(fma(-exp_of(y[at]), total, dy[at]));
            }
        } else {
            softmax_gradient(dx, dy, (line){y, inner}, n);
        }
    }
}

static void describe_logsumexp(sb_problem *p) {
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, p->spec->size);
    sb_declare_output(p, "y", SB_SHAPE(p->spec->size[0], 1, p->spec->size[2]));
}

static sb_status run_logsumexp(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_logsumexp(context, t[Y], t[X], 1);
}

static void logsumexp_reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    scalar *terms = working(n * inner, sizeof *terms);
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        const line x = {floats(p, X) + line_start(i, n, inner), inner};
        const softmax_stats s = n > 0 ? softmax_of(terms, x, n) : (softmax_stats){.max = -INFINITY};
        floats(p, Y)[i] = stored(isfinite(s.max) ? log_of(s.sum) + s.max : s.max);
    }
    free(terms);
}

static const sb_case_op softmax = {"softmax", describe, run, reference};
static const sb_case_op logarithm = {"log_softmax", describe, run, reference, LOG_SOFTMAX};
static const sb_case_op logsumexp = {"logsumexp", describe_logsumexp, run_logsumexp,
                                     logsumexp_reference};

static const sb_case cases[] = {
    {&softmax, {3, 1, 1}},
    {&softmax, {3, 7, 1}},
    {&softmax, {3, 8, 1}},
    {&softmax, {3, 9, 1}},
    {&softmax, {2, 77, 1}},
    {&softmax, {2, 5, 3}},
    {&softmax, {0, 5, 1}},
    {&softmax, {2, 0, 1}},
    {&softmax, {40, 3, 1}, 0, SB_SPECIAL},
    {&softmax, {4, 5, 1}, 0, SB_TIES},
    {&softmax, {1000, 77, 1}, 0, SB_LARGE},
    {&softmax, {2, 2048, 1}, 0, SB_LARGE},
    {&softmax, {2, 2049, 1}, 0, SB_LARGE},
    {&softmax, {2, 8192, 1}, 0, SB_LARGE},
    {&softmax, {3, 50257, 1}, 0, SB_LARGE},
    {&logarithm, {3, 9, 1}},
    {&logarithm, {2, 5, 3}},
    {&logarithm, {2, 0, 1}},
    {&logarithm, {40, 3, 1}, 0, SB_SPECIAL},
    {&logarithm, {3, 50257, 1}, 0, SB_LARGE},
    {&softmax, {2, 9, 19}},
    {&softmax, {19, 33, 1}, 0, SB_LARGE},
    {&softmax, {2, 600, 17}, 0, SB_LARGE},
    {&softmax, {1, 4200, 8}, 0, SB_LARGE},
    {&softmax, {1, 262144, 1}, 0, SB_LARGE},
    {&softmax, {1, 262145, 1}, 0, SB_LARGE},
    {&logarithm, {2, 77, 1}},
    {&logarithm, {1, 262145, 1}, 0, SB_LARGE},
    {&softmax, {3, 200, 1}, 0, SB_LARGE, SB_BFLOAT16, 1 << Y},
    {&logsumexp, {3, 9, 1}},
    {&logsumexp, {2, 0, 1}, 0, SB_SPECIAL},
    {&logsumexp, {40, 3, 1}, 0, SB_SPECIAL},
    {&logsumexp, {2, 9, 19}, 0, SB_LARGE, SB_BFLOAT16},
    {&logsumexp, {3, 50257, 1}, 0, SB_LARGE},
    {&logsumexp, {1, 262145, 1}, 0, SB_LARGE},
};
FAMILY(softmax, cases);
