// The reference and the cases of the activations in float64. The sizes are rows and columns, and
// the option is the kind, which may have the flag FROM_RESULT.
#include "conformance/doubles.h"

enum { Y, DX, DY, X };
enum { KIND = 15, FROM_RESULT = 16 };

#define SQRT_HALF 0.70710678118654752440
#define NORMAL_PEAK 0.39894228040143267794
#define GELU_SCALE 1.59576912160573071176

typedef struct {
    double y, dx;
} results;

static sb_activation activation_of(const sb_problem *p) {
    return (sb_activation){.kind = (sb_activation_kind)(p->spec->option & KIND),
                           .beta = 1.7,
                           .threshold = 3.1,
                           .alpha = 1.3,
                           .scale = 1.05,
                           .rate = 0.7,
                           .is_result = p->spec->option & FROM_RESULT,
                           .low = 0.01,
                           .high = 0.99,
                           .outside = 0};
}

static double logistic(double x) {
    return unary_of(F64_SIGMOID, x);
}

static double softplus_of(double x) {
    return binary_of(F64_LOGADDEXP, x, 0);
}

static double within(double x, double low, double high) {
    return extreme_of(extreme_of(x, low, false), high, true);
}

static results gelu_with_tanh(double dy, double x) {
    const double g = logistic((x * x * 0.044715 + 1) * x * GELU_SCALE);
    return (results){x * g, dy * (g + x * ((x * x * 0.134145 + 1) * GELU_SCALE) * (1 - g) * g)};
}

static results scaled_elu(sb_activation a, double dy, double x) {
    if (x > 0)
        return (results){x * a.scale, dy * a.scale};
    const double e =
        a.is_result ? x + a.alpha * a.scale : unary_of(F64_EXP, x * a.rate) * a.alpha * a.scale;
    return (results){unary_of(F64_EXPM1, x * a.rate) * a.alpha * a.scale, dy * (e * a.rate)};
}

static results formula(sb_activation a, double dy, double x) {
    const double s = logistic(x), ramp = within(x + 3, 0, 6), z = x * a.beta;
    const double cdf = unary_of(F64_ERFC, x * -SQRT_HALF) * 0.5;
    const double t = unary_of(F64_TANH, softplus_of(x)), p = within(x, a.low, a.high);
    switch (a.kind) {
    case SB_SILU:
        return (results){x * s, dy * (s + x * (1 - s) * s)};
    case SB_GELU:
        return (results){x * cdf, dy * (cdf + x * (unary_of(F64_EXP, x * x * -0.5) * NORMAL_PEAK))};
    case SB_GELU_TANH:
        return gelu_with_tanh(dy, x);
    case SB_MISH:
        return (results){x * t, dy * (t + x * s * (1 - t * t))};
    case SB_SOFTPLUS:
        return z > a.threshold ? (results){x, dy}
                               : (results){softplus_of(z) / a.beta, dy * logistic(z)};
    case SB_LOG_SIGMOID:
        return (results){-softplus_of(-x), dy * logistic(-x)};
    case SB_SCALED_ELU:
        return scaled_elu(a, dy, x);
    case SB_HARDSIGMOID:
        return (results){ramp / 6, x > -3 && x < 3 ? dy / 6 : 0};
    case SB_HARDSWISH:
        return (results){x * ramp / 6, x <= -3 ? 0 : x >= 3 ? dy : dy * (x / 3 + 0.5)};
    default:
        return (results){unary_of(F64_LOG, p / (1 - p)),
                         x >= a.low && x <= a.high ? dy / (x * (1 - x)) : a.outside};
    }
}

// Brings three values in four into the range from -4 to 4, in which the activations bend.
static uint64_t often_small(const sb_array *x, uint64_t bits, uint32_t choice) {
    return choice % 4 == 0 ? bits : bits_of_number(x, (long double)(choice >> 8) / 0x1p21L - 4);
}

static void describe(sb_problem *p) {
    sb_declare(p, "y", SB_OUTPUT, SB_FLOAT64, 2, p->spec->size);
    sb_declare(p, "dx", SB_OUTPUT, SB_FLOAT64, 2, p->spec->size);
    sb_declare_typed(p, "dy", SB_FLOAT64, SB_VALUES_WIDE, 2, p->spec->size);
    sb_declare_typed(p, "x", SB_FLOAT64, SB_VALUES_WIDE, 2, p->spec->size);
    p->operands[X].adjusted = often_small;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_activation activation = activation_of(p);
    TRY(sb_float64_activation(context, t[Y], t[X], &activation));
    return sb_float64_activation_backward(context, t[DX], t[DY], t[X], &activation);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[X].count; i++) {
        const results found = formula(activation_of(p), value_at(p, DY, i), value_at(p, X, i));
        set_value(p, Y, i, found.y);
        set_value(p, DX, i, found.dx);
    }
}

static const sb_case_op activation = {"float64_activation", describe, run, reference};

// These are made of other ops, so a slow platform checks only those.
#define FLAGS (SB_SPECIAL | SB_LARGE)

static const sb_case cases[] = {
    {&activation, {3, 37}, SB_SILU, FLAGS},
    {&activation, {3, 37}, SB_GELU, FLAGS},
    {&activation, {3, 37}, SB_GELU_TANH, FLAGS},
    {&activation, {3, 37}, SB_MISH, FLAGS},
    {&activation, {3, 37}, SB_SOFTPLUS, FLAGS},
    {&activation, {3, 37}, SB_LOG_SIGMOID, FLAGS},
    {&activation, {3, 37}, SB_SCALED_ELU, FLAGS},
    {&activation, {3, 37}, SB_SCALED_ELU | FROM_RESULT, FLAGS},
    {&activation, {3, 37}, SB_HARDSIGMOID, FLAGS},
    {&activation, {3, 37}, SB_HARDSWISH, FLAGS},
    {&activation, {3, 37}, SB_LOGIT, FLAGS},
};

FAMILY(activation_float64, cases);
