// The reference and the cases of the activations, each with its gradients. map.h explains their
// sizes and options.
#include "conformance/elementwise/map.h"

#define SLOPE 0.3F
#define ELU_ALPHA 1.3F
#define ALPHA 0.5F
#define BETA 1.7F
#define THRESHOLD 15.0F
#define LOW 0.05F
#define HIGH 0.9F
#define GELU_SCALE ((scalar)0.7978845608028654)   // sqrt(2 / pi)
#define NORMAL_PEAK ((scalar)0.39894228040143268) // 1 / sqrt(2 pi)

static const scalar half = 0.5F;

static scalar normal_cdf(scalar x) {
    return fma(erf_of(x * (scalar)0.70710678118654752), half, half);
}
static scalar gelu_tanh_factor(scalar x) {
    return tanh_of((x + x * x * x * (scalar)0.044715) * GELU_SCALE);
}
static scalar gelu_tanh_slope(scalar x) {
    const scalar t = gelu_tanh_factor(x);
    const scalar inner_slope = (x * x * (scalar)(3 * 0.044715) + 1) * GELU_SCALE;
    return (t + 1) * half + x * half * (1 - t * t) * inner_slope;
}
static scalar tanh_of_softplus(scalar x) {
    return tanh_of(x > 20 ? x : log1p_of(exp_of(x)));
}
static scalar mish_slope(scalar x) {
    const scalar t = tanh_of_softplus(x);
    return t + x * sigmoid_of(x) * (1 - t * t);
}
static scalar logit(scalar p) {
    return log_of(p / (1 - p));
}

// clang-format off
enum {
    TANH, SIGMOID, LOG_SIGMOID, LOGIT, RELU, ELU, SCALED_ELU, SILU, GELU, GELU_TANH, SOFTPLUS, MISH,
    LEAKY_RELU, HARDSIGMOID, HARDSWISH, CLAMP,
    PRELU, GLU, // of two inputs
};

static sb_status run_forward(sb_context *context, const sb_tensor *t, int variant) {
    switch (variant) {
    case TANH: return sb_tanh(context, t[Y], t[A]);
    case SIGMOID: return sb_sigmoid(context, t[Y], t[A]);
    case LOG_SIGMOID: return sb_log_sigmoid(context, t[Y], t[A]);
    case LOGIT: return sb_logit(context, t[Y], t[A], LOW, HIGH);
    case RELU: return sb_relu(context, t[Y], t[A]);
    case ELU: return sb_elu(context, t[Y], t[A], ELU_ALPHA);
    case SCALED_ELU: return sb_scaled_elu(context, t[Y], t[A], ALPHA, BETA, SLOPE);
    case SILU: return sb_silu(context, t[Y], t[A]);
    case GELU: return sb_gelu(context, t[Y], t[A]);
    case GELU_TANH: return sb_gelu_tanh(context, t[Y], t[A]);
    case SOFTPLUS: return sb_softplus(context, t[Y], t[A], BETA, THRESHOLD);
    case MISH: return sb_mish(context, t[Y], t[A]);
    case LEAKY_RELU: return sb_leaky_relu(context, t[Y], t[A], SLOPE);
    case HARDSIGMOID: return sb_hardsigmoid(context, t[Y], t[A]);
    case HARDSWISH: return sb_hardswish(context, t[Y], t[A]);
    case CLAMP: return sb_clamp(context, t[Y], t[A], -2, 1);
    case PRELU: return sb_prelu(context, t[Y], t[A], t[B]);
    default: return sb_glu(context, t[Y], t[A], t[B]);
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    TRY(run_forward(context, t, p->spec->op->variant));
    switch (p->spec->op->variant) {
    case TANH: return sb_tanh_backward(context, t[DA], t[DY], t[Y]);
    case SIGMOID: return sb_sigmoid_backward(context, t[DA], t[DY], t[Y]);
    case LOG_SIGMOID: return sb_log_sigmoid_backward(context, t[DA], t[DY], t[A]);
    case LOGIT: return sb_logit_backward(context, t[DA], t[DY], t[A], LOW, HIGH, 0);
    case RELU: return sb_relu_backward(context, t[DA], t[DY], t[A]);
    case ELU: return sb_elu_backward(context, t[DA], t[DY], t[A], ELU_ALPHA);
    case SCALED_ELU: return sb_scaled_elu_backward(context, t[DA], t[DY], t[Y], t[A], ALPHA * BETA, BETA, SLOPE);
    case SILU: return sb_silu_backward(context, t[DA], t[DY], t[A]);
    case GELU: return sb_gelu_backward(context, t[DA], t[DY], t[A]);
    case GELU_TANH: return sb_gelu_tanh_backward(context, t[DA], t[DY], t[A]);
    case SOFTPLUS: return sb_softplus_backward(context, t[DA], t[DY], t[A], BETA, THRESHOLD);
    case MISH: return sb_mish_backward(context, t[DA], t[DY], t[A]);
    case LEAKY_RELU: return sb_leaky_relu_backward(context, t[DA], t[DY], t[A], SLOPE);
    case HARDSIGMOID: return sb_hardsigmoid_backward(context, t[DA], t[DY], t[A]);
    case HARDSWISH: return sb_hardswish_backward(context, t[DA], t[DY], t[A]);
    case CLAMP: return sb_clamp_backward(context, t[DA], t[DY], t[A], -2, 1);
    case PRELU:
        TRY(sb_prelu_slope_terms(context, t[DB], t[DY], t[A]));
        return sb_prelu_backward(context, t[DA], t[DY], t[A], t[B]);
    default:
        TRY(sb_glu_gate_backward(context, t[DB], t[DY], t[A], t[B]));
        return sb_glu(context, t[DA], t[DY], t[B]);
    }
}

static scalar formula(int variant, scalar x, scalar b, scalar c) {
    (void)c;
    switch (variant) {
    case TANH: return tanh_of(x);
    case SIGMOID: return sigmoid_of(x);
    case LOG_SIGMOID: return log_sigmoid(x);
    case LOGIT: return logit(x < LOW ? LOW : x > HIGH ? HIGH : x);
    case RELU: return x <= 0 ? 0 : x;
    case ELU: return x <= 0 ? ELU_ALPHA * expm1_of(x) : x;
    case SCALED_ELU: return (x > 0 ? x : expm1_of(x * SLOPE) * ALPHA) * BETA;
    case SILU: return x * sigmoid_of(x);
    case GELU: return x * normal_cdf(x);
    case GELU_TANH: return x * half * (gelu_tanh_factor(x) + 1);
    case SOFTPLUS: return x * BETA > THRESHOLD ? x : log1p_of(exp_of(x * BETA)) / BETA;
    case MISH: return x * tanh_of_softplus(x);
    case LEAKY_RELU: return x > 0 ? x : x * SLOPE;
    case HARDSIGMOID: return minimum(maximum(x + 3, 0), 6) / 6;
    case HARDSWISH: return x * minimum(maximum(x + 3, 0), 6) / 6;
    case CLAMP: return minimum(maximum(x, -2), 1);
    case PRELU: return x > 0 ? x : x * b;
    default: return x * sigmoid_of(b);
    }
}

// Returns the gradient of x, wherever passes_gradient is false.
static scalar gradient(int variant, scalar dy, scalar y, scalar x, scalar b) {
    switch (variant) {
    case TANH: return dy * fma(-y, y, (scalar)1);
    case SIGMOID: return dy * fma(-y, y, y);
    case LOG_SIGMOID: return dy * sigmoid_of(-x);
    case LOGIT: return x >= LOW && x <= HIGH ? dy / (x * (1 - x)) : 0;
    case RELU: return x <= 0 ? 0 : dy;
    case ELU: return dy * (x <= 0 ? ELU_ALPHA * exp_of(x) : 1);
    case SCALED_ELU: return dy * (x > 0 ? BETA : (y + ALPHA * BETA) * SLOPE);
    case SILU: return dy * (sigmoid_of(x) * fma(x, 1 - sigmoid_of(x), (scalar)1));
    case GELU: return dy * fma(x * NORMAL_PEAK, exp_of(x * -half * x), normal_cdf(x));
    case GELU_TANH: return dy * gelu_tanh_slope(x);
    case SOFTPLUS: return dy * exp_of(x * BETA) / (exp_of(x * BETA) + 1);
    case MISH: return dy * mish_slope(x);
    case LEAKY_RELU: return dy * SLOPE;
    case HARDSIGMOID: return fabs(x) < 3 ? dy * (scalar)(1.0 / 6) : 0;
    case HARDSWISH: return x <= -3 ? 0 : dy * (x / 3 + half);
    case CLAMP: return 0;
    case PRELU: return dy * b;
    default: return dy * sigmoid_of(b);
    }
}
// clang-format on

// Returns whether the gradient is dy itself, with the bits of any NaN.
static bool passes_gradient(int v, scalar x) {
    return ((v == LEAKY_RELU || v == PRELU) && x > 0) || (v == CLAMP && !(x <= -2 || x >= 1)) ||
           (v == HARDSWISH && !(x < 3)) || (v == SOFTPLUS && x * BETA > THRESHOLD);
}

static void describe(sb_problem *p) {
    const int v = p->spec->op->variant, inputs = v < PRELU ? 1 : 2;
    declare_map(p, (map_signature){.inputs = inputs,
                                   .gradients = inputs,
                                   .b_values = v == PRELU ? SB_VALUES_SMALL : SB_VALUES_WIDE});
    if (v == LOGIT)
        make_probabilities(&p->operands[A]);
}

static void reference(sb_problem *p) {
    const int v = p->spec->op->variant;
    solve_map(p, formula);
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        const scalar x = floats(p, A)[i], b = input_at(p, B, i), dy = floats(p, DY)[i];
        floats(p, DA)[i] =
            passes_gradient(v, x) ? dy : stored(gradient(v, dy, floats(p, Y)[i], x, b));
        if (v == PRELU)
            floats(p, DB)[i] = stored(x > 0 ? 0 : x * dy);
        if (v == GLU)
            floats(p, DB)[i] = stored((1 - sigmoid_of(b)) * sigmoid_of(b) * x * dy);
    }
}

static const sb_case cases[] = {
    BASIC(OP("tanh", TANH)),
    BASIC(OP("sigmoid", SIGMOID)),
    USUAL_AND_LARGE(OP("relu", RELU)),
    USUAL_AND_LARGE(OP("elu", ELU)),
    USUAL_AND_LARGE(OP("silu", SILU)),
    USUAL_AND_LARGE(OP("gelu", GELU)),
    USUAL(OP("gelu_tanh", GELU_TANH)),
    BRIEF(OP("log_sigmoid", LOG_SIGMOID)),
    BRIEF(OP("logit", LOGIT)),
    BRIEF(OP("scaled_elu", SCALED_ELU)),
    BRIEF(OP("softplus", SOFTPLUS)),
    BRIEF(OP("mish", MISH)),
    BRIEF(OP("leaky_relu", LEAKY_RELU)),
    BRIEF(OP("hardsigmoid", HARDSIGMOID)),
    BRIEF(OP("hardswish", HARDSWISH)),
    BRIEF(OP("clamp", CLAMP)),
    BRIEF(OP("prelu", PRELU)),
    BRIEF(OP("glu", GLU)),
    {OP("relu", RELU), {0, 3}},
    {OP("clamp", CLAMP), {1, 40}, 0, SB_TIES},
    {OP("prelu", PRELU), {1, 40}, 0, SB_SUBNORMAL},
    {OP("tanh", TANH), {100003}, 1, SB_LARGE},
    {OP("sigmoid", SIGMOID), {100003}, 1, SB_LARGE},
};
FAMILY(activation, cases);
