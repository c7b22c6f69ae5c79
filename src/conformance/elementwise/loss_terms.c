// The reference and the cases of the terms of losses. The input a is the prediction, and b the
// target. map.h explains the sizes and options.
#include "conformance/elementwise/map.h"

#define DELTA 0.7F

enum { SQUARED, HUBER, SMOOTH_L1, SOFT_MARGIN, PROBABILITY, LOGIT };

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case SQUARED:
        TRY(sb_squared_terms(context, t[Y], t[A], t[B]));
        return sb_squared_terms_backward(context, t[DA], t[DY], t[A], t[B], 2);
    case HUBER:
        TRY(sb_huber_terms(context, t[Y], t[A], t[B], DELTA));
        return sb_huber_terms_backward(context, t[DA], t[DY], t[A], t[B], DELTA, 1);
    case SMOOTH_L1:
        TRY(sb_smooth_l1_terms(context, t[Y], t[A], t[B], DELTA));
        return sb_smooth_l1_terms_backward(context, t[DA], t[DY], t[A], t[B], DELTA, 1);
    case SOFT_MARGIN:
        TRY(sb_soft_margin_terms(context, t[Y], t[A], t[B]));
        return sb_soft_margin_terms_backward(context, t[DA], t[DY], t[A], t[B]);
    case PROBABILITY:
        TRY(sb_probability_terms(context, t[Y], t[A], t[B]));
        return sb_probability_terms_backward(context, t[DA], t[DY], t[A], t[B]);
    default:
        return sb_logit_terms(context, t[Y], t[A], t[B], t[C]);
    }
}

// clang-format off
static scalar formula(int variant, scalar x, scalar t, scalar weight) {
    const scalar size = fabs(x - t), half = 0.5F;
    switch (variant) {
    case SQUARED: return (x - t) * (x - t);
    case HUBER: return size < DELTA ? half * size * size : DELTA * (size - half * DELTA);
    case SMOOTH_L1: return size < DELTA ? size * size * half / DELTA : size - half * DELTA;
    case SOFT_MARGIN: return log1p_of(exp_of(-x * t));
    case PROBABILITY: return (t - 1) * maximum(log1p_of(-x), -100) - t * maximum(log_of(x), -100);
    default: return (1 - t) * x - (weight == 1 ? 1 : (weight - 1) * t + 1) * log_sigmoid(x);
    }
}

static scalar gradient(int variant, scalar dy, scalar x, scalar t) {
    const scalar error = x - t, sign = (scalar)((error > 0) - (error < 0));
    switch (variant) {
    case SQUARED: return 2 * error * dy;
    case HUBER: return dy * (error < -DELTA ? -DELTA : error > DELTA ? DELTA : error);
    case SMOOTH_L1: return fabs(error) >= DELTA ? dy * sign : dy * error / DELTA;
    case SOFT_MARGIN: return t * dy * (sigmoid_of(t * x) - 1);
    default: return dy * error / maximum(x * (1 - x), (scalar)1e-12);
    }
}
// clang-format on

static void describe(sb_problem *p) {
    const int v = p->spec->op->variant;
    declare_map(p, (map_signature){.inputs = v == LOGIT ? 3 : 2,
                                   .gradients = v == LOGIT ? 0 : 1,
                                   .b_values = SB_VALUES_SMALL});
    if (v == PROBABILITY)
        make_probabilities(&p->operands[A]);
}

static void reference(sb_problem *p) {
    solve_map(p, formula);
    for (int64_t i = 0; i < p->operands[DA].count; i++)
        floats(p, DA)[i] = stored(
            gradient(p->spec->op->variant, floats(p, DY)[i], floats(p, A)[i], floats(p, B)[i]));
}

static const sb_case cases[] = {
    BRIEF(OP("squared_terms", SQUARED)),         BRIEF(OP("huber_terms", HUBER)),
    BRIEF(OP("smooth_l1_terms", SMOOTH_L1)),     BRIEF(OP("soft_margin_terms", SOFT_MARGIN)),
    BRIEF(OP("probability_terms", PROBABILITY)), BRIEF(OP("logit_terms", LOGIT)),
};
FAMILY(loss_terms, cases);
