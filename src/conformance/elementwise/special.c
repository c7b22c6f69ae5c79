// The reference and the cases of the special functions and polynomials: see map_float64.h.
#include "conformance/elementwise/map_float64.h"

// These functions are made of the arithmetic, so a slow platform checks only that.
#define FLAGS (SB_SPECIAL | SB_LARGE)
#define LOG_PI 1.14472988584940017414

static uint64_t often_large(const sb_array *x, uint64_t bits, uint32_t choice) {
    return choice % 4 != 0 ? bits : bits_of_number(x, 10000 + number_of_bits(x, bits));
}

static double formula(uint32_t operation, double a, double b, double c) {
    return sb_shared_float64(operation, a, b, c);
}

static void describe(sb_problem *p) {
    const int operation = p->spec->op->variant;
    // The inputs of these operations are shapes and samples of gamma and beta distributions.
    const bool takes_shapes = operation >= F64_GAMMAINC && operation <= F64_BETA_SAMPLE_SLOPE;
    const bool is_positive = takes_shapes || !(p->spec->flags & SB_SPECIAL);
    declare_float64_map(p, is_positive ? SB_VALUES_POSITIVE : SB_VALUES_WIDE);
    if (operation == F64_POLYGAMMA || operation == F64_ZETA)
        p->operands[A].adjusted = often_whole;
    else if (takes_shapes && op_of(p)->binary)
        p->operands[A].adjusted = p->operands[B].adjusted = often_large;
}

// ---- The multivariate lgamma. The sizes are its elements and its dimensions. ----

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

// clang-format off
static const sb_case cases[] = {
    USUAL(unary, erf, ERF), USUAL(unary, erfc, ERFC), USUAL(unary, erfcx, ERFCX),
    USUAL(unary, erfinv, ERFINV), USUAL(unary, ndtri, NDTRI), USUAL(unary, log_ndtr, LOG_NDTR),
    USUAL(unary, i0, I0), USUAL(unary, i1, I1), USUAL(unary, i0e, I0E), USUAL(unary, i1e, I1E),
    USUAL(unary, lgamma, LGAMMA), USUAL(unary, digamma, DIGAMMA),
    USUAL(binary, polygamma, POLYGAMMA), USUAL(binary, zeta, ZETA),
    USUAL(binary, gammainc, GAMMAINC), USUAL(binary, gammaincc, GAMMAINCC),
    USUAL(binary, gamma_sample_slope, GAMMA_SAMPLE_SLOPE), USUAL(binary, chebyshev_t, CHEBYSHEV_T),
    USUAL(binary, chebyshev_u, CHEBYSHEV_U), USUAL(binary, chebyshev_v, CHEBYSHEV_V),
    USUAL(binary, chebyshev_w, CHEBYSHEV_W), USUAL(binary, hermite_h, HERMITE_H),
    USUAL(binary, hermite_he, HERMITE_HE), USUAL(binary, laguerre_l, LAGUERRE_L),
    USUAL(binary, legendre_p, LEGENDRE_P),
    USUAL(ternary, beta_sample_slope, BETA_SAMPLE_SLOPE),
    {&multivariate, {19, 3}, 0, SB_LARGE},
    // A CPU vectorises so many elements, and takes a shortcut where none is negative.
    {F64_OP(unary, lgamma, LGAMMA), {128, 128}, SB_FLOAT32, FLAGS},
    {F64_OP(unary, lgamma, LGAMMA), {128, 128}, SB_FLOAT32, SB_LARGE},
};
// clang-format on
FAMILY(special, cases);
