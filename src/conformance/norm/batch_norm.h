// The operands and the reference of batch norm. A case's sizes are the batch less one, the channels
// and the plane.
#pragma once

#include "conformance/reference.h"

enum { FROZEN = 1, BARE = 2 };   // options; a bare layer has no weight, bias or running statistics
enum { PLAIN, WITH_STATISTICS }; // variants
enum {
    X,
    WEIGHT,
    BIAS,
    RUNNING_MEAN,
    RUNNING_VARIANCE,
    Y,
    DY,
    DX,
    D_WEIGHT,
    D_BIAS,
    MEAN,
    INVERSE
};

#define MOMENTUM 0.1
#define EPSILON 1e-5

static inline void declare_operands(sb_problem *p) {
    const int64_t *size = p->spec->size, shape[] = {size[0] + 1, size[1], size[2]};
    const bool bare = p->spec->option & BARE, frozen = p->spec->option & FROZEN;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, shape);
    sb_leave_out(sb_declare_input(p, "weight", SB_VALUES_SMALL, 1, size + 1), bare);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, size + 1), bare);
    for (int k = RUNNING_MEAN; k <= RUNNING_VARIANCE; k++) {
        sb_array *running = sb_declare_input(p, k == RUNNING_MEAN ? "mean" : "variance",
                                             SB_VALUES_POSITIVE, 1, size + 1);
        running->role = frozen ? SB_INPUT : SB_IN_OUT;
        sb_leave_out(running, bare);
    }
    declare_layer_results(p, 3, shape);
    for (int k = MEAN; k <= INVERSE; k++)
        sb_leave_out(
            sb_declare_output(p, k == MEAN ? "batch_mean" : "inverse_deviation", 1, size + 1),
            frozen || p->spec->op->variant == PLAIN);
}

static inline void describe_layer(sb_problem *p) {
    declare_operands(p);
    retype_for_family(p);
}

static inline sb_batch_norm_settings settings_of(const sb_tensor *t, const sb_problem *p) {
    return (sb_batch_norm_settings){.running_mean = t[RUNNING_MEAN],
                                    .running_variance = t[RUNNING_VARIANCE],
                                    .momentum = MOMENTUM,
                                    .epsilon = EPSILON,
                                    .frozen = p->spec->option & FROZEN};
}

static inline sb_status run_layer(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (p->spec->op->variant == WITH_STATISTICS) {
        const sb_batch_norm_settings s = settings_of(t, p);
        TRY(sb_batch_norm_with_statistics(context, t[Y], t[MEAN], t[INVERSE], t[X], t[WEIGHT],
                                          t[BIAS], &s));
        return sb_batch_norm_backward_from_statistics(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY],
                                                      t[X], t[WEIGHT], t[MEAN], t[INVERSE], &s);
    }
    const sb_batch_norm_options o = {.running_mean = t[RUNNING_MEAN],
                                     .running_variance = t[RUNNING_VARIANCE],
                                     .momentum = (float)MOMENTUM,
                                     .epsilon = (float)EPSILON,
                                     .frozen = p->spec->option & FROZEN};
    TRY(sb_batch_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], &o));
    return sb_batch_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                  &o);
}

// Sets a channel's element of an operand, unless that is left out.
static inline void set_channel(const sb_problem *p, int operand, int64_t c, scalar value) {
    if (floats(p, operand))
        floats(p, operand)[c] = stored(value);
}

static inline void update(const sb_problem *p, int operand, int64_t c, scalar value) {
    const scalar old = float_or(p, operand, c, 0);
    set_channel(p, operand, c, fma((scalar)MOMENTUM, value - old, old));
}

// Returns the index in x of element i of a channel.
static inline int64_t element_of(const int64_t *shape, int64_t channel, int64_t i) {
    return (i / shape[2] * shape[1] + channel) * shape[2] + i % shape[2];
}

// Writes a channel of x less the mean to d, and returns the sum of the squares.
static inline scalar centre_channel(scalar *d, const scalar *x, scalar mean, int64_t c,
                                    const int64_t *shape) {
    for (int64_t i = 0; i < shape[0] * shape[2]; i++)
        d[element_of(shape, c, i)] = x[element_of(shape, c, i)] - mean;
    return channel_sum(d, d, c, shape);
}

static inline void normalize_channel(sb_problem *p, int64_t c, scalar *z) {
    const int64_t *shape = p->operands[X].form.shape, count = shape[0] * shape[2];
    const scalar *x = floats(p, X), *dy = floats(p, DY), *weight = floats(p, WEIGHT);
    bool frozen = p->spec->option & FROZEN;
    scalar n = (scalar)count,
           mean = frozen ? floats(p, RUNNING_MEAN)[c] : channel_sum(x, NULL, c, shape) / n;
    scalar squares = centre_channel(z, x, mean, c, shape),
           inverse =
               1 / sqrt((frozen ? floats(p, RUNNING_VARIANCE)[c] : squares / n) + (scalar)EPSILON);
    for (int64_t i = 0; i < count; i++)
        z[element_of(shape, c, i)] *= inverse;
    scalar sum_gz = channel_sum(dy, z, c, shape), sum_g = channel_sum(dy, NULL, c, shape),
           gain = weight ? inverse * weight[c] : inverse;
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = element_of(shape, c, i);
        floats(p, Y)[at] = stored(weight ? fma(z[at], weight[c], floats(p, BIAS)[c]) : z[at]);
        floats(p, DX)[at] =
            stored(gain * (frozen ? dy[at] : fma(-z[at], sum_gz / n, dy[at] - sum_g / n)));
    }
    set_channel(p, D_WEIGHT, c, sum_gz);
    set_channel(p, D_BIAS, c, sum_g);
    set_channel(p, MEAN, c, mean);
    set_channel(p, INVERSE, c, inverse);
    if (!frozen) {
        update(p, RUNNING_MEAN, c, mean);
        update(p, RUNNING_VARIANCE, c, squares / (scalar)(count - 1));
    }
}

static inline void layer_reference(sb_problem *p) {
    scalar *z = working(p->operands[X].count, sizeof *z);
    for (int64_t c = 0; c < p->spec->size[1]; c++)
        normalize_channel(p, c, z);
    free(z);
}

#define LAYER_OP(name, variant)                                                                    \
    { name, describe_layer, run_layer, layer_reference, variant }

// ---- A batch in two parts: its first sample, and the others ----

enum { PARTS = 2 };
enum { COUNTS = INVERSE + 1, MEANS, INVERSES, VARIANCES, PART_SUMS, TOTALS };
enum { SUM_DY, SUM_DY_CENTRED, PART_D_WEIGHT, PART_D_BIAS, SUMS }; // the rows of those last two

static inline int32_t count_of_part(const sb_problem *p, int64_t part) {
    return (int32_t)((part == 0 ? 1 : p->spec->size[0]) * p->spec->size[2]);
}

static inline void describe_parts(sb_problem *p) {
    const int64_t channels = p->spec->size[1];
    declare_operands(p);
    sb_declare_indices(p, "counts", 1, SB_SHAPE(PARTS))->prescribed = count_of_part;
    sb_declare_output(p, "means", SB_SHAPE(PARTS, channels));
    sb_declare_output(p, "inverse_deviations", SB_SHAPE(PARTS, channels));
    sb_declare_output(p, "variances", SB_SHAPE(PARTS, channels));
    sb_declare_output(p, "part_sums", SB_SHAPE(SUMS, PARTS, channels));
    sb_declare_output(p, "totals", SB_SHAPE(SUMS, channels));
    retype_for_family(p);
}

static inline sb_tensor part_of(sb_tensor x, int part) {
    return part == 0 ? sb_slice(x, 0, 0, 1) : sb_slice(x, 0, 1, x.shape[0] - 1);
}

static inline sb_status run_parts(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_batch_norm_settings settings = settings_of(t, p), alone = {.epsilon = EPSILON};
    for (int k = 0; k < PARTS; k++)
        TRY(sb_batch_statistics(context, sb_select(t[MEANS], 0, k), sb_select(t[INVERSES], 0, k),
                                sb_select(t[VARIANCES], 0, k), part_of(t[X], k), &alone));
    TRY(sb_combine_batch_statistics(context, t[MEAN], t[INVERSE], t[MEANS], t[INVERSES], t[COUNTS],
                                    &settings));
    for (int k = 0; k < PARTS; k++) {
        const sb_tensor x = part_of(t[X], k), sums = sb_select(t[PART_SUMS], 1, k);
        TRY(sb_batch_norm_from_statistics(context, part_of(t[Y], k), x, t[WEIGHT], t[BIAS], t[MEAN],
                                          t[INVERSE]));
        TRY(sb_batch_norm_backward_sums(
            context, sb_select(sums, 0, SUM_DY), sb_select(sums, 0, SUM_DY_CENTRED),
            sb_select(sums, 0, PART_D_WEIGHT), sb_select(sums, 0, PART_D_BIAS), part_of(t[DY], k),
            x, t[MEAN], t[INVERSE]));
    }
    TRY(sb_sum(context, t[TOTALS], t[PART_SUMS], 1));
    TRY(sb_copy(context, t[D_WEIGHT], sb_select(t[TOTALS], 0, PART_D_WEIGHT)));
    TRY(sb_copy(context, t[D_BIAS], sb_select(t[TOTALS], 0, PART_D_BIAS)));
    for (int k = 0; k < PARTS; k++)
        TRY(sb_batch_norm_backward_from_sums(context, part_of(t[DX], k), part_of(t[DY], k),
                                             part_of(t[X], k), t[WEIGHT], t[MEAN], t[INVERSE],
                                             sb_select(t[TOTALS], 0, SUM_DY),
                                             sb_select(t[TOTALS], 0, SUM_DY_CENTRED), t[COUNTS]));
    return SB_OK;
}

typedef struct part {
    int64_t first, shape[3];
    scalar count;
} part;

// Finds the statistics of a channel, in each part and then in the whole batch.
static inline void combine_channel(sb_problem *p, const part *parts, int64_t c, scalar *d) {
    const int64_t channels = p->spec->size[1];
    const scalar epsilon = (scalar)EPSILON, total = parts[0].count + parts[1].count;
    scalar means[PARTS], inverses[PARTS], terms[PARTS];
    for (int k = 0; k < PARTS; k++) {
        const scalar *x = floats(p, X) + parts[k].first;
        means[k] = channel_sum(x, NULL, c, parts[k].shape) / parts[k].count;
        const scalar variance = centre_channel(d, x, means[k], c, parts[k].shape) / parts[k].count;
        inverses[k] = 1 / sqrt(variance + epsilon);
        set_channel(p, MEANS, k * channels + c, means[k]);
        set_channel(p, INVERSES, k * channels + c, inverses[k]);
        set_channel(p, VARIANCES, k * channels + c, variance);
    }
    const scalar mean = (means[0] * parts[0].count + means[1] * parts[1].count) / total;
    for (int k = 0; k < PARTS; k++) {
        const scalar variance = 1 / (inverses[k] * inverses[k]) - epsilon, offset = means[k] - mean;
        terms[k] = fma(offset, offset, variance < 0 ? 0 : variance) * parts[k].count;
    }
    set_channel(p, MEAN, c, mean);
    set_channel(p, INVERSE, c, 1 / sqrt((terms[0] + terms[1]) / total + epsilon));
    update(p, RUNNING_MEAN, c, mean);
    update(p, RUNNING_VARIANCE, c, (terms[0] + terms[1]) / (total - 1));
}

static inline void normalize_parts(sb_problem *p, const part *parts, int64_t c, scalar *d) {
    const int64_t *shape = p->operands[X].form.shape, channels = shape[1];
    const scalar inverse = floats(p, INVERSE)[c], weight = floats(p, WEIGHT)[c];
    const scalar *dy = floats(p, DY), total = parts[0].count + parts[1].count;
    scalar sums[SUMS][PARTS], totals[SUMS];
    centre_channel(d, floats(p, X), floats(p, MEAN)[c], c, shape);
    for (int k = 0; k < PARTS; k++) {
        const int64_t first = parts[k].first;
        sums[SUM_DY][k] = sums[PART_D_BIAS][k] = channel_sum(dy + first, NULL, c, parts[k].shape);
        sums[SUM_DY_CENTRED][k] = channel_sum(dy + first, d + first, c, parts[k].shape);
        sums[PART_D_WEIGHT][k] = sums[SUM_DY_CENTRED][k] * inverse;
    }
    for (int row = 0; row < SUMS; row++) {
        for (int k = 0; k < PARTS; k++)
            set_channel(p, PART_SUMS, (row * PARTS + k) * channels + c, sums[row][k]);
        totals[row] = sums[row][0] + sums[row][1];
        set_channel(p, TOTALS, row * channels + c, totals[row]);
    }
    set_channel(p, D_WEIGHT, c, totals[PART_D_WEIGHT]);
    set_channel(p, D_BIAS, c, totals[PART_D_BIAS]);
    const scalar mean_g = totals[SUM_DY] / total,
                 mean_gz = totals[SUM_DY_CENTRED] * inverse / total;
    for (int64_t i = 0; i < shape[0] * shape[2]; i++) {
        const int64_t at = element_of(shape, c, i);
        const scalar z = d[at] * inverse;
        floats(p, Y)[at] = stored(fma(z, weight, floats(p, BIAS)[c]));
        floats(p, DX)[at] = stored(inverse * weight * fma(-z, mean_gz, dy[at] - mean_g));
    }
}

static inline void parts_reference(sb_problem *p) {
    const int64_t *size = p->spec->size;
    const part parts[PARTS] = {
        {0, {1, size[1], size[2]}, (scalar)count_of_part(p, 0)},
        {size[1] * size[2], {size[0], size[1], size[2]}, (scalar)count_of_part(p, 1)}};
    scalar *d = working(p->operands[X].count, sizeof *d);
    for (int64_t c = 0; c < size[1]; c++) {
        combine_channel(p, parts, c, d);
        normalize_parts(p, parts, c, d);
    }
    free(d);
}

#define PARTS_OP(name)                                                                             \
    { name, describe_parts, run_parts, parts_reference, WITH_STATISTICS }
