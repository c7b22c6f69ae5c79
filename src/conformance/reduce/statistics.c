// p-norms of x[outer, n, inner] along n. Those are the sizes, and the option picks p.
#include "conformance/reference.h"

enum { P_NORM, LIMIT_NORMS };
enum { X, Y };
static const double orders[] = {3, 2, 1, 0, 0.5, -1.5, HUGE_VAL, -HUGE_VAL};
#define LIMIT 9.5
#define EPSILON 1e-3

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, n = p->spec->op->variant == LIMIT_NORMS ? size[1] : 1;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, size);
    sb_declare_output(p, "y", SB_SHAPE(size[0], n, size[2]));
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const double order = orders[p->spec->option];
    return p->spec->op->variant == P_NORM ? sb_p_norm(context, t[Y], t[X], 1, order)
                                          : sb_limit_norms(context, t[Y], t[X], 1, order, LIMIT);
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2], variant = p->spec->op->variant;
    for (int64_t i = 0; i < p->spec->size[0] * inner; i++) {
        const int64_t first = line_start(i, n, inner);
        const line x = {floats(p, X) + first, inner};
        const scalar y = p_norm_of(x, n, orders[p->spec->option]);
        const scalar limit = LIMIT, factor = y > limit ? limit / (y + (scalar)1e-7) : 1;
        if (variant != LIMIT_NORMS)
            floats(p, Y)[i] = stored(y);
        for (int64_t at = 0; variant == LIMIT_NORMS && at < n * inner; at += inner)
            floats(p, Y)[first + at] = stored(x.first[at] * factor);
    }
}

// ---- Moments of x[rows, n]. Those are the sizes. With the option there is no weight. ----

enum { MEAN = 1, INVERSE, WEIGHT, DY, DX, TERMS };

static void describe_moments(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 2, size);
    sb_declare_output(p, "mean", SB_SHAPE(size[0], 1));
    sb_declare_output(p, "inverse_deviation", SB_SHAPE(size[0], 1));
    sb_leave_out(sb_declare_input(p, "weight", SB_VALUES_SMALL, 1, size + 1), p->spec->option);
    sb_declare_input(p, "dy", SB_VALUES_SMALL, 2, size);
    sb_declare_output(p, "dx", 2, size);
    sb_declare_output(p, "weight_terms", 2, size);
}

static sb_status run_moments(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_moments(context, t[MEAN], t[INVERSE], t[X], 1, EPSILON));
    return sb_normalized_backward(context, t[DX], t[TERMS], t[DY], t[X], t[WEIGHT], t[MEAN],
                                  t[INVERSE]);
}

static void moments_reference(sb_problem *p) {
    const int64_t n = p->spec->size[1];
    scalar *z = working(2 * n, sizeof *z), *dz = z + n;
    const line of_z = {z, 1}, of_dz = {dz, 1};
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        const scalar *x = floats(p, X) + row * n, *dy = floats(p, DY) + row * n;
        const scalar mean = sum_of((line){x, 1}, n) / (scalar)n;
        for (int64_t j = 0; j < n; j++)
            z[j] = x[j] - mean;
        const scalar rstd = 1 / sqrt(pairwise(of_z, of_z, 0, n) / (scalar)n + (scalar)EPSILON);
        floats(p, MEAN)[row] = stored(mean);
        floats(p, INVERSE)[row] = stored(rstd);
        for (int64_t j = 0; j < n; j++) {
            z[j] *= rstd;
            dz[j] = floats(p, WEIGHT) ? dy[j] * floats(p, WEIGHT)[j] : dy[j];
            floats(p, TERMS)[row * n + j] = stored(dy[j] * z[j]);
        }
        const scalar mean_dz = sum_of(of_dz, n) / (scalar)n;
        const scalar mean_dz_z = pairwise(of_dz, of_z, 0, n) / (scalar)n;
        for (int64_t j = 0; j < n; j++)
            floats(p, DX)[row * n + j] = stored((dz[j] - mean_dz - z[j] * mean_dz_z) * rstd);
    }
    free(z);
}

static const sb_case_op p_norm = {"p_norm", describe, run, reference, P_NORM};
static const sb_case_op limit_norms = {"limit_norms", describe, run, reference, LIMIT_NORMS};
static const sb_case_op moments = {"moments", describe_moments, run_moments, moments_reference};

static const sb_case cases[] = {
    {&p_norm, {3, 9, 1}},
    {&p_norm, {3, 9, 1}, 1},
    {&p_norm, {3, 9, 1}, 2},
    {&p_norm, {3, 9, 1}, 3, SB_TIES},
    {&p_norm, {2, 5, 3}, 4},
    {&p_norm, {9, 3, 1}, 5, SB_SPECIAL},
    {&p_norm, {9, 3, 1}, 6, SB_SPECIAL},
    {&p_norm, {3, 9, 1}, 7},
    {&limit_norms, {9, 3, 1}},
    {&limit_norms, {2, 5, 3}, 1, SB_SPECIAL},
    {&moments, {3, 9}},
    {&moments, {9, 3}, 1, SB_SPECIAL},
};
FAMILY(statistics, cases);
