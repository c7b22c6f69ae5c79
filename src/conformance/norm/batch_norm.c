// The reference of batch norm. A case's sizes are the batch less one, the channels and the plane.
#include "conformance/reference.h"

enum { FROZEN = 1, BARE = 2 }; // options; a bare layer has no weight, bias or running statistics
enum { X, WEIGHT, BIAS, MEAN, VARIANCE, Y, DY, DX, D_WEIGHT, D_BIAS };

#define MOMENTUM 0.1F
#define EPSILON 1e-5F

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, shape[] = {size[0] + 1, size[1], size[2]};
    bool bare = p->spec->option & BARE;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, shape);
    sb_leave_out(sb_declare_input(p, "weight", SB_VALUES_SMALL, 1, size + 1), bare);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, size + 1), bare);
    for (int k = MEAN; k <= VARIANCE; k++) {
        sb_array *running =
            sb_declare_input(p, k == MEAN ? "mean" : "variance", SB_VALUES_POSITIVE, 1, size + 1);
        running->role = p->spec->option & FROZEN ? SB_INPUT : SB_IN_OUT;
        sb_leave_out(running, bare);
    }
    declare_layer_results(p, 3, shape);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_batch_norm_options o = {.running_mean = t[MEAN],
                                     .running_variance = t[VARIANCE],
                                     .momentum = MOMENTUM,
                                     .epsilon = EPSILON,
                                     .frozen = p->spec->option & FROZEN};
    TRY(sb_batch_norm(context, t[Y], t[X], t[WEIGHT], t[BIAS], &o));
    return sb_batch_norm_backward(context, t[DX], t[D_WEIGHT], t[D_BIAS], t[DY], t[X], t[WEIGHT],
                                  &o);
}

static void update(scalar *running, scalar value) {
    *running = stored(fma((scalar)MOMENTUM, value - *running, *running));
}

// Returns the index in x of element i of a channel.
static int64_t element_of(const int64_t *shape, int64_t channel, int64_t i) {
    return (i / shape[2] * shape[1] + channel) * shape[2] + i % shape[2];
}

static void normalize_channel(sb_problem *p, int64_t c, scalar *z) {
    const int64_t *shape = p->operands[X].form.shape, count = shape[0] * shape[2];
    const scalar *x = floats(p, X), *dy = floats(p, DY), *weight = floats(p, WEIGHT);
    bool frozen = p->spec->option & FROZEN;
    scalar n = (scalar)count,
           mean = frozen ? floats(p, MEAN)[c] : channel_sum(x, NULL, c, shape) / n;
    for (int64_t i = 0; i < count; i++)
        z[element_of(shape, c, i)] = x[element_of(shape, c, i)] - mean;
    scalar squares = channel_sum(z, z, c, shape),
           inverse = 1 / sqrt((frozen ? floats(p, VARIANCE)[c] : squares / n) + EPSILON);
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
    if (!weight)
        return;
    floats(p, D_WEIGHT)[c] = stored(sum_gz);
    floats(p, D_BIAS)[c] = stored(sum_g);
    if (!frozen) {
        update(floats(p, MEAN) + c, mean);
        update(floats(p, VARIANCE) + c, squares / (scalar)(count - 1));
    }
}

static void reference(sb_problem *p) {
    scalar *z = working(p->operands[X].count, sizeof *z);
    for (int64_t c = 0; c < p->spec->size[1]; c++)
        normalize_channel(p, c, z);
    free(z);
}

static const sb_case_op batch_norm = {"batch_norm", describe, run, reference};

static const sb_case cases[] = {
    {&batch_norm, {2, 3, 9}},
    {&batch_norm, {6, 9, 1}, BARE},
    {&batch_norm, {1, 3, 4}, FROZEN},
    {&batch_norm, {1, 0, 4}},
    {&batch_norm, {1, 12, 1}, 0, SB_SPECIAL},
    {&batch_norm, {19, 8, 784}, 0, SB_LARGE},
    {&batch_norm, {40, 19, 1}, 0, SB_LARGE},
    {&batch_norm, {3, 5, 100}, 0, SB_LARGE, SB_FLOAT16, 1 << MEAN | 1 << VARIANCE},
};

FAMILY(batch_norm, cases);
