// The operands and the references of layer, RMS and group normalisation. A case of the first two
// has the shape of x, of rank 3, as its sizes. One of group norm has [batch, a group's channels,
// plane, groups].
#pragma once

#include "conformance/reference.h"

enum { X, WEIGHT, BIAS, Y, DY, DX, D_WEIGHT, D_BIAS, MEAN, INVERSE };
enum { NO_WEIGHT = 1, NO_BIAS = 2 };   // the flags of a case's option
enum { RMS = 1, WITH_STATISTICS = 2 }; // the flags of an op's variant
#define EPSILON 1e-5
#define FLOAT_EPSILON 1e-5F

// The weight and the bias vary along that axis of x. The statistics are [shape[0], rows].
static inline void declare_operands(sb_problem *p, const int64_t shape[3], int axis, int64_t rows) {
    const int variant = p->spec->op->variant, flags = p->spec->option;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, shape);
    sb_leave_out(sb_declare_input(p, "weight", SB_VALUES_SMALL, 1, shape + axis),
                 flags & NO_WEIGHT);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, shape + axis),
                 (flags & NO_BIAS) || (variant & RMS));
    declare_layer_results(p, 3, shape);
    sb_leave_out(sb_declare_output(p, "mean", SB_SHAPE(shape[0], rows)),
                 variant != WITH_STATISTICS);
    sb_leave_out(sb_declare_output(p, "inverse_deviation", SB_SHAPE(shape[0], rows)),
                 !(variant & WITH_STATISTICS));
    retype_for_family(p);
}

// Writes a row of x, normalised, to that of z, and turns that of DX from the gradient of z into the
// gradient of x.
static inline void normalize_row(sb_problem *p, scalar *all_z, int64_t row, int64_t n) {
    const bool centred = !(p->spec->op->variant & RMS);
    const scalar *x = floats(p, X) + row * n;
    scalar *z = all_z + row * n, *g = floats(p, DX) + row * n;
    const scalar mean = centred ? sum_of((line){x, 1}, n) / (scalar)n : 0;
    for (int64_t j = 0; j < n; j++)
        z[j] = x[j] - mean;
    const scalar inverse =
        1 / sqrt(pairwise((line){z, 1}, (line){z, 1}, 0, n) / (scalar)n + (scalar)EPSILON);
    for (int64_t j = 0; j < n; j++)
        z[j] = z[j] * inverse;
    const scalar mean_gz = pairwise((line){g, 1}, (line){z, 1}, 0, n) / (scalar)n;
    const scalar mean_g = centred ? sum_of((line){g, 1}, n) / (scalar)n : 0;
    for (int64_t j = 0; j < n; j++)
        g[j] = stored(inverse * fma(-z[j], mean_gz, g[j] - mean_g));
    if (floats(p, MEAN))
        floats(p, MEAN)[row] = stored(mean);
    if (floats(p, INVERSE))
        floats(p, INVERSE)[row] = stored(inverse);
}

// ---- Layer and RMS norm ----

static inline void describe_rows(sb_problem *p) {
    declare_operands(p, p->spec->size, 2, p->spec->size[1]);
}

static inline sb_status run_rows(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case RMS:
        TRY(sb_rms_norm(context, t[Y], t[X], t[WEIGHT], FLOAT_EPSILON));
        return sb_rms_norm_backward(context, t[DX], t[D_WEIGHT], t[DY], t[X], t[WEIGHT],
                                    FLOAT_EPSILON);
    case RMS | WITH_STATISTICS:
        TRY(sb_rms_norm_with_statistics(context, t[Y], t[INVERSE], t[X], t[WEIGHT], EPSILON));
        return sb_rms_norm_backward_from_statistics(context, t[DX], t[D_WEIGHT], t[DY], t[X],
                                                    t[WEIGHT], t[INVERSE]);
    case WITH_STATISTICS:
        TRY(sb_layer_norm_with_statistics(context, t[Y], t[MEAN], t[INVERSE], t[X], t[WEIGHT],
                                          t[BIAS], EPSILON));
        return sb_layer_norm_backward_from_statistics(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY],
                                                      t[X], t[WEIGHT], t[MEAN], t[INVERSE]);
    default:
        TRY(sb_layer_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], FLOAT_EPSILON));
        return sb_layer_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X],
                                      t[WEIGHT], FLOAT_EPSILON);
    }
}

static inline void rows_reference(sb_problem *p) {
    int64_t rows = p->spec->size[0] * p->spec->size[1], n = p->spec->size[2];
    const scalar *weight = floats(p, WEIGHT), *bias = floats(p, BIAS), *dy = floats(p, DY);
    scalar *z = working(rows * n, sizeof *z);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < n; j++)
            floats(p, DX)[i * n + j] = weight ? dy[i * n + j] * weight[j] : dy[i * n + j];
        normalize_row(p, z, i, n);
        for (int64_t j = 0; j < n; j++)
            floats(p, Y)[i * n + j] =
                stored(fma(z[i * n + j], weight ? weight[j] : 1, bias ? bias[j] : (scalar)-0.0));
    }
    for (int64_t j = 0; weight && j < n; j++)
        floats(p, D_WEIGHT)[j] = stored(pairwise((line){dy + j, n}, (line){z + j, n}, 0, rows));
    for (int64_t j = 0; bias && j < n; j++)
        floats(p, D_BIAS)[j] = stored(sum_of((line){dy + j, n}, rows));
    free(z);
}

#define ROWS_OP(name, variant)                                                                     \
    { name, describe_rows, run_rows, rows_reference, variant }

// ---- Group norm ----

static inline void describe_groups(sb_problem *p) {
    const int64_t *size = p->spec->size;
    declare_operands(p, (int64_t[]){size[0], size[1] * size[3], size[2]}, 1, size[3]);
}

static inline sb_status run_groups(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int64_t groups = p->spec->size[3];
    if (p->spec->op->variant == WITH_STATISTICS) {
        TRY(sb_group_norm_with_statistics(context, t[Y], t[MEAN], t[INVERSE], t[X], t[WEIGHT],
                                          t[BIAS], groups, EPSILON));
        return sb_group_norm_backward_from_statistics(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY],
                                                      t[X], t[WEIGHT], t[MEAN], t[INVERSE], groups);
    }
    TRY(sb_group_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], groups, FLOAT_EPSILON));
    return sb_group_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                  groups, FLOAT_EPSILON);
}

static inline void groups_reference(sb_problem *p) {
    const int64_t batch = p->spec->size[0], channels = p->operands[X].form.shape[1],
                  plane = p->spec->size[2];
    const int64_t count = p->operands[X].count, n = p->spec->size[1] * plane;
    const scalar *weight = floats(p, WEIGHT), *bias = floats(p, BIAS), *dy = floats(p, DY);
    scalar *z = working(count, sizeof *z), *terms = working(2 * batch * plane, sizeof *terms);
    for (int64_t i = 0; i < count; i++)
        floats(p, DX)[i] = weight ? dy[i] * weight[i / plane % channels] : dy[i];
    for (int64_t row = 0; row < batch * p->spec->size[3]; row++)
        normalize_row(p, z, row, n);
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

#define GROUPS_OP(name, variant)                                                                   \
    { name, describe_groups, run_groups, groups_reference, variant }
