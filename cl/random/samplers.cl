// Random samples in float64, whose parameters are tensors. The grid is [1, elements]. An element
// has SAMPLE_ATTEMPTS blocks of Philox, each of which gives two uniform numbers. A variant may fix
// the distribution.
#define SCALAR_PROGRAM
#include "../args/float64.h"
#include "../args/random.h"
#include "../lib/float64/gamma.h"
#include "../lib/grid.h"
#include "../lib/typed.h"
#include "philox.h"

typedef struct {
    ulong seed, stream, first_block;
} source;

typedef struct {
    f64 u, v;
} uniform_pair;

// Returns an odd multiple of 2^-53, which is neither 0 nor 1.
INLINE f64 fraction_of(uint low, uint high) {
    const f64 from_one = d_from_bits(D_ONE_BITS + (ulong)high * 0x100000 + (low >> 12));
    return d_add(d_sub(from_one, D(1.0f)), D(0x1p-53f));
}

OUT_OF_LINE uniform_pair attempt_of(source s, int attempt) {
    const ulong block = s.first_block + (uint)attempt;
    const philox_block counter = {
        {(uint)block, (uint)(block >> 32), (uint)s.stream, (uint)(s.stream >> 32)}};
    const philox_block words = philox(counter, (uint)s.seed, (uint)(s.seed >> 32));
    const uniform_pair pair = {fraction_of(words.word[0], words.word[1]),
                               fraction_of(words.word[2], words.word[3])};
    return pair;
}

// Uses Marsaglia and Tsang's method (2000). A shape below 1 is raised by 1; block 0 undoes that.
INLINE f64 gamma_sample(source s, f64 shape) {
    const bool is_small = d_less(shape, D(1.0f));
    const f64 d = d_sub(is_small ? d_add(shape, D(1.0f)) : shape, d_div(D(1.0f), D(3.0f)));
    const f64 spread = d_sqrt(d_mul(d, D(9.0f)));
    f64 cube = D(1.0f);
    for (int attempt = 1; attempt < SAMPLE_ATTEMPTS; attempt++) {
        const uniform_pair r = attempt_of(s, attempt);
        const f64 z = d_ndtri(r.u), side = d_add(d_div(z, spread), D(1.0f));
        const f64 v = d_mul(d_mul(side, side), side);
        if (d_less(d_log(r.v),
                   d_fma(d, d_add(d_sub(D(1.0f), v), d_log(v)), d_mul(d_mul(z, z), D(0.5f))))) {
            cube = v;
            break;
        }
    }
    const f64 y = d_mul(d, cube);
    return is_small ? d_mul(y, d_pow(attempt_of(s, 0).u, d_div(D(1.0f), d_abs(shape)))) : y;
}

// This is a Poisson distribution, or a binomial one if the trials are finite. The probability of k
// + 1 is that of k times odds / (k + 1), and for a binomial also times (trials - k).
typedef struct {
    f64 mean, trials, odds;
} counts;

INLINE f64 count_by_inversion(source s, counts c, f64 probability) {
    f64 rest = attempt_of(s, 0).u, k = D(0.0f);
    IN_ORDER
    for (int terms = 0; terms < SAMPLE_ATTEMPTS && d_less(probability, rest) && d_less(k, c.trials);
         terms++) {
        rest = d_sub(rest, probability);
        probability =
            d_mul(probability, d_is_finite(c.trials) ? d_mul(c.odds, d_sub(c.trials, k)) : c.odds);
        k = d_add(k, D(1.0f));
        probability = d_div(probability, k);
    }
    return k;
}

// Returns the logarithm of the probability of k, up to a constant.
OUT_OF_LINE f64 log_weight(counts c, f64 k) {
    const f64 y = d_sub(d_mul(k, d_log(c.odds)), lgamma_of_abs(d_add(k, D(1.0f))));
    return d_is_finite(c.trials) ? d_sub(y, lgamma_of_abs(d_add(d_sub(c.trials, k), D(1.0f)))) : y;
}

// This is the hat function of Hoermann's transformed rejection (1993), for a mean of 10 or more.
typedef struct {
    f64 a, b, centre;
    f64 height, log_scale; // the hat's, and what log_weight lacks against it
    f64 safe;              // below it, the middle of the hat is accepted at once
} hat;

INLINE f64 count_by_rejection(source s, counts c, hat h) {
    for (int attempt = 0; attempt < SAMPLE_ATTEMPTS; attempt++) {
        const uniform_pair r = attempt_of(s, attempt);
        const f64 u = d_sub(r.u, D(0.5f)), edge = d_sub(D(0.5f), d_abs(u)),
                  steep = d_div(h.a, edge);
        const f64 k = d_floor(d_fma(d_fma(steep, D(2.0f), h.b), u, h.centre));
        if (d_less(k, D(0.0f)) | d_less(c.trials, k))
            continue;
        if (d_less(D(0.07f), edge) & d_less(r.v, h.safe))
            return k;
        const f64 level = d_div(d_mul(r.v, h.height), d_add(d_div(steep, edge), h.b));
        if (d_less(d_add(d_log(level), h.log_scale), log_weight(c, k)))
            return k;
    }
    return d_floor(c.mean);
}

INLINE hat poisson_hat(counts c) {
    const f64 b = d_fma(d_sqrt(c.mean), D(2.53f), D(0.931f));
    const hat h = {d_fma(b, D(0.02483f), D(-0.059f)),
                   b,
                   d_add(c.mean, D(0.43f)),
                   d_add(d_div(D(1.1328f), d_sub(b, D(3.4f))), D(1.1239f)),
                   c.mean,
                   d_sub(D(0.9277f), d_div(D(3.6224f), d_sub(b, D(2.0f))))};
    return h;
}

INLINE hat binomial_hat(counts c, f64 p) {
    const f64 sigma = d_sqrt(d_mul(c.mean, d_sub(D(1.0f), p)));
    const f64 b = d_fma(sigma, D(2.53f), D(1.15f));
    const hat h = {d_fma(p, D(0.01f), d_fma(b, D(0.0248f), D(-0.0873f))),
                   b,
                   d_add(c.mean, D(0.5f)),
                   d_mul(d_add(d_div(D(5.1f), b), D(2.83f)), sigma),
                   log_weight(c, d_floor(d_add(c.mean, p))),
                   d_sub(D(0.92f), d_div(D(4.2f), b))};
    return h;
}

// Samples a Poisson count of rate a, or counts the rarer outcome of a trials with probability b.
INLINE f64 count_sample(source s, bool is_binomial, f64 a, f64 b) {
    const bool is_flipped = is_binomial & d_less(D(0.5f), b);
    const f64 p = is_flipped ? d_sub(D(1.0f), b) : b;
    const counts c = {is_binomial ? d_mul(a, p) : a, is_binomial ? d_floor(a) : D_INFINITY,
                      is_binomial ? d_div(p, d_sub(D(1.0f), p)) : a};
    if (!d_is_finite(c.mean) | (is_binomial & d_less(p, D(0.0f))))
        return D_NAN;
    const f64 k = d_less(c.mean, D(10.0f))
                      ? count_by_inversion(
                            s, c, d_exp(is_binomial ? d_mul(a, d_log1p(d_negate(p))) : d_negate(a)))
                      : count_by_rejection(s, c, is_binomial ? binomial_hat(c, p) : poisson_hat(c));
    return is_flipped ? d_sub(a, k) : k;
}

// Returns the quantile u of a distribution whose inverse is a formula.
INLINE f64 inverse_at(uint distribution, f64 u, f64 a, f64 b) {
    if (distribution == SAMPLE_UNIFORM)
        return d_fma(u, d_sub(b, a), a);
    if (distribution == SAMPLE_CAUCHY) {
        const rotation r = d_sincospi(d_sub(u, D(0.5f)));
        return d_fma(d_div(r.sine, r.cosine), b, a);
    }
    if (distribution <= SAMPLE_LOG_NORMAL) {
        const f64 y = d_fma(d_ndtri(u), b, a);
        return distribution == SAMPLE_NORMAL ? y : d_exp(y);
    }
    if (d_less(a, D(0.0f)))
        return D_NAN;
    const f64 rate = distribution == SAMPLE_GEOMETRIC ? d_abs(d_log1p(d_negate(a))) : d_abs(a);
    const f64 exponential = d_div(d_negate(d_log(u)), rate);
    return distribution == SAMPLE_GEOMETRIC ? d_add(d_floor(exponential), D(1.0f)) : exponential;
}

// y holds the first parameter, and gets the sample.
KERNEL sample_float64(sample_args args, TENSOR(f64, y), TENSOR(const f64, b)) {
    const patch mine = my_patch(args.plan);
    const uint distribution = OPERATION_OF(args);
    FOR_EACH_SPAN (j, mine) {
        const source s = {args.seed, args.stream, (args.offset + (ulong)j) * SAMPLE_ATTEMPTS};
        const f64 a = DATA(y)[j], b = PRESENT(b) ? DATA(b)[j] : a;
        f64 y = D_NAN;
        if (distribution < SAMPLE_GAMMA) {
            y = inverse_at(distribution, attempt_of(s, 0).u, a, b);
        } else if (!d_less(a, D(0.0f))) {
            y = distribution == SAMPLE_GAMMA
                    ? gamma_sample(s, a)
                    : count_sample(s, distribution == SAMPLE_BINOMIAL, a, b);
        }
        DATA(y)[j] = y;
    }
}
