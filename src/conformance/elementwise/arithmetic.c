// The reference and the cases of arithmetic in float32. map.h explains their sizes and options.
#include "conformance/elementwise/map.h"

#define FACTOR 0.3F
#define SHIFT (-1.7F)

// clang-format off
enum {
    SCALE, AFFINE, NEGATE, ABS, FRACTION, SQRT, RSQRT, // of one input
    ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, // of two
    FMA, LERP, ADD_PRODUCT, ADD_QUOTIENT,              // of three
};

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case SCALE: return sb_scale(context, t[Y], t[A], FACTOR);
    case AFFINE: return sb_affine(context, t[Y], t[A], FACTOR, SHIFT);
    case NEGATE: return sb_negate(context, t[Y], t[A]);
    case ABS: return sb_abs(context, t[Y], t[A]);
    case FRACTION: return sb_fraction(context, t[Y], t[A]);
    case SQRT: return sb_sqrt(context, t[Y], t[A]);
    case RSQRT: return sb_rsqrt(context, t[Y], t[A]);
    case ADD: return sb_add(context, t[Y], t[A], t[B]);
    case SUBTRACT: return sb_subtract(context, t[Y], t[A], t[B]);
    case MULTIPLY: return sb_multiply(context, t[Y], t[A], t[B]);
    case DIVIDE: return sb_divide(context, t[Y], t[A], t[B]);
    case MAXIMUM: return sb_maximum(context, t[Y], t[A], t[B]);
    case MINIMUM: return sb_minimum(context, t[Y], t[A], t[B]);
    case FMA: return sb_fma(context, t[Y], t[A], t[B], t[C]);
    case LERP: return sb_lerp(context, t[Y], t[A], t[B], t[C]);
    case ADD_PRODUCT: return sb_add_product(context, t[Y], t[A], t[B], t[C], FACTOR);
    default: return sb_add_quotient(context, t[Y], t[A], t[B], t[C], FACTOR);
    }
}

static scalar formula(int variant, scalar a, scalar b, scalar c) {
    switch (variant) {
    case SCALE: return a * FACTOR;
    case AFFINE: return fma(a, (scalar)FACTOR, (scalar)SHIFT);
    case NEGATE: return -a;
    case ABS: return fabs(a);
    case FRACTION: return a - trunc(a);
    case SQRT: return sqrt(a);
    case RSQRT: return 1 / sqrt(a);
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case MAXIMUM: return maximum(a, b);
    case MINIMUM: return minimum(a, b);
    case FMA: return fma(a, b, c);
    case LERP: return c < (scalar)0.5 ? fma(b - a, c, a) : fma(b - a, c - 1, b);
    case ADD_PRODUCT: return fma(b * FACTOR, c, a);
    default: return fma(b / c, (scalar)FACTOR, a);
    }
}
// clang-format on

static void describe(sb_problem *p) {
    const int v = p->spec->op->variant;
    declare_map(p,
                (map_signature){.inputs = 1 + (v >= ADD) + (v >= FMA),
                                .a_values = v == SQRT ? SB_VALUES_POSITIVE : SB_VALUES_WIDE,
                                .b_values = v >= ADD_PRODUCT ? SB_VALUES_SMALL : SB_VALUES_WIDE});
}

static void reference(sb_problem *p) {
    solve_map(p, formula);
}

static const sb_case cases[] = {
    BASIC(OP("scale", SCALE)),
    BASIC(OP("affine", AFFINE)),
    BASIC(OP("negate", NEGATE)),
    BASIC(OP("abs", ABS)),
    BASIC(OP("sqrt", SQRT)),
    BASIC(OP("add", ADD)),
    BASIC(OP("subtract", SUBTRACT)),
    BASIC(OP("multiply", MULTIPLY)),
    BASIC(OP("divide", DIVIDE)),
    BASIC(OP("maximum", MAXIMUM)),
    BASIC(OP("minimum", MINIMUM)),
    BASIC(OP("fma", FMA)),
    USUAL(OP("lerp", LERP)),
    BRIEF(OP("fraction", FRACTION)),
    BRIEF(OP("add_product", ADD_PRODUCT)),
    BRIEF(OP("add_quotient", ADD_QUOTIENT)),
    {OP("rsqrt", RSQRT), {3, 67}, ANY_BITS, SB_SPECIAL},
    {OP("maximum", MAXIMUM), {3, 37}, 0, SB_TIES},
    {OP("minimum", MINIMUM), {3, 37}, 0, SB_TIES},
    {OP("add", ADD), {3, 37}, 0, SB_TIES},
    {OP("add", ADD), {1}, 1},
    {OP("add", ADD), {5, 0, 3}, 3},
    {OP("add", ADD), {5, 16}, BROADCAST},
    {OP("subtract", SUBTRACT), {2, 3, 4, 17}, 4 | BROADCAST},
    {OP("fma", FMA), {2, 3, 2, 3, 2, 9}, 6 | BROADCAST},
    {OP("add", ADD), {300, 129}, BROADCAST, SB_LARGE},
    {OP("add", ADD), {16421, 3}, BROADCAST | WHOLE_A, SB_LARGE, SB_BFLOAT16},
    {OP("divide", DIVIDE), {100003}, 1, SB_LARGE | SB_SPECIAL},
    {OP("sqrt", SQRT), {100003}, 1, SB_LARGE},
    {OP("add", ADD), {1027}, 1, SB_SPECIAL},
    {OP("multiply", MULTIPLY), {2, 3, 2, 88}, 4 | BROADCAST},
    {OP("add", ADD), {3, 37}, 0, SB_SPECIAL, SB_FLOAT16},
    {OP("add", ADD), {3, 370}, 0, SB_SUBNORMAL, SB_FLOAT16},
    {OP("fma", FMA), {30, 40}, BROADCAST, SB_SPECIAL | SB_LARGE, SB_BFLOAT16, 1 << 3},
};
FAMILY(arithmetic, cases);
