// The element-wise ops that compute in float64. Sizes: rows, columns. The option is the type, and
// may have the flag ANY_BITS.
#include "conformance/doubles.h"

enum { Y, A, B, C };
enum { TYPE = 15, ANY_BITS = 16 };
#define LOG2_E 1.44269504088896340736
#define LOG_PI 1.14472988584940017414

// clang-format off
#define UNARY(EACH) \
    EACH(negate, NEGATE) EACH(abs, ABS) EACH(sqrt, SQRT) EACH(rsqrt, RSQRT) EACH(fraction, FRACTION) \
    EACH(relu, RELU) EACH(exp, EXP) EACH(expm1, EXPM1) EACH(log, LOG) EACH(log2, LOG2) \
    EACH(log10, LOG10) EACH(log1p, LOG1P) EACH(sigmoid, SIGMOID) EACH(tanh, TANH) EACH(sinh, SINH) \
    EACH(cosh, COSH) EACH(asinh, ASINH) EACH(acosh, ACOSH) EACH(atanh, ATANH) EACH(sin, SIN) \
    EACH(cos, COS) EACH(tan, TAN) EACH(sinc, SINC) EACH(asin, ASIN) EACH(acos, ACOS) \
    EACH(atan, ATAN) EACH(erf, ERF) EACH(erfc, ERFC) EACH(erfcx, ERFCX) EACH(erfinv, ERFINV) \
    EACH(ndtri, NDTRI) EACH(log_ndtr, LOG_NDTR) EACH(i0, I0) EACH(i1, I1) EACH(i0e, I0E) \
    EACH(i1e, I1E) EACH(lgamma, LGAMMA) EACH(digamma, DIGAMMA) \
    EACH(entropy_term, ENTROPY_TERM)
#define BINARY(EACH) \
    EACH(add, ADD) EACH(subtract, SUBTRACT) EACH(multiply, MULTIPLY) EACH(divide, DIVIDE) \
    EACH(maximum, MAXIMUM) EACH(minimum, MINIMUM) EACH(tanh_backward, TANH_BACKWARD) \
    EACH(sigmoid_backward, SIGMOID_BACKWARD) EACH(hypot, HYPOT) \
    EACH(truncated_remainder, TRUNCATED_REMAINDER) EACH(floor_remainder, FLOOR_REMAINDER) \
    EACH(floor_divide, FLOOR_DIVIDE) EACH(pow, POW) EACH(logaddexp, LOGADDEXP) EACH(xlogy, XLOGY) \
    EACH(xlog1py, XLOG1PY) EACH(atan2, ATAN2) EACH(polygamma, POLYGAMMA) EACH(zeta, ZETA) \
    EACH(gammainc, GAMMAINC) EACH(gammaincc, GAMMAINCC) EACH(gamma_sample_slope, GAMMA_SAMPLE_SLOPE) \
    EACH(chebyshev_t, CHEBYSHEV_T) EACH(chebyshev_u, CHEBYSHEV_U) EACH(chebyshev_v, CHEBYSHEV_V) \
    EACH(chebyshev_w, CHEBYSHEV_W) EACH(hermite_h, HERMITE_H) EACH(hermite_he, HERMITE_HE) \
    EACH(laguerre_l, LAGUERRE_L) EACH(legendre_p, LEGENDRE_P) EACH(ldexp, LDEXP) \
    EACH(logaddexp2, LOGADDEXP2)
#define TERNARY(EACH) EACH(fma, FMA) EACH(lerp, LERP) EACH(beta_sample_slope, BETA_SAMPLE_SLOPE)
// clang-format on

#define WITH_ONE(name, operation) [F64_##operation] = {.of_one = sb_##name},
#define WITH_TWO(name, operation) [F64_##operation] = {.of_two = sb_##name},
#define WITH_THREE(name, operation) [F64_##operation] = {.of_three = sb_##name},
static const struct {
    sb_status (*of_one)(sb_context *, sb_tensor, sb_tensor);
    sb_status (*of_two)(sb_context *, sb_tensor, sb_tensor, sb_tensor);
    sb_status (*of_three)(sb_context *, sb_tensor, sb_tensor, sb_tensor, sb_tensor);
} functions[] = {UNARY(WITH_ONE) BINARY(WITH_TWO) TERNARY(WITH_THREE)};

static uint64_t often_whole(const sb_array *x, uint64_t bits, uint32_t choice) {
    return choice % 4 == 0 ? bits : bits_of_number(x, trunc(number_of_bits(x, bits)));
}

static uint64_t often_large(const sb_array *x, uint64_t bits, uint32_t choice) {
    return choice % 4 != 0 ? bits : bits_of_number(x, 10000 + number_of_bits(x, bits));
}

static void describe(sb_problem *p) {
    const int operation = p->spec->op->variant;
    const sb_dtype dtype = (sb_dtype)(p->spec->option & TYPE);
    const bool is_any = p->spec->option & ANY_BITS,
               takes_shapes = operation >= F64_GAMMAINC && operation < F64_CHEBYSHEV_T;
    const sb_values values = is_any         ? SB_VALUES_ANY
                             : takes_shapes ? SB_VALUES_POSITIVE
                                            : SB_VALUES_WIDE;
    sb_declare(p, "y", SB_OUTPUT, dtype, 2, p->spec->size);
    sb_array *a = sb_declare_typed(p, "a", dtype, values, 2, p->spec->size);
    sb_array *b = sb_declare_typed(p, "b", dtype, values, 2, p->spec->size);
    sb_leave_out(sb_declare_typed(p, "c", dtype, values, 2, p->spec->size),
                 !functions[operation].of_three);
    sb_leave_out(b, functions[operation].of_one);
    if (operation == F64_POW)
        b->adjusted = often_whole;
    else if (operation == F64_POLYGAMMA || operation == F64_ZETA)
        a->adjusted = often_whole;
    else if (takes_shapes && !functions[operation].of_three)
        a->adjusted = b->adjusted = often_large;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int operation = p->spec->op->variant;
    if (functions[operation].of_one)
        return functions[operation].of_one(context, t[Y], t[A]);
    if (functions[operation].of_two)
        return functions[operation].of_two(context, t[Y], t[A], t[B]);
    return functions[operation].of_three(context, t[Y], t[A], t[B], t[C]);
}

static double divided_down(double a, double b, bool wants_rest) {
    const double rest = fmod(a, b), near = (a - rest) / b;
    const bool wraps = rest != 0 && !signbit(rest) != !signbit(b);
    if (wants_rest)
        return wraps ? rest + b : rest;
    const double whole = (near - floor(near) > 0.5 ? floor(near) + 1 : floor(near)) - wraps;
    return b == 0 ? a / b : whole == 0 ? copysign(0.0, a) * copysign(1.0, b) : whole;
}

static double result(uint32_t operation, double a, double b, double c) {
    // clang-format off
    switch (operation) {
    case F64_ADD: return a + b;
    case F64_SUBTRACT: return a - b;
    case F64_MULTIPLY: return a * b;
    case F64_DIVIDE: return a / b;
    case F64_FMA: return fma(a, b, c);
    case F64_MAXIMUM: return extreme_of(a, b, false);
    case F64_MINIMUM: return extreme_of(a, b, true);
    case F64_NEGATE: return -a;
    case F64_ABS: return fabs(a);
    case F64_SQRT: return sqrt(a);
    case F64_RSQRT: return 1 / sqrt(a);
    case F64_FRACTION: return a - trunc(a);
    case F64_LERP: return c < 0.5 ? fma(b - a, c, a) : fma(b - a, c - 1, b);
    case F64_RELU: return a <= 0 ? 0 : a;
    case F64_TANH_BACKWARD: return a * fma(-b, b, 1.0);
    case F64_SIGMOID_BACKWARD: return a * fma(-b, b, b);
    case F64_TRUNCATED_REMAINDER: return fmod(a, b);
    case F64_FLOOR_REMAINDER: return divided_down(a, b, true);
    case F64_FLOOR_DIVIDE: return divided_down(a, b, false);
    case F64_LDEXP: return a * binary_of(F64_POW, 2, b);
    case F64_LOGADDEXP2: return binary_of(F64_LOGADDEXP, a / LOG2_E, b / LOG2_E) * LOG2_E;
    case F64_ENTROPY_TERM: return a < 0 ? -HUGE_VAL : 0 - binary_of(F64_XLOGY, a, a);
    default: return sb_shared_float64(operation, a, b, c);
    }
    // clang-format on
}

static void reference(sb_problem *p) {
    const int second = p->operands[B].data ? B : A, third = p->operands[C].data ? C : A;
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        set_value(p, Y, i,
                  result((uint32_t)p->spec->op->variant, value_at(p, A, i), value_at(p, second, i),
                         value_at(p, third, i)));
}

// ---- The multivariate lgamma. Sizes: elements, dimensions. ----

static void describe_lgamma(sb_problem *p) {
    sb_declare(p, "y", SB_OUTPUT, SB_FLOAT64, 1, p->spec->size);
    sb_declare_input(p, "x", SB_VALUES_POSITIVE, 1, p->spec->size);
}

static sb_status run_lgamma(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_multivariate_lgamma(context, t[Y], t[A], p->spec->size[1]);
}

static void lgamma_reference(sb_problem *p) {
    const int64_t dimensions = p->spec->size[1];
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        double sum = LOG_PI * ((double)(dimensions * (dimensions - 1)) / 4);
        for (int64_t j = 0; j < dimensions; j++)
            sum += unary_of(F64_LGAMMA, value_at(p, A, i) - (double)j / 2);
        set_value(p, Y, i, sum);
    }
}

static const sb_case_op multivariate = {"multivariate_lgamma", describe_lgamma, run_lgamma,
                                        lgamma_reference};

#define OP(name, operation)                                                                        \
    (&(const sb_case_op){#name "_in_float64", describe, run, reference, F64_##operation})
// The functions are made of the arithmetic, so slow platforms check that alone.
#define FLAGS(operation)                                                                           \
    (F64_##operation < F64_FIRST_ELEMENTARY ? SB_SPECIAL : SB_SPECIAL | SB_LARGE)
#define USUAL(name, operation)                                                                     \
    {OP(name, operation), {3, 37}, SB_FLOAT64, FLAGS(operation)},                                  \
        {OP(name, operation), {2, 37}, SB_FLOAT64 | ANY_BITS, FLAGS(operation)},

static const sb_case cases[] = {
    UNARY(USUAL) BINARY(USUAL) TERNARY(USUAL) // each of which ends in a comma
    {OP(fma, FMA), {1, 99}, SB_FLOAT64, SB_SUBNORMAL},
    {OP(divide, DIVIDE), {1, 99}, SB_FLOAT64, SB_SUBNORMAL},
    {OP(sqrt, SQRT), {1, 99}, SB_FLOAT64, SB_SUBNORMAL},
    {OP(subtract, SUBTRACT), {1, 40}, SB_FLOAT64, SB_TIES},
    {OP(maximum, MAXIMUM), {1, 40}, SB_FLOAT64, SB_TIES},
    {OP(floor_remainder, FLOOR_REMAINDER), {2, 37}, SB_FLOAT32 | ANY_BITS, SB_SPECIAL},
    {OP(hypot, HYPOT), {2, 37}, SB_FLOAT32, SB_SUBNORMAL},
    {OP(hypot, HYPOT), {2, 37}, SB_FLOAT32, SB_SPECIAL, SB_FLOAT16},
    {OP(atan2, ATAN2), {2, 37}, SB_FLOAT32, SB_SPECIAL | SB_LARGE, SB_BFLOAT16},
    {&multivariate, {19, 3}, 0, SB_LARGE},
    {OP(asin, ASIN), {1, 16411}, SB_FLOAT32, SB_LARGE},
    {OP(exp, EXP), {1, 16411}, SB_FLOAT64, SB_LARGE},
};
FAMILY(float64_maps, cases);
