// Sizes: rows, columns. The formulas of cl/elementwise/piecewise.cl and cl/elementwise/logistic.cl, each with its gradient
// where it has one.
#include "conformance/reference.h"

// clang-format off
typedef enum variant {
    // Of x alone.
    FRACTION, RSQRT, CLAMP, LOGIT, LEAKY_RELU, HARDSIGMOID, HARDSWISH, SOFTPLUS, MISH, LOG_SIGMOID,
    SCALED_ELU,
    // And of b.
    LOGADDEXP, XLOGY, PRELU, GLU, SQUARED, HUBER, SMOOTH_L1, SOFT_MARGIN, PROBABILITY,
    // And of c.
    ADD_PRODUCT, ADD_QUOTIENT, LOGIT_TERMS,
} variant;
// clang-format on
enum { X, B, C, Y, DY, DX, DB };
enum { ANY_BITS = 1 };
#define SLOPE 0.3F
#define BEND 0.7F
#define ALPHA 0.5F
#define BETA 1.7F
#define THRESHOLD 15.0F
#define LOW 0.05F
#define HIGH 0.9F

static bool has_gradient(variant v) {
    return v > RSQRT && v != LOGADDEXP && v != XLOGY && v < ADD_PRODUCT;
}

static uint64_t without_sign(const sb_array *operand, uint64_t bits, uint32_t choice) {
    (void)operand;
    (void)choice;
    return bits & INT32_MAX;
}

static void describe(sb_problem *p) {
    const variant v = (variant)p->spec->op->variant;
    const bool is_any = p->spec->option == ANY_BITS, takes_chances = v == LOGIT || v == PROBABILITY;
    const sb_values usual = takes_chances ? SB_VALUES_SMALL : SB_VALUES_WIDE;
    const sb_values second = v == XLOGY ? SB_VALUES_POSITIVE : v == GLU ? usual : SB_VALUES_SMALL;
    sb_declare_input(p, "x", is_any ? SB_VALUES_ANY : usual, 2, p->spec->size)->adjusted =
        takes_chances && !is_any ? without_sign : NULL;
    sb_leave_out(sb_declare_input(p, "b", second, 2, p->spec->size), v < LOGADDEXP);
    sb_leave_out(sb_declare_input(p, "c", SB_VALUES_WIDE, 2, p->spec->size), v < ADD_PRODUCT);
    sb_declare_output(p, "y", 2, p->spec->size);
    sb_leave_out(sb_declare_gradient(p, "dy", &p->operands[Y]), !has_gradient(v));
    sb_leave_out(sb_declare_gradient(p, "dx", &p->operands[X]), !has_gradient(v));
    sb_leave_out(sb_declare_gradient(p, "db", &p->operands[B]), v != PRELU && v != GLU);
}

static sb_status run_forward(sb_context *context, const sb_tensor *t, variant v) {
    // clang-format off
    switch (v) {
    case FRACTION: return sb_fraction(context, t[Y], t[X]);
    case RSQRT: return sb_rsqrt(context, t[Y], t[X]);
    case CLAMP: return sb_clamp(context, t[Y], t[X], -2, 1);
    case LOGIT: return sb_logit(context, t[Y], t[X], LOW, HIGH);
    case LEAKY_RELU: return sb_leaky_relu(context, t[Y], t[X], SLOPE);
    case HARDSIGMOID: return sb_hardsigmoid(context, t[Y], t[X]);
    case HARDSWISH: return sb_hardswish(context, t[Y], t[X]);
    case SOFTPLUS: return sb_softplus(context, t[Y], t[X], BETA, THRESHOLD);
    case MISH: return sb_mish(context, t[Y], t[X]);
    case LOG_SIGMOID: return sb_log_sigmoid(context, t[Y], t[X]);
    case SCALED_ELU: return sb_scaled_elu(context, t[Y], t[X], ALPHA, BETA, SLOPE);
    case LOGADDEXP: return sb_logaddexp(context, t[Y], t[X], t[B]);
    case XLOGY: return sb_xlogy(context, t[Y], t[X], t[B]);
    case PRELU: return sb_prelu(context, t[Y], t[X], t[B]);
    case GLU: return sb_glu(context, t[Y], t[X], t[B]);
    case SQUARED: return sb_squared_terms(context, t[Y], t[X], t[B]);
    case HUBER: return sb_huber_terms(context, t[Y], t[X], t[B], BEND);
    case SMOOTH_L1: return sb_smooth_l1_terms(context, t[Y], t[X], t[B], BEND);
    case SOFT_MARGIN: return sb_soft_margin_terms(context, t[Y], t[X], t[B]);
    case PROBABILITY: return sb_probability_terms(context, t[Y], t[X], t[B]);
    case ADD_PRODUCT: return sb_add_product(context, t[Y], t[X], t[B], t[C], SLOPE);
    case ADD_QUOTIENT: return sb_add_quotient(context, t[Y], t[X], t[B], t[C], SLOPE);
    default: return sb_logit_terms(context, t[Y], t[X], t[B], t[C]);
    }
    // clang-format on
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const variant v = (variant)p->spec->op->variant;
    TRY(run_forward(context, t, v));
    if (v == PRELU)
        TRY(sb_prelu_slope_terms(context, t[DB], t[DY], t[X]));
    if (v == GLU)
        TRY(sb_glu_gate_backward(context, t[DB], t[DY], t[X], t[B]));
    // clang-format off
    switch (v) {
    case CLAMP: return sb_clamp_backward(context, t[DX], t[DY], t[X], -2, 1);
    case LOGIT: return sb_logit_backward(context, t[DX], t[DY], t[X], LOW, HIGH, 0);
    case LEAKY_RELU: return sb_leaky_relu_backward(context, t[DX], t[DY], t[X], SLOPE);
    case HARDSIGMOID: return sb_hardsigmoid_backward(context, t[DX], t[DY], t[X]);
    case HARDSWISH: return sb_hardswish_backward(context, t[DX], t[DY], t[X]);
    case SOFTPLUS: return sb_softplus_backward(context, t[DX], t[DY], t[X], BETA, THRESHOLD);
    case MISH: return sb_mish_backward(context, t[DX], t[DY], t[X]);
    case LOG_SIGMOID: return sb_log_sigmoid_backward(context, t[DX], t[DY], t[X]);
    case SCALED_ELU: return sb_scaled_elu_backward(context, t[DX], t[DY], t[Y], t[X], ALPHA * BETA, BETA, SLOPE);
    case PRELU: return sb_prelu_backward(context, t[DX], t[DY], t[X], t[B]);
    case GLU: return sb_glu(context, t[DX], t[DY], t[B]);
    case SQUARED: return sb_squared_terms_backward(context, t[DX], t[DY], t[X], t[B], 2);
    case HUBER: return sb_huber_terms_backward(context, t[DX], t[DY], t[X], t[B], BEND, 1);
    case SMOOTH_L1: return sb_smooth_l1_terms_backward(context, t[DX], t[DY], t[X], t[B], BEND, 1);
    case SOFT_MARGIN: return sb_soft_margin_terms_backward(context, t[DX], t[DY], t[X], t[B]);
    case PROBABILITY: return sb_probability_terms_backward(context, t[DX], t[DY], t[X], t[B]);
    default: return SB_OK;
    }
    // clang-format on
}

static scalar maximum(scalar a, scalar b) {
    return beats(a, b, false) ? a : b;
}
static scalar minimum(scalar a, scalar b) {
    return beats(a, b, true) ? a : b;
}
static scalar plain_softplus(scalar x) {
    return x > 20 ? x : log1p_of(exp_of(x));
}
static scalar log_sigmoid(scalar x) {
    return minimum(x, 0) - log1p_of(exp_of(-fabs(x)));
}

static scalar result(variant v, scalar x, scalar b, scalar c) {
    const scalar distance = fabs(x - b), half = 0.5F, ramp = minimum(maximum(x + 3, 0), 6);
    const scalar chance = x < LOW ? LOW : x > HIGH ? HIGH : x;
    const scalar top = x >= b ? x : b, other = x >= b ? b : x;
    // clang-format off
    switch (v) {
    case FRACTION: return x - trunc(x);
    case RSQRT: return 1 / sqrt(x);
    case CLAMP: return minimum(maximum(x, -2), 1);
    case LOGIT: return log_of(chance / (1 - chance));
    case LEAKY_RELU: return x > 0 ? x : x * SLOPE;
    case HARDSIGMOID: return ramp / 6;
    case HARDSWISH: return x * ramp / 6;
    case SOFTPLUS: return x * BETA > THRESHOLD ? x : log1p_of(exp_of(x * BETA)) / BETA;
    case MISH: return x * tanh_of(plain_softplus(x));
    case LOG_SIGMOID: return log_sigmoid(x);
    case SCALED_ELU: return (x > 0 ? x : expm1_of(x * SLOPE) * ALPHA) * BETA;
    case LOGADDEXP: return isinf(x) && x == b ? x : top + log1p_of(exp_of(other - top));
    case XLOGY: return x == 0 && !isnan(b) ? 0 : x * log_of(b);
    case PRELU: return x > 0 ? x : x * b;
    case GLU: return x * sigmoid_of(b);
    case SQUARED: return (x - b) * (x - b);
    case HUBER: return distance < BEND ? half * distance * distance : BEND * (distance - half * BEND);
    case SMOOTH_L1: return distance < BEND ? distance * distance * half / BEND : distance - half * BEND;
    case SOFT_MARGIN: return log1p_of(exp_of(-x * b));
    case PROBABILITY: return (b - 1) * maximum(log1p_of(-x), -100) - b * maximum(log_of(x), -100);
    case ADD_PRODUCT: return fma(b * SLOPE, c, x);
    case ADD_QUOTIENT: return fma(b / c, (scalar)SLOPE, x);
    default: return (1 - b) * x - (c == 1 ? 1 : (c - 1) * b + 1) * log_sigmoid(x);
    }
    // clang-format on
}

// Whether dx is dy itself, with the bits of any NaN.
static bool passes_gradient(variant v, scalar x) {
    return ((v == LEAKY_RELU || v == PRELU) && x > 0) || (v == CLAMP && !(x <= -2 || x >= 1)) ||
           (v == HARDSWISH && !(x < 3)) || (v == SOFTPLUS && x * BETA > THRESHOLD);
}

static scalar gradient(variant v, scalar dy, scalar x, scalar b) {
    const scalar d = x - b, e = exp_of(x * BETA), t = tanh_of(plain_softplus(x));
    // clang-format off
    switch (v) {
    case LOGIT: return x >= LOW && x <= HIGH ? dy / (x * (1 - x)) : 0;
    case LEAKY_RELU: return dy * SLOPE;
    case HARDSIGMOID: return fabs(x) < 3 ? dy * (scalar)(1.0 / 6) : 0;
    case HARDSWISH: return x <= -3 ? 0 : dy * (x / 3 + (scalar)0.5);
    case SOFTPLUS: return dy * e / (e + 1);
    case MISH: return dy * (t + x * sigmoid_of(x) * (1 - t * t));
    case LOG_SIGMOID: return dy * sigmoid_of(-x);
    case SCALED_ELU: return dy * (x > 0 ? BETA : (result(v, x, 0, 0) + ALPHA * BETA) * SLOPE);
    case PRELU: return dy * b;
    case GLU: return dy * sigmoid_of(b);
    case SQUARED: return 2 * d * dy;
    case HUBER: return dy * (d < -BEND ? -BEND : d > BEND ? BEND : d);
    case SMOOTH_L1: return fabs(d) >= BEND ? dy * (scalar)((d > 0) - (d < 0)) : dy * d / BEND;
    case SOFT_MARGIN: return b * dy * (sigmoid_of(b * x) - 1);
    case PROBABILITY: return dy * d / maximum(x * (1 - x), (scalar)1e-12);
    default: return 0;
    }
    // clang-format on
}

static void reference(sb_problem *p) {
    const variant v = (variant)p->spec->op->variant;
    for (int64_t i = 0; i < p->operands[X].count; i++) {
        const scalar x = floats(p, X)[i], b = floats(p, B) ? floats(p, B)[i] : 0;
        floats(p, Y)[i] = stored(result(v, x, b, floats(p, C) ? floats(p, C)[i] : 0));
        if (!has_gradient(v))
            continue;
        const scalar dy = floats(p, DY)[i], s = sigmoid_of(b);
        floats(p, DX)[i] = passes_gradient(v, x) ? dy : stored(gradient(v, dy, x, b));
        if (floats(p, DB))
            floats(p, DB)[i] = stored(v == GLU ? (1 - s) * s * x * dy : x > 0 ? 0 : x * dy);
    }
}

#define OP(name, variant) (&(const sb_case_op){name, describe, run, reference, variant})
#define USUAL(name, variant)                                                                       \
    {OP(name, variant), {2, 37}}, {                                                                \
        OP(name, variant), {2, 67}, ANY_BITS, SB_SPECIAL                                           \
    }

static const sb_case cases[] = {
    USUAL("fraction", FRACTION),
    {OP("rsqrt", RSQRT), {3, 67}, ANY_BITS, SB_SPECIAL},
    USUAL("clamp", CLAMP),
    USUAL("logit", LOGIT),
    USUAL("leaky_relu", LEAKY_RELU),
    USUAL("hardsigmoid", HARDSIGMOID),
    USUAL("hardswish", HARDSWISH),
    USUAL("softplus", SOFTPLUS),
    USUAL("mish", MISH),
    USUAL("log_sigmoid", LOG_SIGMOID),
    USUAL("scaled_elu", SCALED_ELU),
    USUAL("logaddexp", LOGADDEXP),
    USUAL("xlogy", XLOGY),
    USUAL("prelu", PRELU),
    USUAL("glu", GLU),
    USUAL("squared_terms", SQUARED),
    USUAL("huber_terms", HUBER),
    USUAL("smooth_l1_terms", SMOOTH_L1),
    USUAL("soft_margin_terms", SOFT_MARGIN),
    USUAL("probability_terms", PROBABILITY),
    USUAL("add_product", ADD_PRODUCT),
    USUAL("add_quotient", ADD_QUOTIENT),
    USUAL("logit_terms", LOGIT_TERMS),
    {OP("clamp", CLAMP), {1, 40}, 0, SB_TIES},
    {OP("prelu", PRELU), {1, 40}, 0, SB_SUBNORMAL},
};
FAMILY(pointwise, cases);
