// The reference and the cases of arithmetic that computes in float64: see map_float64.h.
#include "conformance/elementwise/map_float64.h"

#define FLAGS SB_SPECIAL

static bool rounds_down_further(double remainder, double b) {
    return remainder != 0 && !signbit(remainder) != !signbit(b);
}

static double floor_remainder(double a, double b) {
    return rounds_down_further(fmod(a, b), b) ? fmod(a, b) + b : fmod(a, b);
}

static double floor_quotient(double a, double b) {
    const double near = (a - fmod(a, b)) / b,
                 nearest = near - floor(near) > 0.5 ? floor(near) + 1 : floor(near);
    const double whole = nearest - rounds_down_further(fmod(a, b), b);
    return b == 0 ? a / b : whole == 0 ? copysign(0.0, a) * copysign(1.0, b) : whole;
}

// clang-format off
static double formula(uint32_t operation, double a, double b, double c) {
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
    case F64_FLOOR_REMAINDER: return floor_remainder(a, b);
    case F64_FLOOR_DIVIDE: return floor_quotient(a, b);
    default: return binary_of(F64_HYPOT, a, b);
    }
}
// clang-format on

static void describe(sb_problem *p) {
    declare_float64_map(p, SB_VALUES_WIDE);
}

// clang-format off
static const sb_case cases[] = {
    USUAL(unary, negate, NEGATE), USUAL(unary, abs, ABS), USUAL(unary, sqrt, SQRT),
    USUAL(unary, rsqrt, RSQRT), USUAL(unary, fraction, FRACTION), USUAL(unary, relu, RELU),
    USUAL(binary, add, ADD), USUAL(binary, subtract, SUBTRACT), USUAL(binary, multiply, MULTIPLY),
    USUAL(binary, divide, DIVIDE), USUAL(binary, maximum, MAXIMUM), USUAL(binary, minimum, MINIMUM),
    USUAL(binary, tanh_backward, TANH_BACKWARD), USUAL(binary, sigmoid_backward, SIGMOID_BACKWARD),
    USUAL(binary, hypot, HYPOT), USUAL(binary, truncated_remainder, TRUNCATED_REMAINDER),
    USUAL(binary, floor_remainder, FLOOR_REMAINDER), USUAL(binary, floor_divide, FLOOR_DIVIDE),
    USUAL(ternary, fma, FMA), USUAL(ternary, lerp, LERP),
    {F64_OP(ternary, fma, FMA), {1, 99}, SB_FLOAT64, SB_SUBNORMAL},
    {F64_OP(binary, divide, DIVIDE), {1, 99}, SB_FLOAT64, SB_SUBNORMAL},
    {F64_OP(unary, sqrt, SQRT), {1, 99}, SB_FLOAT64, SB_SUBNORMAL},
    {F64_OP(binary, subtract, SUBTRACT), {1, 40}, SB_FLOAT64, SB_TIES},
    {F64_OP(binary, maximum, MAXIMUM), {1, 40}, SB_FLOAT64, SB_TIES},
    {F64_OP(binary, floor_remainder, FLOOR_REMAINDER), {2, 37}, SB_FLOAT32 | ANY_BITS, SB_SPECIAL},
    {F64_OP(binary, hypot, HYPOT), {2, 37}, SB_FLOAT32, SB_SUBNORMAL},
    {F64_OP(binary, hypot, HYPOT), {2, 37}, SB_FLOAT32, SB_SPECIAL, SB_FLOAT16},
    // With so many elements, a CPU takes the remainder of float32 without a loop.
    {F64_OP(binary, floor_remainder, FLOOR_REMAINDER), {128, 128}, SB_FLOAT32 | ANY_BITS, SB_SPECIAL | SB_LARGE},
};
// clang-format on
FAMILY(arithmetic_float64, cases);
