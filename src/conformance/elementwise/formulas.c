// Sizes: rows, columns.
#include "conformance/reference.h"

typedef enum variant { LOG2, LOG10, LOG1P, LERP, GELU_TANH } variant;
enum { X, Y, DY, DX, END = DY, WEIGHT = DX };
enum { ANY_BITS = 1, POWERS = 2, EXACT_POWERS_OF_TEN = 10 };
#define GELU_SCALE ((scalar)0.7978845608028654)

static scalar power_of_ten(int n) {
    scalar power = 1;
    for (int i = 0; i < abs(n); i++)
        power *= 10;
    return n < 0 ? 1 / power : power;
}

// Inputs are made without float arithmetic, which would obey the caller's modes.
static uint64_t as_power_of_two(const sb_array *operand, uint64_t bits, uint32_t choice) {
    enum { SUBNORMAL_POWERS = 23, POWERS_OF_TWO = 277 };
    const uint64_t n = choice % POWERS_OF_TWO;
    (void)operand;
    (void)bits;
    return n < SUBNORMAL_POWERS ? (uint64_t)1 << n : (n - SUBNORMAL_POWERS + 1) << SUBNORMAL_POWERS;
}

static uint64_t as_power_of_ten(const sb_array *operand, uint64_t bits, uint32_t choice) {
    static const float powers[] = {1e-12F, 1e-11F, 1e-10F, 1e-9F, 1e-8F, 1e-7F, 1e-6F, 1e-5F, 1e-4F,
                                   1e-3F,  1e-2F,  1e-1F,  1e0F,  1e1F,  1e2F,  1e3F,  1e4F,  1e5F,
                                   1e6F,   1e7F,   1e8F,   1e9F,  1e10F, 1e11F, 1e12F};
    uint32_t power = 0;
    (void)operand;
    (void)bits;
    memcpy(&power, &powers[choice % SB_COUNT_OF(powers)], sizeof power);
    return power;
}

static void describe(sb_problem *p) {
    const variant v = (variant)p->spec->op->variant;
    const sb_values usual = v <= LOG1P ? SB_VALUES_POSITIVE : SB_VALUES_WIDE;
    sb_declare_input(p, "x", p->spec->option == ANY_BITS ? SB_VALUES_ANY : usual, 2, p->spec->size);
    sb_declare_output(p, "y", 2, p->spec->size);
    if (v == LERP) {
        sb_declare_input(p, "end", SB_VALUES_WIDE, 2, p->spec->size);
        sb_declare_input(p, "weight", SB_VALUES_WIDE, 2, p->spec->size);
    }
    if (v == GELU_TANH) {
        sb_declare_gradient(p, "dy", &p->operands[Y]);
        sb_declare_gradient(p, "dx", &p->operands[X]);
    }
    if (p->spec->option == POWERS)
        p->operands[X].adjusted = v == LOG2 ? as_power_of_two : as_power_of_ten;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case LOG2:
        return sb_log2(context, t[Y], t[X]);
    case LOG10:
        return sb_log10(context, t[Y], t[X]);
    case LOG1P:
        return sb_log1p(context, t[Y], t[X]);
    case LERP:
        return sb_lerp(context, t[Y], t[X], t[END], t[WEIGHT]);
    default:
        TRY(sb_gelu_tanh(context, t[Y], t[X]));
        return sb_gelu_tanh_backward(context, t[DX], t[DY], t[X]);
    }
}

static scalar binary_logarithm(scalar x) {
    int exponent = 0;
    if (isfinite(x) && frexp(x, &exponent) == (scalar)0.5)
        return (scalar)(exponent - 1);
    return log_of(x) / (scalar)0.6931471805599453;
}

static scalar decimal_logarithm(scalar x) {
    for (int n = -EXACT_POWERS_OF_TEN; n <= EXACT_POWERS_OF_TEN; n++)
        if (x == power_of_ten(n))
            return (scalar)n;
    return log_of(x) / (scalar)2.302585092994046;
}

static scalar interpolated(scalar start, scalar end, scalar weight) {
    return weight < (scalar)0.5 ? fma(end - start, weight, start)
                                : fma(end - start, weight - 1, end);
}

static void gelu_tanh(sb_problem *p, int64_t i) {
    const scalar x = floats(p, X)[i], half = 0.5F;
    const scalar t = tanh_of((x + x * x * x * (scalar)0.044715) * GELU_SCALE);
    const scalar inner_slope = (x * x * (scalar)(3 * 0.044715) + 1) * GELU_SCALE;
    floats(p, Y)[i] = stored(x * half * (t + 1));
    floats(p, DX)[i] =
        stored(floats(p, DY)[i] * ((t + 1) * half + x * half * (1 - t * t) * inner_slope));
}

static void reference(sb_problem *p) {
    static scalar (*const logarithms[])(scalar) = {binary_logarithm, decimal_logarithm, log1p_of};
    const variant v = (variant)p->spec->op->variant;
    for (int64_t i = 0; i < p->operands[X].count; i++) {
        const scalar x = floats(p, X)[i];
        if (v == GELU_TANH)
            gelu_tanh(p, i);
        else if (v == LERP)
            floats(p, Y)[i] = stored(interpolated(x, floats(p, END)[i], floats(p, WEIGHT)[i]));
        else
            floats(p, Y)[i] = stored(logarithms[v](x));
    }
}

#define OP(name, variant) (&(const sb_case_op){name, describe, run, reference, variant})
#define USUAL(op)                                                                                  \
    {op, {3, 37}}, {op, {3, 67}, ANY_BITS, SB_SPECIAL}, {                                          \
        op, {1, 40}, 0, SB_SUBNORMAL                                                               \
    }

static const sb_case cases[] = {
    USUAL(OP("log2", LOG2)),
    USUAL(OP("log10", LOG10)),
    USUAL(OP("log1p", LOG1P)),
    USUAL(OP("lerp", LERP)),
    USUAL(OP("gelu_tanh", GELU_TANH)),
    {OP("log2", LOG2), {1, 255}, POWERS},
    {OP("log10", LOG10), {1, 255}, POWERS},
};
FAMILY(formulas, cases);
