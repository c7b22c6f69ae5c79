// Activations and their gradients in float64, as formulas of other ops. The formulas are in
// samebits/elementwise.h.
#include "ops/compose.h"

#define SQRT_HALF 0x1.6a09e667f3bcdp-1
#define NORMAL_PEAK 0x1.9884533d43651p-2 // 1 / sqrt(2 pi)
#define GELU_SCALE 0x1.9884533d43651p0   // sqrt(8 / pi)

static sb_tensor times(sb_call *call, sb_tensor a, sb_tensor b) {
    return sb_binary(call, sb_multiply, a, b);
}

static sb_tensor scaled(sb_call *call, sb_tensor x, double factor) {
    return sb_with_number(call, sb_multiply, x, factor);
}

static sb_tensor one_minus(sb_call *call, sb_tensor x) {
    return sb_binary(call, sb_subtract, sb_number(call, SB_FLOAT64, 1), x);
}

static sb_tensor clamped(sb_call *call, sb_tensor x, double low, double high) {
    return sb_with_number(call, sb_minimum, sb_with_number(call, sb_maximum, x, low), high);
}

static sb_tensor where_above(sb_call *call, sb_tensor x, double bound, sb_tensor a, sb_tensor b) {
    return sb_chosen(call, sb_compared_with(call, sb_greater, x, bound), a, b);
}

static sb_tensor softplus(sb_call *call, sb_tensor x) {
    return sb_with_number(call, sb_logaddexp, x, 0);
}

// Returns x * x * factor + 1.
static sb_tensor parabola(sb_call *call, sb_tensor x, double factor) {
    return sb_with_number(call, sb_add, scaled(call, times(call, x, x), factor), 1);
}

// SiLU, both forms of GELU, and Mish are x times a gate, which this returns.
static sb_tensor gate_of(sb_call *call, sb_activation_kind kind, sb_tensor x) {
    switch (kind) {
    case SB_SILU:
        return sb_unary(call, sb_sigmoid, x);
    case SB_GELU:
        return scaled(call, sb_unary(call, sb_erfc, scaled(call, x, -SQRT_HALF)), 0.5);
    case SB_GELU_TANH:
        return sb_unary(call, sb_sigmoid,
                        scaled(call, times(call, parabola(call, x, 0.044715), x), GELU_SCALE));
    default:
        return sb_unary(call, sb_tanh, softplus(call, x));
    }
}

// Returns x times the derivative of its gate.
static sb_tensor gate_term(sb_call *call, sb_activation_kind kind, sb_tensor x, sb_tensor gate) {
    if (kind == SB_GELU) {
        const sb_tensor bell = sb_unary(call, sb_exp, scaled(call, times(call, x, x), -0.5));
        return times(call, x, scaled(call, bell, NORMAL_PEAK));
    }
    if (kind == SB_MISH)
        return times(call, times(call, x, sb_unary(call, sb_sigmoid, x)),
                     one_minus(call, times(call, gate, gate)));
    if (kind == SB_GELU_TANH)
        x = times(call, x, scaled(call, parabola(call, x, 0.134145), GELU_SCALE));
    return times(call, times(call, x, one_minus(call, gate)), gate);
}

static sb_tensor result_of(sb_call *call, const sb_activation *a, sb_tensor x) {
    switch (a->kind) {
    case SB_SOFTPLUS: {
        const sb_tensor z = scaled(call, x, a->beta);
        return where_above(call, z, a->threshold, x,
                           sb_with_number(call, sb_divide, softplus(call, z), a->beta));
    }
    case SB_LOG_SIGMOID:
        return sb_unary(call, sb_negate, softplus(call, sb_unary(call, sb_negate, x)));
    case SB_SCALED_ELU: {
        const sb_tensor curve = sb_unary(call, sb_expm1, scaled(call, x, a->rate));
        return scaled(call, where_above(call, x, 0, x, scaled(call, curve, a->alpha)), a->scale);
    }
    case SB_HARDSIGMOID:
    case SB_HARDSWISH: {
        const sb_tensor ramp = clamped(call, sb_with_number(call, sb_add, x, 3), 0, 6);
        return sb_with_number(call, sb_divide,
                              a->kind == SB_HARDSWISH ? times(call, x, ramp) : ramp, 6);
    }
    case SB_LOGIT: {
        const sb_tensor p = clamped(call, x, a->low, a->high);
        return sb_unary(call, sb_log, sb_binary(call, sb_divide, p, one_minus(call, p)));
    }
    default:
        return times(call, x, gate_of(call, a->kind, x));
    }
}

static sb_tensor elu_slope(sb_call *call, const sb_activation *a, sb_tensor x) {
    const sb_tensor scale = sb_number(call, SB_FLOAT64, a->scale);
    sb_tensor height; // of the curve above its asymptote
    if (a->is_result) {
        height = sb_binary(call, sb_add, x, scaled(call, scale, a->alpha));
    } else {
        const sb_tensor curve = sb_unary(call, sb_exp, scaled(call, x, a->rate));
        height = times(call, scaled(call, curve, a->alpha), scale);
    }
    return where_above(call, x, 0, scale, scaled(call, height, a->rate));
}

static sb_tensor hardswish_gradient(sb_call *call, sb_tensor dy, sb_tensor x) {
    const sb_tensor slope =
        sb_with_number(call, sb_add, sb_with_number(call, sb_divide, x, 3), 0.5);
    const sb_tensor dx =
        sb_chosen(call, sb_compared_with(call, sb_greater_equal, x, 3), dy, times(call, dy, slope));
    return sb_chosen(call, sb_compared_with(call, sb_less_equal, x, -3),
                     sb_number(call, SB_FLOAT64, 0), dx);
}

static sb_tensor gradient_of(sb_call *call, const sb_activation *a, sb_tensor dy, sb_tensor x) {
    switch (a->kind) {
    case SB_SOFTPLUS: {
        const sb_tensor z = scaled(call, x, a->beta);
        return where_above(call, z, a->threshold, dy,
                           times(call, dy, sb_unary(call, sb_sigmoid, z)));
    }
    case SB_LOG_SIGMOID:
        return times(call, dy, sb_unary(call, sb_sigmoid, sb_unary(call, sb_negate, x)));
    case SB_SCALED_ELU:
        return times(call, dy, elu_slope(call, a, x));
    case SB_HARDSIGMOID:
        return sb_chosen_or(call, sb_compared_with(call, sb_less, sb_unary(call, sb_abs, x), 3),
                            sb_with_number(call, sb_divide, dy, 6), 0);
    case SB_HARDSWISH:
        return hardswish_gradient(call, dy, x);
    case SB_LOGIT:
        return sb_chosen_or(call, sb_compared(call, sb_equal, x, clamped(call, x, a->low, a->high)),
                            sb_binary(call, sb_divide, dy, times(call, x, one_minus(call, x))),
                            a->outside);
    default: {
        const sb_tensor gate = gate_of(call, a->kind, x);
        return times(call, dy, sb_binary(call, sb_add, gate, gate_term(call, a->kind, x, gate)));
    }
    }
}

// A selection keeps the bits of a NaN, and the product with 1 makes that the canonical one.
static void store(sb_call *call, sb_tensor y, sb_tensor result) {
    const sb_tensor one = sb_number(call, SB_FLOAT64, 1);
    SB_STEP(call, sb_multiply, y, result, one);
}

static void check_input(sb_call *call, const char *name, sb_tensor x, sb_tensor output) {
    sb_check(call, name, x, SB_FLOAT64, SB_IN_PLACE);
    sb_check_broadcast(call, name, x, output.rank, output.shape);
}

static bool check_activation(sb_call *call, const sb_activation *activation) {
    sb_require(call, activation != NULL, "the activation is NULL");
    if (activation)
        sb_require(call, (unsigned)activation->kind <= SB_LOGIT, "the kind %d is unknown",
                   (int)activation->kind);
    return activation && sb_call_ok(call);
}

sb_status sb_float64_activation(sb_context *context, sb_tensor y, sb_tensor x,
                                const sb_activation *activation) {
    sb_call call = sb_call_begin(context, "sb_float64_activation");
    sb_check(&call, "y", y, SB_FLOAT64, SB_OUT);
    check_input(&call, "x", x, y);
    if (check_activation(&call, activation))
        store(&call, y, result_of(&call, activation, x));
    return sb_call_end(&call);
}

sb_status sb_float64_activation_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor x, const sb_activation *activation) {
    sb_call call = sb_call_begin(context, "sb_float64_activation_backward");
    sb_check(&call, "dx", dx, SB_FLOAT64, SB_OUT);
    check_input(&call, "dy", dy, dx);
    check_input(&call, "x", x, dx);
    if (check_activation(&call, activation))
        store(&call, dx, gradient_of(&call, activation, dy, x));
    return sb_call_end(&call);
}
