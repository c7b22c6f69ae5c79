// What host and device share, against outside oracles: MPFR and Random123.
#include "conformance/shared.h"
#include "oracle.h"
#include "support.h"

#include <float.h>
#include <math.h>

TestSuite(elementary, .init = open_context, .fini = close_context);

Test(elementary, functions_keep_their_bounds_against_mpfr) {
    enum { SAMPLES = 60000 };
    static const float edges[] = {
        0.0F,         -0.0F,    1,       -1,           INFINITY,      -INFINITY, NAN,
        FLT_MAX,      -FLT_MAX, FLT_MIN, FLT_TRUE_MIN, -FLT_TRUE_MIN, 0.625F,    0x1.62e42ep6F,
        0x1.62e43p6F, -87.4F,   -103.9F, -104,         9.1F,          17};
    // All bit patterns alike, and then the range in which training lives.
    sb_tensor x = empty_floats(SB_SHAPE(3, SAMPLES)), y = empty_floats(SB_SHAPE(3, SAMPLES)),
              bits = sb_select(x, 0, 0);
    bits.dtype = SB_INT32;
    OK(sb_random_bits(context, bits, (sb_random){1, 0}));
    OK(sb_random_uniform(context, sb_select(x, 0, 1), -105, 90, (sb_random){1, 1}));
    OK(sb_random_normal(context, sb_select(x, 0, 2), 0, 2, (sb_random){1, 2}));
    OK(sb_write(context, sb_slice(sb_select(x, 0, 0), 0, 0, COUNT_OF(edges)), edges, sizeof edges));
    for (const elementary_function *f = elementary_functions;
         f < elementary_functions + elementary_function_count; f++) {
        OK(sb_fill(context, sb_slice(sb_select(x, 0, 1), 0, 0, 1), f->worst_input));
        OK(f->op(context, y, x));
        const float *in = contents_of(x), *out = contents_of(y);
        double largest = 0;
        for (size_t i = 0; i < 3 * (size_t)SAMPLES; i++)
            largest = fmax(largest, ulp_error(out[i], exact_value(f, in[i])));
        cr_expect(largest > 0.4 && largest < f->bound, "%s is off by %g ULP", f->name, largest);
    }
}

static double exact_power(float a, float b) {
    mpfr_t base, exponent;
    mpfr_inits2(96, base, exponent, NULL);
    mpfr_set_flt(base, a, MPFR_RNDN);
    mpfr_set_flt(exponent, b, MPFR_RNDN);
    mpfr_pow(base, base, exponent, MPFR_RNDN);
    double power = mpfr_get_d(base, MPFR_RNDN);
    mpfr_clears(base, exponent, NULL);
    return power;
}

Test(elementary, pow_keeps_its_bound_and_the_special_cases_of_c) {
    static const float edges[] = {0.0F, -0.0F,   1,        -1,           2,           -2,
                                  3,    -3,      0.5F,     -0.5F,        INFINITY,    -INFINITY,
                                  NAN,  FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, 16777215.0F, -16777216.0F};
    for (size_t i = 0; i < COUNT_OF(edges) * COUNT_OF(edges); i++) {
        float a = edges[i / COUNT_OF(edges)], b = edges[i % COUNT_OF(edges)];
        cr_expect_lt(ulp_error(sb_shared_pow(a, b), exact_power(a, b)), 1.5, "pow(%g, %g)",
                     (double)a, (double)b);
    }
    // Bases far from 1 and near it, with exponents that spread the results over all floats.
    unsigned seed = 60;
    double largest = 0;
    for (int i = 0; i < 200000; i++) {
        double log_base = ldexp(2.0 * rand_r(&seed) / RAND_MAX - 1, 6 - i % 24);
        float a = (float)exp(log_base),
              b = (float)((192.0 * rand_r(&seed) / RAND_MAX - 103) / log_base);
        largest = fmax(largest, ulp_error(sb_shared_pow(a, b), exact_power(a, b)));
    }
    cr_expect(largest > 0.4 && largest < 1.5, "pow is off by %g ULP", largest);
}

// From the file kat_vectors of Random123 1.14: counter, key, result.
static const uint32_t published[3][10] = {
    {0, 0, 0, 0, 0, 0, 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
    {~0U, ~0U, ~0U, ~0U, ~0U, ~0U, 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
    {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0xd16cfe09, 0x94fdcceb,
     0x5001e420, 0x24126ea1}};

// The device's offset counts words in 64 bits, so only the first vector's block is within reach;
// the case table ties the device to the host for other counters and keys.
Test(elementary, philox_gives_the_published_vectors) {
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        uint32_t block[4];
        memcpy(block, published[i], sizeof block);
        sb_shared_philox(block, published[i][4], published[i][5]);
        cr_expect_arr_eq(block, published[i] + 6, sizeof block);
    }
    sb_tensor words = ints_of(NULL, SB_SHAPE(4));
    OK(sb_random_bits(context, words, (sb_random){0}));
    cr_expect_arr_eq(contents_of(words), published[0] + 6, 4 * sizeof(uint32_t));
}

Test(elementary, normal_values_invert_the_distribution_function) {
    for (uint64_t m = 0; m < 0x80000000U; m += 1 + m / 3000) {
        double z = sb_shared_normal((uint32_t)m), density = sqrt(2 / M_PI) * exp(-z * z / 2);
        double error = (erfc(z / sqrt(2.0)) - ((double)m + 0.5) / 0x1p31) / density;
        cr_assert_lt(fabs(error), 4e-7 * fmax(z, 0.5), "word %llu gives %g, off by %g",
                     (unsigned long long)m, z, error);
        cr_assert_eq(sb_shared_normal((uint32_t)m | 0x80000000U), -z);
    }
}
