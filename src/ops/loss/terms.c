// The terms of a loss that the caller names, for any float type. In float64 they are formulas of
// other ops, with the roundings of the float32 kernels in cl/elementwise/loss_terms.cl.
#include "ops/compose.h"
#include "runtime/rounding.h"

#define LOWEST_LOGARITHM (-100.0)
#define LEAST_VARIANCE 1e-12

static sb_tensor times(sb_call *call, sb_tensor a, sb_tensor b) {
    return sb_binary(call, sb_multiply, a, b);
}

static sb_tensor minus(sb_call *call, sb_tensor a, sb_tensor b) {
    return sb_binary(call, sb_subtract, a, b);
}

static sb_tensor one_minus(sb_call *call, sb_tensor x) {
    return minus(call, sb_number(call, x.dtype, 1), x);
}

static sb_tensor regression_terms(sb_call *call, sb_tensor x, sb_tensor target,
                                  sb_loss_formula formula, double delta) {
    const sb_tensor distance = sb_unary(call, sb_abs, minus(call, x, target));
    if (formula == SB_SQUARED_LOSS)
        return times(call, distance, distance);
    const sb_tensor bend = sb_number(call, x.dtype, delta), half = sb_number(call, x.dtype, 0.5);
    const sb_tensor is_near = sb_compared(call, sb_less, distance, bend);
    const sb_tensor linear = minus(call, distance, times(call, bend, half));
    if (formula == SB_HUBER_LOSS) {
        const sb_tensor quadratic = times(call, times(call, distance, half), distance);
        return sb_chosen(call, is_near, quadratic, times(call, linear, bend));
    }
    const sb_tensor quadratic = times(call, times(call, distance, distance), half);
    return sb_chosen(call, is_near, sb_binary(call, sb_divide, quadratic, bend), linear);
}

static sb_tensor probability_terms(sb_call *call, sb_tensor x, sb_tensor target) {
    const sb_tensor lowest = sb_number(call, x.dtype, LOWEST_LOGARITHM);
    const sb_tensor of_miss =
        sb_binary(call, sb_maximum, sb_unary(call, sb_log1p, sb_unary(call, sb_negate, x)), lowest);
    const sb_tensor of_hit = sb_binary(call, sb_maximum, sb_unary(call, sb_log, x), lowest);
    const sb_tensor missed = times(call, sb_with_number(call, sb_subtract, target, 1), of_miss);
    return minus(call, missed, times(call, target, of_hit));
}

static sb_tensor log1p_of_exp(sb_call *call, sb_tensor x) {
    return sb_unary(call, sb_log1p, sb_unary(call, sb_exp, x));
}

static sb_tensor logit_terms(sb_call *call, sb_tensor x, sb_tensor target,
                             sb_tensor positive_weight) {
    const sb_tensor tail = log1p_of_exp(call, sb_unary(call, sb_negate, sb_unary(call, sb_abs, x)));
    const sb_tensor log_sigmoid = minus(call, sb_with_number(call, sb_minimum, x, 0), tail);
    const sb_tensor extra = sb_with_number(call, sb_subtract, positive_weight, 1);
    const sb_tensor has_extra = sb_compared_with(call, sb_not_equal, extra, 0);
    const sb_tensor weight = sb_with_number(call, sb_add, times(call, extra, target), 1);
    const sb_tensor hit = times(call, sb_chosen_or(call, has_extra, weight, 1), log_sigmoid);
    return minus(call, times(call, one_minus(call, target), x), hit);
}

static sb_tensor float64_terms(sb_call *call, sb_tensor x, sb_tensor target,
                               sb_tensor positive_weight, sb_loss_formula formula, double delta) {
    switch (formula) {
    case SB_SOFT_MARGIN_LOSS:
        return log1p_of_exp(call, times(call, sb_unary(call, sb_negate, x), target));
    case SB_PROBABILITY_LOSS:
        return probability_terms(call, x, target);
    case SB_LOGIT_LOSS:
        return logit_terms(call, x, target, positive_weight);
    default:
        return regression_terms(call, x, target, formula, delta);
    }
}

static sb_tensor regression_gradient(sb_call *call, sb_tensor dy, sb_tensor error,
                                     sb_loss_formula formula, double delta, double factor) {
    const sb_tensor quadratic = times(call, sb_with_number(call, sb_multiply, error, factor), dy);
    if (formula == SB_SQUARED_LOSS)
        return quadratic;
    const sb_tensor bend = sb_number(call, dy.dtype, delta), size = sb_unary(call, sb_abs, error);
    const sb_tensor scaled = sb_with_number(call, sb_multiply, dy, factor);
    const sb_tensor linear = times(call, scaled, sb_signs(call, error));
    if (formula == SB_HUBER_LOSS) {
        const sb_tensor is_far = sb_compared(call, sb_greater, size, bend);
        return sb_chosen(call, is_far, times(call, linear, bend), quadratic);
    }
    const sb_tensor is_near = sb_compared(call, sb_less, size, bend);
    return sb_chosen(call, is_near, sb_binary(call, sb_divide, times(call, scaled, error), bend),
                     linear);
}

static sb_tensor float64_gradient(sb_call *call, sb_tensor dy, sb_tensor x, sb_tensor target,
                                  sb_loss_formula formula, double delta, double factor) {
    if (formula == SB_SOFT_MARGIN_LOSS) {
        const sb_tensor chance = sb_unary(call, sb_sigmoid, times(call, target, x));
        const sb_tensor slope = sb_with_number(call, sb_subtract, chance, 1);
        return times(call, times(call, target, dy), slope);
    }
    const sb_tensor error = minus(call, x, target);
    if (formula != SB_PROBABILITY_LOSS)
        return regression_gradient(call, dy, error, formula, delta, factor);
    const sb_tensor variance =
        sb_with_number(call, sb_maximum, times(call, x, one_minus(call, x)), LEAST_VARIANCE);
    return sb_binary(call, sb_divide, times(call, dy, error), variance);
}

// Checks that an input fits the output y, and returns it in the type in which the op computes.
static sb_tensor checked_input(sb_call *call, const char *name, sb_tensor x, sb_tensor y) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, SB_IN);
    sb_check_broadcast(call, name, x, y.rank, y.shape);
    return sb_call_ok(call) ? sb_as_type(call, x, sb_working_type(y)) : x;
}

static void run_float32_terms(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor target,
                              sb_tensor positive_weight, sb_loss_formula formula, float delta) {
    if (formula == SB_SQUARED_LOSS)
        SB_STEP(call, sb_squared_terms, y, x, target);
    else if (formula == SB_HUBER_LOSS)
        SB_STEP(call, sb_huber_terms, y, x, target, delta);
    else if (formula == SB_SMOOTH_L1_LOSS)
        SB_STEP(call, sb_smooth_l1_terms, y, x, target, delta);
    else if (formula == SB_SOFT_MARGIN_LOSS)
        SB_STEP(call, sb_soft_margin_terms, y, x, target);
    else if (formula == SB_PROBABILITY_LOSS)
        SB_STEP(call, sb_probability_terms, y, x, target);
    else
        SB_STEP(call, sb_logit_terms, y, x, target, positive_weight);
}

sb_status sb_loss_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                        sb_tensor positive_weight, sb_loss_formula formula, double delta) {
    sb_call call = sb_call_begin(context, "sb_loss_terms");
    sb_require(&call, formula >= SB_SQUARED_LOSS && formula <= SB_LOGIT_LOSS,
               "the formula is %d, which is no sb_loss_formula", (int)formula);
    sb_require(&call, formula == SB_LOGIT_LOSS || !sb_is_present(positive_weight),
               "only SB_LOGIT_LOSS takes a positive_weight");
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    x = checked_input(&call, "x", x, y);
    target = checked_input(&call, "target", target, y);
    if (sb_is_present(positive_weight))
        positive_weight = checked_input(&call, "positive_weight", positive_weight, y);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    if (formula == SB_LOGIT_LOSS && !sb_is_present(positive_weight))
        positive_weight = sb_number(&call, x.dtype, 1);
    if (y.dtype == SB_FLOAT64)
        sb_store(&call, y, float64_terms(&call, x, target, positive_weight, formula, delta));
    else
        run_float32_terms(&call, y, x, target, positive_weight, formula, sb_narrowed(delta));
    return sb_call_end(&call);
}

static void run_float32_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 sb_tensor target, sb_loss_formula formula, float delta,
                                 float factor) {
    if (formula == SB_SQUARED_LOSS)
        SB_STEP(call, sb_squared_terms_backward, dx, dy, x, target, factor);
    else if (formula == SB_HUBER_LOSS)
        SB_STEP(call, sb_huber_terms_backward, dx, dy, x, target, delta, factor);
    else if (formula == SB_SMOOTH_L1_LOSS)
        SB_STEP(call, sb_smooth_l1_terms_backward, dx, dy, x, target, delta, factor);
    else if (formula == SB_SOFT_MARGIN_LOSS)
        SB_STEP(call, sb_soft_margin_terms_backward, dx, dy, x, target);
    else
        SB_STEP(call, sb_probability_terms_backward, dx, dy, x, target);
}

sb_status sb_loss_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 sb_tensor target, sb_loss_formula formula, double delta,
                                 double factor) {
    sb_call call = sb_call_begin(context, "sb_loss_terms_backward");
    sb_require(&call, formula >= SB_SQUARED_LOSS && formula < SB_LOGIT_LOSS,
               "the formula is %d, which is no sb_loss_formula with a gradient", (int)formula);
    sb_check_kind(&call, "dx", dx, TYPE_KIND_FLOAT, SB_OUT);
    dy = checked_input(&call, "dy", dy, dx);
    x = checked_input(&call, "x", x, dx);
    target = checked_input(&call, "target", target, dx);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    if (dx.dtype == SB_FLOAT64)
        sb_store(&call, dx, float64_gradient(&call, dy, x, target, formula, delta, factor));
    else
        run_float32_gradient(&call, dx, dy, x, target, formula, sb_narrowed(delta),
                             sb_narrowed(factor));
    return sb_call_end(&call);
}
