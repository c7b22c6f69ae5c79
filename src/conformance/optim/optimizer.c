// Optimiser steps and gradient clipping. The sizes are rows, columns, and the number of the step.
#include "conformance/reference.h"

enum { DECAY = 1, NESTEROV = 2, IN_PIECES = 4 };
enum { SGD = -1 }; // any other variant is a form of Adam

// For the ops over many tensors, each row is cut in two.
static int64_t cut_of(const sb_problem *p, int64_t row) {
    return p->spec->size[1] > 1 ? 1 + 7 * row % (p->spec->size[1] - 1) : 1;
}

// Returns all pieces of operand 0, then those of operand 1, and so on.
static sb_tensor *pieces_of(const sb_tensor *t, const sb_problem *p, int operands) {
    int64_t rows = p->spec->size[0], columns = p->spec->size[1];
    sb_tensor *pieces = working(2 * rows * operands, sizeof *pieces);
    for (int64_t i = 0; i < rows * operands; i++) {
        sb_tensor row = sb_select(t[i / rows], 0, i % rows);
        int64_t cut = cut_of(p, i % rows);
        pieces[2 * i] = sb_slice(row, 0, 0, cut);
        pieces[2 * i + 1] = sb_slice(row, 0, cut, columns - cut);
    }
    return pieces;
}
#define PIECES(operand) (pieces + (ptrdiff_t)(operand)*count)

static sb_adam_settings settings_of(const sb_problem *p) {
    return (sb_adam_settings){.learning_rate = 0.01F,
                              .beta1 = 0.9F,
                              .beta2 = 0.999F,
                              .epsilon = 1e-3F,
                              .weight_decay = p->spec->option & DECAY ? 0.3F : 0,
                              .form = (sb_adam_form)p->spec->op->variant};
}

static sb_sgd_settings sgd_settings_of(const sb_problem *p) {
    return (sb_sgd_settings){.learning_rate = 0.01F,
                             .momentum = 0.9F,
                             .weight_decay = settings_of(p).weight_decay,
                             .nesterov = p->spec->option & NESTEROV};
}

enum { SECOND, FIRST, WEIGHT, GRADIENT };

static void describe(sb_problem *p) {
    sb_declare(p, "second_moment", SB_IN_OUT, SB_FLOAT32, 2, p->spec->size)->values =
        SB_VALUES_POSITIVE;
    sb_declare(p, "first_moment", SB_IN_OUT, SB_FLOAT32, 2, p->spec->size);
    sb_declare(p, "weight", SB_IN_OUT, SB_FLOAT32, 2, p->spec->size)->values = SB_VALUES_SMALL;
    sb_declare_input(p, "gradient", SB_VALUES_WIDE, 2, p->spec->size);
}

// SGD takes the first moment as its velocity, and leaves the second as it is.
static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_adam_settings adam = settings_of(p);
    const sb_sgd_settings sgd = sgd_settings_of(p);
    const bool is_sgd = p->spec->op->variant == SGD;
    const int64_t step = p->spec->size[2];
    if (!(p->spec->option & IN_PIECES))
        return is_sgd ? sb_sgd(context, t[WEIGHT], t[FIRST], t[GRADIENT], &sgd)
                      : sb_adam(context, t[WEIGHT], t[FIRST], t[SECOND], t[GRADIENT], &adam, step);
    sb_tensor *pieces = pieces_of(t, p, GRADIENT + 1);
    const int count = 2 * (int)p->spec->size[0];
    const sb_status status =
        is_sgd ? sb_sgd_many(context, PIECES(WEIGHT), PIECES(FIRST), PIECES(GRADIENT), count, &sgd)
               : sb_adam_many(context, PIECES(WEIGHT), PIECES(FIRST), PIECES(SECOND),
                              PIECES(GRADIENT), count, &adam, step);
    free(pieces);
    return status;
}

static scalar one_minus_power(scalar beta, int64_t step) {
#ifdef SB_REFERENCE_DOUBLE
    return 1 - pow(beta, (double)step);
#else
    scalar result = 0, power = 1 - beta;
    for (int bit = 0; step >> bit; bit++) {
        if ((step >> bit) & 1)
            result = fma(1 - result, power, result);
        power = fma(1 - power, power, power);
    }
    return result;
#endif
}

static void reference(sb_problem *p) {
    const sb_adam_settings s = settings_of(p);
    bool thinc = s.form == SB_ADAM_THINC;
    scalar beta1 = s.beta1, beta2 = s.beta2, rate = s.learning_rate, decay = s.weight_decay;
    scalar root = sqrt(one_minus_power(beta2, p->spec->size[2])),
           shrink = fma(-rate, decay, (scalar)1);
    scalar step_size = (thinc ? rate * root : rate) / one_minus_power(beta1, p->spec->size[2]);
    scalar *w = floats(p, WEIGHT), *m = floats(p, FIRST), *v = floats(p, SECOND);
    for (int64_t i = 0; i < p->operands[WEIGHT].count; i++) {
        scalar g = s.form == SB_ADAM_PYTORCH && decay != 0
                       ? fma(decay, w[i], floats(p, GRADIENT)[i])
                       : floats(p, GRADIENT)[i];
        m[i] = stored(fma(1 - beta1, g - m[i], m[i]));
        v[i] = stored(fma((1 - beta2) * g, g, beta2 * v[i]));
        scalar updated =
            fma(-step_size, m[i] / fma(sqrt(v[i]), thinc ? 1 : 1 / root, (scalar)s.epsilon),
                s.form == SB_ADAMW ? w[i] * shrink : w[i]);
        w[i] = stored(thinc ? updated * shrink : updated);
    }
}

static void sgd_reference(sb_problem *p) {
    const sb_sgd_settings s = sgd_settings_of(p);
    scalar *w = floats(p, WEIGHT), *v = floats(p, FIRST), momentum = s.momentum,
           decay = s.weight_decay;
    for (int64_t i = 0; i < p->operands[WEIGHT].count; i++) {
        scalar g = decay != 0 ? fma(decay, w[i], floats(p, GRADIENT)[i]) : floats(p, GRADIENT)[i];
        v[i] = stored(fma(momentum, v[i], g));
        w[i] =
            stored(fma((scalar)-s.learning_rate, s.nesterov ? fma(momentum, v[i], g) : v[i], w[i]));
    }
}

// These cases run the two halves of clipping: the squared norms, and the scaling.
enum { CLIPPED, SQUARES, FACTOR };

static void describe_clip(sb_problem *p) {
    sb_declare(p, "x", SB_IN_OUT, SB_FLOAT32, 2, p->spec->size);
    sb_declare_output(p, "squares", SB_SHAPE(2 * p->spec->size[0]));
    sb_declare_input(p, "factor", SB_VALUES_SMALL, 0, NULL);
}

static sb_status run_clip(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    sb_tensor *pieces = pieces_of(t, p, 1);
    int count = 2 * (int)p->spec->size[0];
    sb_status status = sb_squared_norms(context, t[SQUARES], pieces, count);
    if (status == SB_OK)
        status = sb_multiply_many(context, pieces, count, t[FACTOR]);
    free(pieces);
    return status;
}

static void clip_reference(sb_problem *p) {
    int64_t columns = p->spec->size[1];
    scalar *x = floats(p, CLIPPED);
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        const line all = {x + row * columns, 1};
        int64_t cut = cut_of(p, row);
        floats(p, SQUARES)[2 * row] = stored(pairwise(all, all, 0, cut));
        floats(p, SQUARES)[2 * row + 1] = stored(pairwise(all, all, cut, columns - cut));
    }
    for (int64_t i = 0; i < p->operands[CLIPPED].count; i++)
        x[i] = stored(x[i] * *floats(p, FACTOR));
}

// These cases look for what is not finite, in all pieces at once and then in each row's two.
enum { SEARCHED, FOUND };

static void describe_mark(sb_problem *p) {
    sb_declare_input(p, "x", SB_VALUES_WIDE, 2, p->spec->size);
    sb_declare(p, "found", SB_IN_OUT, SB_FLOAT32, SB_SHAPE(p->spec->size[0] + 1));
}

static sb_status run_mark(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    sb_tensor *pieces = pieces_of(t, p, 1);
    const int rows = (int)p->spec->size[0];
    sb_status status = sb_mark_non_finite(context, sb_select(t[FOUND], 0, rows), pieces, 2 * rows);
    for (ptrdiff_t row = 0; row < rows && status == SB_OK; row++)
        status = sb_mark_non_finite(context, sb_select(t[FOUND], 0, row), pieces + 2 * row, 2);
    free(pieces);
    return status;
}

static void mark_reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[SEARCHED].count; i++)
        if (!isfinite(floats(p, SEARCHED)[i]))
            floats(p, FOUND)[i / p->spec->size[1]] = floats(p, FOUND)[p->spec->size[0]] = 1;
}

static const sb_case_op mark = {"mark_non_finite", describe_mark, run_mark, mark_reference};
static const sb_case_op clip = {"squared_norms", describe_clip, run_clip, clip_reference};
static const sb_case_op adam = {"adam", describe, run, reference, SB_ADAM_PYTORCH};
static const sb_case_op adamw = {"adamw", describe, run, reference, SB_ADAMW};
static const sb_case_op thinc = {"thinc_adam", describe, run, reference, SB_ADAM_THINC};
static const sb_case_op sgd = {"sgd", describe, run, sgd_reference, SGD};

static const sb_case cases[] = {
    {&adam, {3, 37, 1}},
    {&adam, {3, 37, 2}},
    {&adam, {1, 16, 1000}},
    {&adam, {1, 15, 12345678901}},
    {&adam, {0, 3, 1}},
    {&adam, {9, 37, 7}, 0, SB_SPECIAL},
    {&adam, {3, 37, 7}, 0, SB_TIES},
    {&adam, {3, 37, 9}, 0, SB_SUBNORMAL},
    {&adam, {2000, 50, 77}, 0, SB_LARGE},
    {&adam, {3, 37, 5}, DECAY},
    {&adamw, {3, 37, 5}, DECAY},
    {&thinc, {3, 37, 5}, DECAY},
    {&thinc, {3, 37, 1}},
    {&adamw, {9, 37, 7}, DECAY, SB_SPECIAL},
    {&sgd, {3, 37}},
    {&sgd, {3, 37}, DECAY | NESTEROV},
    {&sgd, {9, 37}, DECAY, SB_SPECIAL},
    {&sgd, {0, 3}},
    {&adam, {3, 37, 5}, DECAY | IN_PIECES},
    {&thinc, {300, 9, 5}, DECAY | IN_PIECES, SB_LARGE},
    {&adamw, {2, 40000, 5}, DECAY | IN_PIECES, SB_LARGE},
    {&sgd, {3, 37}, DECAY | NESTEROV | IN_PIECES},
    {&thinc, {3, 37, 5}, DECAY | IN_PIECES, SB_LARGE, SB_BFLOAT16, 1 << FIRST | 1 << SECOND},
    {&clip, {3, 37}},
    {&clip, {300, 9}, 0, SB_SPECIAL | SB_LARGE},
    {&clip, {2, 140000}, 0, SB_LARGE},
    {&clip, {3, 370}, 0, SB_LARGE, SB_FLOAT16, 1 << SQUARES},
    {&mark, {3, 37}},
    {&mark, {24, 3}, 0, SB_SPECIAL},
    {&mark, {24, 3}, 0, SB_SPECIAL | SB_LARGE, SB_FLOAT16, 1 << FOUND},
};
FAMILY(optimizer, cases);
