// The samplers that compute in float64. The sizes are rows and columns, and the option is the type.
#include "conformance/doubles.h"

enum { Y, A, B };
enum { ATTEMPTS = 64, DIRICHLET = -1 };
static const sb_random source = {0x123456789abcdef, 0xfedcba987, 0x7fffff0};

static uint64_t count_of_trials(const sb_array *x, uint64_t bits, uint32_t choice) {
    return bits_of_number(x, trunc(number_of_bits(x, bits) * (choice % 64)));
}

static uint64_t probability(const sb_array *x, uint64_t bits, uint32_t choice) {
    const long double size = fabs(number_of_bits(x, bits));
    return bits_of_number(x, choice % 2 ? size : 1 - size);
}

static void describe(sb_problem *p) {
    const sb_dtype dtype = (sb_dtype)p->spec->option;
    const int kind = p->spec->op->variant;
    sb_declare(p, "y", SB_OUTPUT, dtype, 2, p->spec->size);
    sb_declare_typed(p, "a", dtype, SB_VALUES_POSITIVE, 2, p->spec->size)->adjusted =
        kind == SB_BINOMIAL    ? count_of_trials
        : kind == SB_GEOMETRIC ? any_fraction
                               : NULL;
    sb_declare_typed(p, "b", dtype, SB_VALUES_SMALL, 2, p->spec->size)->adjusted = probability;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (p->spec->op->variant == DIRICHLET)
        return sb_random_dirichlet(context, t[Y], t[A], source);
    return sb_random_sample(context, t[Y], (sb_distribution)p->spec->op->variant, t[A], t[B],
                            source);
}

// Returns uniform number 0 or 1 of an attempt for element i.
static double uniform(int64_t i, int64_t attempt, int64_t which) {
    const sb_random start = {source.seed, source.stream,
                             (source.offset + (uint64_t)i) * ATTEMPTS * 4};
    const uint64_t low = random_word(start, 4 * attempt + 2 * which),
                   high = random_word(start, 4 * attempt + 2 * which + 1);
    return ((double)((high << 32 | low) >> 12) + 0.5) * 0x1p-52;
}

static double gamma_sample(int64_t i, double shape) {
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    double y = d;
    for (int attempt = 1; attempt < ATTEMPTS; attempt++) {
        const double z = unary_of(F64_NDTRI, uniform(i, attempt, 0)), side = z / sqrt(9 * d) + 1,
                     v = side * side * side;
        if (unary_of(F64_LOG, uniform(i, attempt, 1)) <
            fma(d, 1 - v + unary_of(F64_LOG, v), z * z / 2)) {
            y = d * v;
            break;
        }
    }
    return shape < 1 ? y * sb_shared_float64(F64_POW, uniform(i, 0, 0), 1 / fabs(shape), 0) : y;
}

// Poisson's distribution has infinite trials, and its rate as the odds.
static double log_weight(double k, double trials, double odds) {
    const double y = k * unary_of(F64_LOG, odds) - unary_of(F64_LGAMMA, k + 1);
    return isinf(trials) ? y : y - unary_of(F64_LGAMMA, trials - k + 1);
}

static double by_rejection(int64_t i, double mean, double trials, double p) {
    const bool is_poisson = isinf(trials);
    const double sigma = sqrt(is_poisson ? mean : mean * (1 - p)),
                 odds = is_poisson ? mean : p / (1 - p);
    const double b = fma(sigma, (double)2.53F, (double)(is_poisson ? 0.931F : 1.15F));
    const double a = is_poisson ? fma(b, (double)0.02483F, (double)-0.059F)
                                : fma(p, (double)0.01F, fma(b, (double)0.0248F, (double)-0.0873F));
    const double height = is_poisson ? (double)1.1328F / (b - (double)3.4F) + (double)1.1239F
                                     : ((double)5.1F / b + (double)2.83F) * sigma;
    const double safe =
        is_poisson ? (double)0.9277F - (double)3.6224F / (b - 2) : (double)0.92F - (double)4.2F / b;
    const double log_scale = is_poisson ? mean : log_weight(floor(mean + p), trials, odds);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const double u = uniform(i, attempt, 0) - 0.5, v = uniform(i, attempt, 1),
                     edge = 0.5 - fabs(u);
        const double k =
            floor(fma(fma(a / edge, 2.0, b), u, mean + (is_poisson ? (double)0.43F : 0.5)));
        const double level = unary_of(F64_LOG, v * height / (a / edge / edge + b)) + log_scale;
        if (k >= 0 && k <= trials &&
            ((edge > (double)0.07F && v < safe) || level < log_weight(k, trials, odds)))
            return k;
    }
    return floor(mean);
}

static double count_sample(int64_t i, double mean, double trials, double p) {
    if (!isfinite(mean) || p < 0)
        return (double)NAN;
    if (mean >= 10)
        return by_rejection(i, mean, trials, p);
    double probability_of_k =
        unary_of(F64_EXP, isinf(trials) ? -mean : trials * unary_of(F64_LOG1P, -p));
    double rest = uniform(i, 0, 0), k = 0;
    while (k < ATTEMPTS && k < trials && probability_of_k < rest) {
        rest -= probability_of_k;
        probability_of_k =
            probability_of_k * (isinf(trials) ? mean : p / (1 - p) * (trials - k)) / (k + 1);
        k++;
    }
    return k;
}

static double by_inversion(int kind, double u, double a, double b) {
    double sine = 0, cosine = 0;
    sb_shared_sincospi(u - 0.5, &sine, &cosine);
    // clang-format off
    switch (kind) {
    case SB_UNIFORM: return fma(u, b - a, a);
    case SB_NORMAL: return fma(unary_of(F64_NDTRI, u), b, a);
    case SB_LOG_NORMAL: return unary_of(F64_EXP, by_inversion(SB_NORMAL, u, a, b));
    case SB_CAUCHY: return fma(sine / cosine, b, a);
    case SB_EXPONENTIAL: return -unary_of(F64_LOG, u) / fabs(a);
    default: return floor(by_inversion(SB_EXPONENTIAL, u, unary_of(F64_LOG1P, -a), 0)) + 1;
    }
    // clang-format on
}

static double sample(int kind, int64_t i, double a, double b) {
    if (a < 0 && kind >= SB_EXPONENTIAL)
        return (double)NAN;
    if (kind < SB_GAMMA)
        return by_inversion(kind, uniform(i, 0, 0), a, b);
    if (kind != SB_BINOMIAL)
        return kind == SB_GAMMA ? gamma_sample(i, a) : count_sample(i, a, HUGE_VAL, 0);
    return b > 0.5 ? a - count_sample(i, a * (1 - b), a, 1 - b) : count_sample(i, a * b, a, b);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        set_value(p, Y, i, sample(p->spec->op->variant, i, value_at(p, A, i), value_at(p, B, i)));
}

static void dirichlet_reference(sb_problem *p) {
    const int64_t n = p->spec->size[1];
    double *samples = working(n, sizeof *samples);
    for (int64_t first = 0; first < p->operands[Y].count; first += n) {
        for (int64_t j = 0; j < n; j++)
            samples[j] = extreme_of(sample(SB_GAMMA, first + j, value_at(p, A, first + j), 0),
                                    DBL_MIN, false);
        for (int64_t j = 0; j < n; j++)
            set_value(p, Y, first + j, samples[j] / pairwise_doubles(F64_ADD, samples, n));
    }
    free(samples);
}

static const sb_case_op dirichlet = {"sample_dirichlet", describe, run, dirichlet_reference,
                                     DIRICHLET};
static const sb_case cases[] = {
    {OP("sample_uniform", SB_UNIFORM), {2, 19}, SB_FLOAT64},
    {OP("sample_normal", SB_NORMAL), {2, 19}, SB_FLOAT64, SB_LARGE},
    {OP("sample_log_normal", SB_LOG_NORMAL), {2, 19}, SB_FLOAT64, SB_LARGE},
    {OP("sample_cauchy", SB_CAUCHY), {2, 19}, SB_FLOAT64, SB_LARGE},
    {OP("sample_exponential", SB_EXPONENTIAL), {2, 19}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {OP("sample_geometric", SB_GEOMETRIC), {2, 19}, SB_FLOAT32, SB_LARGE},
    {&dirichlet, {3, 5}, SB_FLOAT32, SB_LARGE},
    {OP("sample_gamma", SB_GAMMA), {3, 99}, SB_FLOAT32, SB_LARGE},
    {OP("sample_gamma", SB_GAMMA), {2, 67}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {OP("sample_poisson", SB_POISSON), {3, 99}, SB_FLOAT32, SB_SPECIAL | SB_LARGE},
    {OP("sample_binomial", SB_BINOMIAL), {3, 99}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
};
FAMILY(samplers_float64, cases);
