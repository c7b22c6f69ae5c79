// Sizes: rows, columns, and the step.
#include "reference.h"

static const sb_adam_settings settings = {0.01F, 0.9F, 0.999F, 1e-8F};
enum { SECOND, FIRST, WEIGHT, GRADIENT };

static void describe(sb_problem *p) {
    sb_declare(p, "second_moment", SB_UPDATED, SB_FLOAT32, 2, p->spec->size)->values =
        SB_VALUES_POSITIVE;
    sb_declare(p, "first_moment", SB_UPDATED, SB_FLOAT32, 2, p->spec->size);
    sb_declare(p, "weight", SB_UPDATED, SB_FLOAT32, 2, p->spec->size)->values = SB_VALUES_SMALL;
    sb_declare_input(p, "gradient", SB_VALUES_WIDE, 2, p->spec->size);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_adam(context, t[WEIGHT], t[FIRST], t[SECOND], t[GRADIENT], &settings,
                   p->spec->size[2]);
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
    scalar beta1 = settings.beta1, beta2 = settings.beta2;
    scalar step_size = settings.learning_rate / one_minus_power(beta1, p->spec->size[2]);
    scalar correction = 1 / sqrt(one_minus_power(beta2, p->spec->size[2]));
    scalar *w = floats(p, WEIGHT), *m = floats(p, FIRST), *v = floats(p, SECOND),
           *g = floats(p, GRADIENT);
    for (int64_t i = 0; i < p->operands[WEIGHT].count; i++) {
        m[i] = stored(fma(1 - beta1, g[i] - m[i], m[i]));
        v[i] = stored(fma((1 - beta2) * g[i], g[i], beta2 * v[i]));
        w[i] = stored(
            fma(-step_size, m[i] / fma(sqrt(v[i]), correction, (scalar)settings.epsilon), w[i]));
    }
}

static const sb_case_op adam = {"adam", describe, run, reference};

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
};
FAMILY(sb_family_optimizer, "optimizer", cases);
