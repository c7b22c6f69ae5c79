// The reference of group norm. A case's sizes are [batch, a group's channels, plane, groups].
#include "conformance/norm/normalization.h"

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    declare_operands(p, (int64_t[]){size[0], size[1] * size[3], size[2]}, 1, p->spec->option);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int64_t groups = p->spec->size[3];
    TRY(sb_group_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], groups, EPSILON));
    return sb_group_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                  groups, EPSILON);
}

static void reference(sb_problem *p) {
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

static const sb_case_op group_norm = {"group_norm", describe, run, reference};
static const sb_case cases[] = {
    {&group_norm, {3, 3, 7, 2}},
    {&group_norm, {3, 2, 8, 2}},
    {&group_norm, {2, 6, 1, 1}, NO_WEIGHT},
    {&group_norm, {2, 1, 5, 2}, NO_BIAS, SB_SPECIAL},
    {&group_norm, {0, 2, 4, 2}},
};
FAMILY(group_norm, cases);
