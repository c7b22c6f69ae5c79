// Along axis 1. Sizes: outer, n, inner. The option picks a norm's p.
#include "conformance/reference.h"

enum { LOGSUMEXP, P_NORM, LIMIT_NORMS };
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
    if (p->spec->op->variant == LOGSUMEXP)
        return sb_logsumexp(context, t[Y], t[X], 1);
    return p->spec->op->variant == P_NORM ? sb_p_norm(context, t[Y], t[X], 1, order)
                                          : sb_limit_norms(context, t[Y], t[X], 1, order, LIMIT);
}

static scalar logsumexp_of(line x, int64_t n) {
    if (n == 0)
        return -INFINITY;
    scalar *terms = working(n * x.stride, sizeof *terms);
    const softmax_stats s = softmax_of(terms, x, n);
    free(terms);
    return isfinite(s.max) ? log_of(s.sum) + s.max : s.max;
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2], variant = p->spec->op->variant;
    for (int64_t i = 0; i < p->spec->size[0] * inner; i++) {
        const int64_t first = i / inner * n * inner + i % inner;
        const line x = {floats(p, X) + first, inner};
        const scalar y =
            variant == LOGSUMEXP ? logsumexp_of(x, n) : p_norm_of(x, n, orders[p->spec->option]);
        const scalar limit = LIMIT, factor = y > limit ? limit / (y + (scalar)1e-7) : 1;
        if (variant != LIMIT_NORMS)
            floats(p, Y)[i] = stored(y);
        for (int64_t at = 0; variant == LIMIT_NORMS && at < n * inner; at += inner)
            floats(p, Y)[first + at] = stored(x.first[at] * factor);
    }
}

// ---- Moments. Sizes: rows, n. With the option there is no weight. ----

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
        const scalar inverse = 1 / sqrt(pairwise(of_z, of_z, 0, n) / (scalar)n + (scalar)EPSILON);
        floats(p, MEAN)[row] = stored(mean);
        floats(p, INVERSE)[row] = stored(inverse);
        for (int64_t j = 0; j < n; j++) {
            z[j] *= inverse;
            dz[j] = floats(p, WEIGHT) ? dy[j] * floats(p, WEIGHT)[j] : dy[j];
            floats(p, TERMS)[row * n + j] = stored(dy[j] * z[j]);
        }
        const scalar level = sum_of(of_dz, n) / (scalar)n;
        const scalar along = pairwise(of_dz, of_z, 0, n) / (scalar)n;
        for (int64_t j = 0; j < n; j++)
            floats(p, DX)[row * n + j] = stored((dz[j] - level - z[j] * along) * inverse);
    }
    free(z);
}

// ---- Histograms. Sizes: elements, bins. ----

enum { BINS = 1, COUNTS, EDGES, DENSITY };
#define LOW (-2.0F)
#define HIGH 3.3F

static void describe_histogram(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 1, size);
    sb_declare(p, "bins", SB_OUTPUT, SB_INT64, 1, size);
    sb_declare_input(p, "counts", SB_VALUES_POSITIVE, 1, size + 1);
    sb_declare_input(p, "edges", SB_VALUES_WIDE, SB_SHAPE(size[1] + 1));
    sb_declare_output(p, "density", 1, size + 1);
}

static sb_status run_histogram(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    TRY(sb_histogram_bins(context, t[BINS], t[X], LOW, HIGH, p->spec->size[1]));
    return sb_histogram_density(context, t[DENSITY], t[COUNTS], t[EDGES]);
}

// A place is a float even where `scalar` is not, as it decides the bin.
static void histogram_reference(sb_problem *p) {
    const int64_t bins = p->spec->size[1];
    for (int64_t i = 0; i < p->spec->size[0]; i++) {
        const float x = (float)floats(p, X)[i], place = (x - LOW) * (float)bins / (HIGH - LOW);
        const bool is_inside = x >= LOW && x <= HIGH;
        set_integer(p, BINS, i, is_inside ? (int64_t)fmin(place, (float)(bins - 1)) : bins);
    }
    const scalar *counts = floats(p, COUNTS), *edges = floats(p, EDGES);
    for (int64_t i = 0; i < bins; i++)
        floats(p, DENSITY)[i] =
            stored(counts[i] / sum_of((line){counts, 1}, bins) / (edges[i + 1] - edges[i]));
}

static const sb_case_op logsumexp = {"logsumexp", describe, run, reference, LOGSUMEXP};
static const sb_case_op p_norm = {"p_norm", describe, run, reference, P_NORM};
static const sb_case_op limit_norms = {"limit_norms", describe, run, reference, LIMIT_NORMS};
static const sb_case_op moments = {"moments", describe_moments, run_moments, moments_reference};
static const sb_case_op histogram = {"histogram", describe_histogram, run_histogram,
                                     histogram_reference};

static const sb_case cases[] = {
    {&logsumexp, {3, 9, 1}},
    {&logsumexp, {2, 0, 1}, 0, SB_SPECIAL},
    {&logsumexp, {40, 3, 1}, 0, SB_SPECIAL},
    {&logsumexp, {2, 9, 19}, 0, SB_LARGE, SB_BFLOAT16},
    {&logsumexp, {3, 50257, 1}, 0, SB_LARGE},
    {&logsumexp, {1, 262145, 1}, 0, SB_LARGE},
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
    {&histogram, {67, 7}},
    {&histogram, {67, 3}, 0, SB_SPECIAL},
};
FAMILY(statistics, cases);
