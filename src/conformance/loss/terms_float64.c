// The reference of the terms of losses in float64. A case's sizes are the shape of x, and its
// option says whether there is a positive weight.
#include "conformance/doubles.h"

enum { X, TARGET, POSITIVE_WEIGHT, Y, DY, DX };
enum { WEIGHTED = 1 };
#define DELTA 0.7
#define FACTOR 0.3

static void describe(sb_problem *p) {
    const int formula = p->spec->op->variant;
    const int64_t *shape = p->spec->size;
    sb_array *x = sb_declare_typed(p, "x", SB_FLOAT64, SB_VALUES_WIDE, 2, shape);
    if (formula == SB_PROBABILITY_LOSS && !(p->spec->flags & SB_SPECIAL))
        x->adjusted = any_fraction;
    sb_declare_typed(p, "target", SB_FLOAT64, SB_VALUES_SMALL, 2, shape);
    sb_leave_out(
        sb_declare_typed(p, "positive_weight", SB_FLOAT64, SB_VALUES_POSITIVE, 1, shape + 1),
        !(p->spec->option & WEIGHTED));
    sb_declare(p, "y", SB_OUTPUT, SB_FLOAT64, 2, shape);
    if (formula != SB_LOGIT_LOSS) {
        sb_declare_typed(p, "dy", SB_FLOAT64, SB_VALUES_WIDE, 2, shape);
        sb_declare(p, "dx", SB_OUTPUT, SB_FLOAT64, 2, shape);
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_loss_formula formula = (sb_loss_formula)p->spec->op->variant;
    TRY(sb_loss_terms(context, t[Y], t[X], t[TARGET], t[POSITIVE_WEIGHT], formula, DELTA));
    if (formula == SB_LOGIT_LOSS)
        return SB_OK;
    return sb_loss_terms_backward(context, t[DX], t[DY], t[X], t[TARGET], formula, DELTA, FACTOR);
}

static double softplus(double x) {
    return unary_of(F64_LOG1P, unary_of(F64_EXP, x));
}

static double term(int formula, double x, double t, double weight) {
    const double size = fabs(x - t);
    switch (formula) {
    case SB_SQUARED_LOSS:
        return size * size;
    case SB_HUBER_LOSS:
        return size < DELTA ? 0.5 * size * size : DELTA * (size - 0.5 * DELTA);
    case SB_SMOOTH_L1_LOSS:
        return size < DELTA ? size * size * 0.5 / DELTA : size - 0.5 * DELTA;
    case SB_SOFT_MARGIN_LOSS:
        return softplus(-x * t);
    case SB_PROBABILITY_LOSS:
        return (t - 1) * extreme_of(unary_of(F64_LOG1P, -x), -100, false) -
               t * extreme_of(unary_of(F64_LOG, x), -100, false);
    default:
        return (1 - t) * x - (weight == 1 ? 1 : (weight - 1) * t + 1) *
                                 (extreme_of(x, 0, true) - softplus(-fabs(x)));
    }
}

static double gradient(int formula, double dy, double x, double t) {
    const double error = x - t, sign = error > 0 ? 1 : error < 0 ? -1 : error;
    switch (formula) {
    case SB_SQUARED_LOSS:
        return error * FACTOR * dy;
    case SB_HUBER_LOSS:
        return fabs(error) > DELTA ? dy * FACTOR * sign * DELTA : error * FACTOR * dy;
    case SB_SMOOTH_L1_LOSS:
        return fabs(error) < DELTA ? dy * FACTOR * error / DELTA : dy * FACTOR * sign;
    case SB_SOFT_MARGIN_LOSS:
        return t * dy * (unary_of(F64_SIGMOID, t * x) - 1);
    default:
        return dy * error / extreme_of(x * (1 - x), 1e-12, false);
    }
}

static void reference(sb_problem *p) {
    const int formula = p->spec->op->variant;
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        const double x = value_at(p, X, i), t = value_at(p, TARGET, i);
        const double weight =
            p->spec->option & WEIGHTED ? value_at(p, POSITIVE_WEIGHT, i % p->spec->size[1]) : 1;
        set_value(p, Y, i, term(formula, x, t, weight));
        if (formula != SB_LOGIT_LOSS)
            set_value(p, DX, i, gradient(formula, value_at(p, DY, i), x, t));
    }
}

// clang-format off
#define BOTH(op, option) {op, {2, 37}, option}, {op, {2, 67}, 0, SB_SPECIAL}
static const sb_case cases[] = {
    BOTH(OP("float64_squared_terms", SB_SQUARED_LOSS), 0),
    BOTH(OP("float64_huber_terms", SB_HUBER_LOSS), 0),
    BOTH(OP("float64_smooth_l1_terms", SB_SMOOTH_L1_LOSS), 0),
    BOTH(OP("float64_soft_margin_terms", SB_SOFT_MARGIN_LOSS), 0),
    BOTH(OP("float64_probability_terms", SB_PROBABILITY_LOSS), 0),
    BOTH(OP("float64_logit_terms", SB_LOGIT_LOSS), WEIGHTED),
};
// clang-format on
FAMILY(terms_float64, cases);
