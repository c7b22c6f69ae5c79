// The reference and the cases of the elementary functions in float32. map.h explains their sizes
// and options.
#include "conformance/elementwise/map.h"

enum { POWERS = 2 }; // with this option, a holds powers of the logarithm's base
enum { EXACT_POWERS_OF_TEN = 10 };

static scalar power_of_ten(int n) {
    scalar power = 1;
    for (int i = 0; i < abs(n); i++)
        power *= 10;
    return n < 0 ? 1 / power : power;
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

static scalar logaddexp(scalar a, scalar b) {
    const scalar high = a >= b ? a : b, low = a >= b ? b : a;
    return isinf(a) && a == b ? a : high + log1p_of(exp_of(low - high));
}

// clang-format off
enum {
    LOG, LOG2, LOG10, LOG1P,   // of one positive input
    EXP, EXPM1, ERF, SIN, COS, // of one input
    LOGADDEXP, XLOGY,          // of two
};

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case LOG: return sb_log(context, t[Y], t[A]);
    case LOG2: return sb_log2(context, t[Y], t[A]);
    case LOG10: return sb_log10(context, t[Y], t[A]);
    case LOG1P: return sb_log1p(context, t[Y], t[A]);
    case EXP: return sb_exp(context, t[Y], t[A]);
    case EXPM1: return sb_expm1(context, t[Y], t[A]);
    case ERF: return sb_erf(context, t[Y], t[A]);
    case SIN: return sb_sin(context, t[Y], t[A]);
    case COS: return sb_cos(context, t[Y], t[A]);
    case LOGADDEXP: return sb_logaddexp(context, t[Y], t[A], t[B]);
    default: return sb_xlogy(context, t[Y], t[A], t[B]);
    }
}

static scalar formula(int variant, scalar a, scalar b, scalar c) {
    (void)c;
    switch (variant) {
    case LOG: return log_of(a);
    case LOG2: return binary_logarithm(a);
    case LOG10: return decimal_logarithm(a);
    case LOG1P: return log1p_of(a);
    case EXP: return exp_of(a);
    case EXPM1: return expm1_of(a);
    case ERF: return erf_of(a);
    case SIN: return sin_of(a);
    case COS: return cos_of(a);
    case LOGADDEXP: return logaddexp(a, b);
    default: return a == 0 && !isnan(b) ? 0 : a * log_of(b);
    }
}
// clang-format on

// These two make their inputs without float arithmetic, which would obey the caller's modes.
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
    (void)operand;
    (void)bits;
    return sb_get_bits(powers, SB_FLOAT32, (int64_t)(choice % SB_COUNT_OF(powers)));
}

static void describe(sb_problem *p) {
    const int v = p->spec->op->variant;
    declare_map(p, (map_signature){.inputs = v < LOGADDEXP ? 1 : 2,
                                   .a_values = v < EXP ? SB_VALUES_POSITIVE : SB_VALUES_WIDE,
                                   .b_values = v == XLOGY ? SB_VALUES_POSITIVE : SB_VALUES_SMALL});
    if (p->spec->option == POWERS)
        p->operands[A].adjusted = v == LOG2 ? as_power_of_two : as_power_of_ten;
}

static void reference(sb_problem *p) {
    solve_map(p, formula);
}

static const sb_case cases[] = {
    BASIC(OP("exp", EXP)),
    BASIC(OP("log", LOG)),
    USUAL(OP("log2", LOG2)),
    USUAL(OP("log10", LOG10)),
    USUAL(OP("log1p", LOG1P)),
    USUAL_AND_LARGE(OP("expm1", EXPM1)),
    USUAL_AND_LARGE(OP("erf", ERF)),
    USUAL_AND_LARGE(OP("sin", SIN)),
    USUAL_AND_LARGE(OP("cos", COS)),
    BRIEF(OP("logaddexp", LOGADDEXP)),
    BRIEF(OP("xlogy", XLOGY)),
    {OP("log2", LOG2), {1, 255}, POWERS},
    {OP("log10", LOG10), {1, 255}, POWERS},
    {OP("exp", EXP), {100003}, 1, SB_LARGE},
    {OP("log", LOG), {100003}, 1, SB_LARGE},
    {OP("exp", EXP), {1500}, 1, SB_SPECIAL | SB_LARGE, SB_BFLOAT16},
};
FAMILY(elementary, cases);
