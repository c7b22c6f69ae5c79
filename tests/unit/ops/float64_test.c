// The float64 functions against MPFR, and integer arithmetic against the host's doubles.
#include "support.h"

#include <math.h>
#include <mpfr.h>

TestSuite(float64, .fini = close_context);

enum { PRECISION = 160 };
typedef int exact_of_one(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
typedef int exact_of_two(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

static sb_tensor doubles_of(const double *values, int64_t count) {
    sb_tensor x;
    OK(sb_tensor_create(context, &x, SB_FLOAT64, SB_SHAPE(count)));
    if (values)
        OK(sb_write(context, x, values, (size_t)count * sizeof *values));
    return x;
}

static double fraction(unsigned *seed) {
    return (rand_r(seed) + rand_r(seed) / 0x1p31) / 0x1p31;
}

// Spread evenly, and every other one toward zero by up to 40 powers of two.
static double sample(unsigned *seed, double low, double high, int i) {
    const double x = low + (high - low) * fraction(seed), nearer = ldexp(x, -(rand_r(seed) % 40));
    return i % 2 && nearer >= low && nearer <= high ? nearer : x;
}

// In units of the last place of the exact value, or of `least` if that is larger.
static double error_of(double got, mpfr_ptr exact, double least) {
    const double nearest = mpfr_get_d(exact, MPFR_RNDN);
    if (!isfinite(nearest) || !isfinite(got) || (nearest == 0 && got == 0))
        return (isnan(got) && isnan(nearest)) ||
                       (got == nearest && (least > 0 || !signbit(got) == !signbit(nearest)))
                   ? 0
                   : HUGE_VAL;
    mpfr_sub_d(exact, exact, got, MPFR_RNDN);
    mpfr_mul_2si(exact, exact, 52 - ilogb(fmax(fmax(fabs(nearest), least), 0x1p-1022)), MPFR_RNDN);
    return fabs(mpfr_get_d(exact, MPFR_RNDN));
}

static int exact_lgamma(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    int sign = 0;
    return mpfr_lgamma(y, &sign, x, rounding);
}

static const double edges[] = {0.0,
                               -0.0,
                               1,
                               -1,
                               2,
                               -2,
                               3,
                               -3,
                               0.5,
                               -0.5,
                               10,
                               1e22,
                               0x1p-1074,
                               -0x1p-1074,
                               0x1.fffffffffffffp1023,
                               -0x1.fffffffffffffp1023,
                               0x1.6ac5b262ca1ffp849,
                               709.78,
                               710.4,
                               -745,
                               INFINITY,
                               -INFINITY,
                               NAN};

// The bounds are those of docs/reference/numerics.md.
static const struct {
    const char *name;
    sb_status (*op)(sb_context *, sb_tensor, sb_tensor);
    exact_of_one *exact;
    double low, high, bound, least;
} functions[] = {
    {"exp", sb_exp, mpfr_exp, -750, 710, 1},
    {"expm1", sb_expm1, mpfr_expm1, -50, 50, 2},
    {"log", sb_log, mpfr_log, 0, 3, 1},
    {"log2", sb_log2, mpfr_log2, 0, 1e300, 1},
    {"log10", sb_log10, mpfr_log10, 0, 30, 1},
    {"log1p", sb_log1p, mpfr_log1p, -1, 3, 2},
    {"sin", sb_sin, mpfr_sin, -4e9, 4e9, 2},
    {"cos", sb_cos, mpfr_cos, -1e30, 1e30, 3},
    {"tan", sb_tan, mpfr_tan, -100, 100, 4},
    {"asin", sb_asin, mpfr_asin, -1, 1, 4},
    {"acos", sb_acos, mpfr_acos, -1, 1, 4},
    {"atan", sb_atan, mpfr_atan, -9, 9, 4},
    {"sinh", sb_sinh, mpfr_sinh, -711, 711, 4},
    {"cosh", sb_cosh, mpfr_cosh, -711, 711, 2},
    {"tanh", sb_tanh, mpfr_tanh, -20, 20, 4},
    {"asinh", sb_asinh, mpfr_asinh, -99, 99, 4},
    {"acosh", sb_acosh, mpfr_acosh, 1, 3, 4},
    {"atanh", sb_atanh, mpfr_atanh, -1, 1, 4},
    {"erf", sb_erf, mpfr_erf, -6, 6, 4},
    {"erfc", sb_erfc, mpfr_erfc, -6, 28, 8},
    {"lgamma", sb_lgamma, exact_lgamma, 0, 40, 8},
    {"lgamma below zero", sb_lgamma, exact_lgamma, -30, 0, 32, 1},
    {"digamma", sb_digamma, mpfr_digamma, -30, 30, 32, 1},
};

Test(float64, functions_keep_their_bounds_and_special_cases) {
    enum { COUNT = 4000 };
    static double x[COUNT];
    open_context();
    unsigned seed = 60;
    MPFR_DECL_INIT(exact, PRECISION);
    for (size_t f = 0; f < COUNT_OF(functions); f++) {
        for (int i = 0; i < COUNT; i++)
            x[i] = i < (int)COUNT_OF(edges) ? edges[i]
                                            : sample(&seed, functions[f].low, functions[f].high, i);
        const sb_tensor y = doubles_of(x, COUNT);
        OK(functions[f].op(context, y, y));
        const double *got = contents_of(y);
        double largest = 0, worst = 0;
        for (int i = 0; i < COUNT; i++) {
            mpfr_set_d(exact, x[i], MPFR_RNDN);
            functions[f].exact(exact, exact, MPFR_RNDN);
            const double error = error_of(got[i], exact, functions[f].least);
            worst = error > largest ? x[i] : worst;
            largest = fmax(largest, error);
        }
        cr_expect(largest > 0.4 && largest < functions[f].bound, "%s is off by %g ULP at %a",
                  functions[f].name, largest, worst);
    }
}

Test(float64, functions_of_two_keep_theirs) {
    static const struct {
        const char *name;
        sb_status (*op)(sb_context *, sb_tensor, sb_tensor, sb_tensor);
        exact_of_two *exact;
        double lowest, reach, bound;
    } pairs[] = {{"pow", sb_pow, mpfr_pow, 0, 1000, 1},
                 {"atan2", sb_atan2, mpfr_atan2, -2, 2, 4},
                 {"hypot", sb_hypot, mpfr_hypot, -2, 2, 2},
                 {"fmod", sb_truncated_remainder, mpfr_fmod, -1e40, 9, 1e-9}};
    enum { EDGES = COUNT_OF(edges), COUNT = 6000 };
    static double a[COUNT], b[COUNT];
    open_context();
    unsigned seed = 60;
    MPFR_DECL_INIT(exact, PRECISION);
    MPFR_DECL_INIT(second, PRECISION);
    for (size_t f = 0; f < COUNT_OF(pairs); f++) {
        for (int i = 0; i < COUNT; i++) {
            a[i] = i < EDGES * EDGES ? edges[i / EDGES] : sample(&seed, pairs[f].lowest, 2, i);
            b[i] = i < EDGES * EDGES ? edges[i % EDGES]
                                     : sample(&seed, -pairs[f].reach, pairs[f].reach, i / 2);
        }
        const sb_tensor y = doubles_of(NULL, COUNT);
        OK(pairs[f].op(context, y, doubles_of(a, COUNT), doubles_of(b, COUNT)));
        const double *got = contents_of(y);
        for (int i = 0; i < COUNT; i++) {
            mpfr_set_d(exact, a[i], MPFR_RNDN);
            mpfr_set_d(second, b[i], MPFR_RNDN);
            pairs[f].exact(exact, exact, second, MPFR_RNDN);
            const double error = error_of(got[i], exact, 0);
            cr_assert_lt(error, pairs[f].bound, "%s(%a, %a) is %a, off by %g ULP", pairs[f].name,
                         a[i], b[i], got[i], error);
        }
    }
}

static double any_double(unsigned *seed) {
    uint64_t bits =
        (uint64_t)rand_r(seed) << 42 ^ (uint64_t)rand_r(seed) << 21 ^ (uint64_t)rand_r(seed);
    // Short significands give ties, and exact results.
    bits &= UINT64_MAX << (rand_r(seed) % 2 ? rand_r(seed) % 53 : 0);
    double x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// The GPU schedule uses no doubles. The addend is near the product in most cases, to cancel it.
Test(float64, integer_operations_round_as_the_host_does) {
    enum { COUNT = 400000 };
    static double a[COUNT], b[COUNT], c[COUNT];
    setenv("SAMEBITS_SCHEDULE", "gpu", 1);
    open_context();
    unsigned seed = 60;
    for (int i = 0; i < COUNT; i++) {
        a[i] = any_double(&seed);
        b[i] = i % 2 ? any_double(&seed) : frexp(any_double(&seed), &(int){0});
        const double factor =
            i % 3 ? -1 : ldexp(frexp(any_double(&seed), &(int){0}), rand_r(&seed) % 260 - 130);
        c[i] = i % 7 ? a[i] * b[i] * factor : any_double(&seed);
    }
    const sb_tensor x = doubles_of(a, COUNT), y = doubles_of(b, COUNT), z = doubles_of(c, COUNT);
    const sb_tensor results = sb_reshape(doubles_of(NULL, (int64_t)5 * COUNT), SB_SHAPE(COUNT, 5));
    OK(sb_add(context, sb_select(results, 1, 0), x, z));
    OK(sb_multiply(context, sb_select(results, 1, 1), x, y));
    OK(sb_fma(context, sb_select(results, 1, 2), x, y, z));
    OK(sb_divide(context, sb_select(results, 1, 3), z, x));
    OK(sb_sqrt(context, sb_select(results, 1, 4), x));
    const double *got = contents_of(results);
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        const double wanted[] = {a[i] + c[i], a[i] * b[i], fma(a[i], b[i], c[i]), c[i] / a[i],
                                 sqrt(a[i])};
        for (int op = 0; op < 5; op++, got++)
            if (isnan(*got) ? !isnan(wanted[op])
                            : *got != wanted[op] || !signbit(*got) != !signbit(wanted[op]))
                cr_assert_lt(++wrong, 1, "operation %d of %a, %a and %a gives %a", op, a[i], b[i],
                             c[i], *got);
    }
    cr_expect_eq(wrong, 0);
}
