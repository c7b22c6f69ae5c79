// Exponential samples, and samples by weights[rows, n]. Those are the sizes.
#include "conformance/doubles.h"

enum { WEIGHTS, EXPONENTIALS, INDICES, ENDS };
static const sb_random source = {0x123456789abcdef, 0xfedcba987, 3};
#define RATE 1.7F

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "weights", SB_VALUES_SMALL, 2, size)->adjusted = any_fraction;
    sb_declare_output(p, "waits", 2, size);
    sb_declare(p, "places", SB_OUTPUT, SB_INT64, SB_SHAPE(size[0], (size[1] + 1) / 2));
    sb_declare(p, "ends", SB_OUTPUT, SB_INT64, 2, size);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_random_exponential(context, t[EXPONENTIALS], RATE, source));
    TRY(sb_random_choice(context, t[INDICES], t[WEIGHTS], source));
    return sb_cumulative_weights(context, t[ENDS], t[WEIGHTS]);
}

static float exponential_of(int64_t i, float rate) {
    return sb_shared_log(fmax((float)random_fraction(source, i), 0x1p-25F)) / -rate;
}

// This computes in float even where `scalar` is double, as the rounding decides indices.
static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], chosen = p->operands[INDICES].form.shape[1];
    const int64_t largest = ((int64_t)1 << 52) / n;
    scalar *scores = working(n, sizeof *scores);
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        const scalar *weights = floats(p, WEIGHTS) + row * n;
        const float max_weight = (float)weights[index_of_extreme((line){weights, 1}, n, false)];
        for (int64_t j = 0, end = 0; j < n; j++) {
            end += max_weight == 0 ? 0 : (int64_t)((float)weights[j] / max_weight * (float)largest);
            set_integer(p, ENDS, row * n + j, end);
            floats(p, EXPONENTIALS)[row * n + j] = exponential_of(row * n + j, RATE);
            scores[j] = (float)weights[j] / exponential_of(row * n + j, 1);
        }
        for (int64_t k = 0; k < chosen; k++) {
            const int64_t winner = index_of_extreme((line){scores, 1}, n, false);
            set_integer(p, INDICES, row * chosen + k, winner);
            scores[winner] = -1;
        }
    }
    free(scores);
}

static const sb_case_op choices = {"weighted_draws", describe, run, reference};
static const sb_case cases[] = {
    {&choices, {3, 9}},
    {&choices, {2, 301}, 0, SB_LARGE},
};
FAMILY(samplers, cases);
