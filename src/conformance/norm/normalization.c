// The reference of layer norm and RMS norm. A case's sizes are the shape of x, of rank 3.
#include "conformance/norm/normalization.h"

enum { LAYER, RMS };

static void describe(sb_problem *p) {
    declare_operands(p, p->spec->size, 2,
                     p->spec->option | (p->spec->op->variant == RMS ? NO_BIAS : 0));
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

static const sb_case_op layer = {"layer_norm", describe, run, reference, LAYER};
static const sb_case_op rms = {"rms_norm", describe, run, reference, RMS};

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
};
FAMILY(normalization, cases);
