#include "conformance/reference.h"

// Sizes of a normalisation: two leading dimensions, and n.
enum { X, WEIGHT, BIAS, Y, DY, DX, D_WEIGHT, D_BIAS };
enum { NO_WEIGHT = 1, NO_BIAS = 2 };
enum { LAYER, RMS, GROUPS };
#define EPSILON 1e-5F

static void describe(sb_problem *p) {
    const bool in_groups = p->spec->op->variant == GROUPS;
    const int64_t *given = p->spec->size;
    const int64_t size[] = {given[0], in_groups ? given[1] * given[3] : given[1], given[2]};
    const int64_t *weights = size + (in_groups ? 1 : 2);
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, size);
    sb_leave_out(sb_declare_input(p, "weight", SB_VALUES_SMALL, 1, weights),
                 p->spec->option & NO_WEIGHT);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, weights),
                 (p->spec->option & NO_BIAS) || p->spec->op->variant == RMS);
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", 3, size));
    static const char *const names[] = {"dx", "d_weight", "d_bias"};
    for (int i = X; i <= BIAS; i++)
        sb_declare_gradient(p, names[i], &p->operands[i]);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (p->spec->op->variant == RMS) {
        TRY(sb_rms_norm(context, t[Y], t[X], t[WEIGHT], EPSILON));
        return sb_rms_norm_backward(context, t[DX], t[D_WEIGHT], t[DY], t[X], t[WEIGHT], EPSILON);
    }
    TRY(sb_layer_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], EPSILON));
    return sb_layer_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                  EPSILON);
}

// Copies the line to `to`, less its mean if `centred`, and returns the sum of the squares.
static scalar deviations(scalar *to, line x, int64_t n, bool centred) {
    scalar mean = centred ? sum_of(x, n) / (scalar)n : 0;
    for (int64_t j = 0; j < n; j++)
        to[j] = x.first[j * x.stride] - mean;
    return pairwise((line){to, 1}, (line){to, 1}, 0, n);
}

// z becomes the normalised row, and g turns from its gradient into that of x.
static void normalize_row(scalar *z, scalar *g, const scalar *x, int64_t n, bool centred) {
    const scalar inverse = 1 / sqrt(deviations(z, (line){x, 1}, n, centred) / (scalar)n + EPSILON);
    for (int64_t j = 0; j < n; j++)
        z[j] = z[j] * inverse;
    const scalar overlap = pairwise((line){g, 1}, (line){z, 1}, 0, n) / (scalar)n;
    deviations(g, (line){g, 1}, n, centred);
    for (int64_t j = 0; j < n; j++)
        g[j] = stored(inverse * fma(-z[j], overlap, g[j]));
}

static void reference(sb_problem *p) {
    int64_t rows = p->spec->size[0] * p->spec->size[1], n = p->spec->size[2];
    bool centred = p->spec->op->variant == LAYER;
    const scalar *weight = floats(p, WEIGHT), *bias = floats(p, BIAS), *dy = floats(p, DY);
    scalar *all = working(rows * n, sizeof *all);
    for (int64_t i = 0; i < rows; i++) {
        scalar *z = all + i * n, *g = floats(p, DX) + i * n;
        for (int64_t j = 0; j < n; j++)
            g[j] = weight ? dy[i * n + j] * weight[j] : dy[i * n + j];
        normalize_row(z, g, floats(p, X) + i * n, n, centred);
        for (int64_t j = 0; j < n; j++)
            floats(p, Y)[i * n + j] =
                stored(fma(z[j], weight ? weight[j] : 1, bias ? bias[j] : (scalar)-0.0));
    }
    for (int64_t j = 0; weight && j < n; j++)
        floats(p, D_WEIGHT)[j] = stored(pairwise((line){dy + j, n}, (line){all + j, n}, 0, rows));
    for (int64_t j = 0; bias && j < n; j++)
        floats(p, D_BIAS)[j] = stored(sum_of((line){dy + j, n}, rows));
    free(all);
}

// Sizes of a group normalisation: batch, a group's channels, plane and groups.
static sb_status run_groups(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int64_t groups = p->spec->size[3];
    TRY(sb_group_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], groups, EPSILON));
    return sb_group_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                  groups, EPSILON);
}

static void groups_reference(sb_problem *p) {
    const int64_t batch = p->spec->size[0], channels = p->operands[X].form.shape[1],
                  plane = p->spec->size[2];
    const int64_t count = p->operands[X].count, n = p->spec->size[1] * plane;
    const scalar *weight = floats(p, WEIGHT), *bias = floats(p, BIAS), *dy = floats(p, DY);
    scalar *z = working(count, sizeof *z), *terms = working(2 * batch * plane, sizeof *terms);
    for (int64_t i = 0; i < count; i++)
        floats(p, DX)[i] = weight ? dy[i] * weight[i / plane % channels] : dy[i];
    for (int64_t i = 0; i < count; i += n)
        normalize_row(z + i, floats(p, DX) + i, floats(p, X) + i, n, true);
    for (int64_t c = 0; c < channels; c++) {
        for (int64_t k = 0; k < batch * plane; k++) {
            const int64_t i = (k / plane * channels + c) * plane + k % plane;
            const scalar weighted = weight ? z[i] * weight[c] : z[i];
            floats(p, Y)[i] = stored(bias ? weighted + bias[c] : weighted);
            terms[2 * k] = dy[i] * z[i];
            terms[2 * k + 1] = dy[i];
        }
        if (weight)
            floats(p, D_WEIGHT)[c] = stored(sum_of((line){terms, 2}, batch * plane));
        if (bias)
            floats(p, D_BIAS)[c] = stored(sum_of((line){terms + 1, 2}, batch * plane));
    }
    free(z);
    free(terms);
}

static const sb_case_op layer = {"layer_norm", describe, run, reference, LAYER};
static const sb_case_op rms = {"rms_norm", describe, run, reference, RMS};
static const sb_case_op groups = {"group_norm", describe, run_groups, groups_reference, GROUPS};

#define USUAL(op)                                                                                  \
    {op, {2, 3, 17}}, {op, {1, 2, 8}, NO_WEIGHT}, {op, {1, 0, 5}}, {op, {1, 2, 0}},                \
        {op, {1, 30, 3}, 0, SB_SPECIAL}, {op, {1, 3, 9}, 0, SB_SUBNORMAL},                         \
        {op, {9, 33, 96}, 0, SB_LARGE}, {                                                          \
        op, {1, 2, 20001}, 0, SB_LARGE                                                             \
    }

static const sb_case cases[] = {
    USUAL(&layer),
    USUAL(&rms),
    {&layer, {1, 2, 9}, NO_BIAS},
    {&layer, {1, 2, 9}, NO_WEIGHT | NO_BIAS},
    {&layer, {1, 3, 8192}, 0, SB_LARGE},
    {&layer, {1, 2, 70001}, 0, SB_LARGE},
    {&layer, {1, 2, 262145}, 0, SB_LARGE},
    {&rms, {1, 1, 262145}, NO_WEIGHT, SB_LARGE},
    {&layer, {2, 9, 200}, 0, SB_LARGE, SB_BFLOAT16, 1 << D_BIAS},
    {&groups, {3, 3, 7, 2}},
    {&groups, {3, 2, 8, 2}},
    {&groups, {2, 6, 1, 1}, NO_WEIGHT},
    {&groups, {2, 1, 5, 2}, NO_BIAS, SB_SPECIAL},
    {&groups, {0, 2, 4, 2}},
};
FAMILY(normalization, cases);
