// The reference and the cases of the elementary functions of float64: see map_float64.h.
#include "conformance/elementwise/map_float64.h"

// These functions are made of the arithmetic, so a slow platform checks only that.
#define FLAGS (SB_SPECIAL | SB_LARGE)
#define LOG2_E 1.44269504088896340736

static double formula(uint32_t operation, double a, double b, double c) {
    switch (operation) {
    case F64_LDEXP:
        return a * binary_of(F64_POW, 2, b);
    case F64_LOGADDEXP2:
        return binary_of(F64_LOGADDEXP, a / LOG2_E, b / LOG2_E) * LOG2_E;
    case F64_ENTROPY_TERM:
        return a < 0 ? -HUGE_VAL : 0 - binary_of(F64_XLOGY, a, a);
    default:
        return sb_shared_float64(operation, a, b, c);
    }
}

static void describe(sb_problem *p) {
    declare_float64_map(p, SB_VALUES_WIDE);
    if (p->spec->op->variant == F64_POW)
        p->operands[B].adjusted = often_whole;
}

// clang-format off
static const sb_case cases[] = {
    USUAL(unary, exp, EXP), USUAL(unary, expm1, EXPM1), USUAL(unary, log, LOG),
    USUAL(unary, log2, LOG2), USUAL(unary, log10, LOG10), USUAL(unary, log1p, LOG1P),
    USUAL(unary, entropy_term, ENTROPY_TERM), USUAL(unary, sigmoid, SIGMOID),
    USUAL(unary, tanh, TANH), USUAL(unary, sinh, SINH), USUAL(unary, cosh, COSH),
    USUAL(unary, asinh, ASINH), USUAL(unary, acosh, ACOSH), USUAL(unary, atanh, ATANH),
    USUAL(unary, sin, SIN), USUAL(unary, cos, COS), USUAL(unary, tan, TAN),
    USUAL(unary, sinc, SINC), USUAL(unary, asin, ASIN), USUAL(unary, acos, ACOS),
    USUAL(unary, atan, ATAN),
    USUAL(binary, pow, POW), USUAL(binary, ldexp, LDEXP), USUAL(binary, logaddexp, LOGADDEXP),
    USUAL(binary, logaddexp2, LOGADDEXP2), USUAL(binary, xlogy, XLOGY),
    USUAL(binary, xlog1py, XLOG1PY), USUAL(binary, atan2, ATAN2),
    {F64_OP(binary, atan2, ATAN2), {2, 37}, SB_FLOAT32, SB_SPECIAL | SB_LARGE, SB_BFLOAT16},
    {F64_OP(unary, asin, ASIN), {1, 16411}, SB_FLOAT32, SB_LARGE},
    {F64_OP(unary, exp, EXP), {1, 16411}, SB_FLOAT64, SB_LARGE},
};
// clang-format on
FAMILY(elementary_float64, cases);
