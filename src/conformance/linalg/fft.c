// The cases and the reference of Fourier transforms and of complex arithmetic. A transform runs
// along axis 1 of the sizes [outer, n, inner], and its option is the element type.
#include "conformance/doubles.h"

enum { COMPLEX, INVERSE, OF_REAL, TO_REAL };
enum { Y, X, OTHER, QUOTIENT };

typedef struct cdouble {
    double re, im;
} cdouble;

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, variant = p->spec->op->variant;
    const int64_t whole[] = {size[0], size[1], size[2], variant >= OF_REAL ? 1 : 2};
    const int64_t half[] = {size[0], size[1] / 2 + 1, size[2], 2};
    sb_declare(p, "y", SB_OUTPUT, (sb_dtype)p->spec->option, 4, variant == OF_REAL ? half : whole);
    sb_declare_typed(p, "x", (sb_dtype)p->spec->option, SB_VALUES_WIDE, 4,
                     variant == TO_REAL ? half : whole);
}

static bool is_inverse(const sb_problem *p) {
    return p->spec->op->variant == INVERSE || p->spec->op->variant == TO_REAL;
}

static sb_fft_scale scale_of(const sb_problem *p) {
    return p->spec->op->variant == INVERSE ? SB_FFT_BY_ROOT
           : is_inverse(p)                 ? SB_FFT_BY_LENGTH
                                           : SB_FFT_UNSCALED;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_fft(context, t[Y], t[X], 1, is_inverse(p), scale_of(p));
}

// Returns exp(-pi i halves / size).
static cdouble root_of_unity(int64_t halves, int64_t size) {
    cdouble z;
    sb_shared_sincospi((double)-halves / (double)size, &z.im, &z.re);
    return z;
}

static cdouble complex_fma(cdouble total, cdouble z, cdouble w) {
    return (cdouble){fma(z.re, w.re, fma(z.im, -w.im, total.re)),
                     fma(z.im, w.re, fma(z.re, w.im, total.im))};
}

static cdouble times(cdouble z, cdouble w) {
    return complex_fma((cdouble){0}, z, w);
}

static cdouble conjugate(cdouble z) {
    return (cdouble){z.re, 0 - z.im};
}

// Returns the last of the factors of n, which are fours and then rising primes.
static int64_t last_radix(int64_t n) {
    int64_t radix = 4;
    while (n % 4 == 0)
        n /= 4;
    for (int64_t prime = 2; n > 1; prime++)
        for (; n % prime == 0; n /= prime)
            radix = prime;
    return radix;
}

// Returns the transform of every `step`-th term, within a whole transform of n * step terms.
static cdouble *transform(const cdouble *x, int64_t n, int64_t step) {
    cdouble *y = working(n, sizeof *y);
    const int64_t radix = n > 1 ? last_radix(n) : 0;
    y[0] = x[0];
    for (int64_t q = 0; q < radix; q++) {
        cdouble *part = transform(x + q * step, n / radix, step * radix);
        for (int64_t k = 0; k < n; k++) {
            const cdouble term = part[k % (n / radix)];
            y[k] = q == 0
                       ? term
                       : complex_fma(y[k], term, root_of_unity(2 * (q * k % n) * step, n * step));
        }
        free(part);
    }
    return y;
}

static cdouble *by_convolution(const cdouble *x, int64_t n) {
    int64_t size = 1;
    while (size < 2 * n - 1)
        size *= 2;
    cdouble *terms = working(size, sizeof *terms), *circle = working(size, sizeof *circle);
    for (int64_t k = 0; k < n; k++) {
        terms[k] = times(x[k], root_of_unity(k * k % (2 * n), n));
        circle[k] = circle[(size - k) % size] = conjugate(root_of_unity(k * k % (2 * n), n));
    }
    cdouble *spectrum = transform(terms, size, 1), *filter = transform(circle, size, 1);
    for (int64_t k = 0; k < size; k++)
        terms[k] = conjugate(times(
            spectrum[k], (cdouble){filter[k].re / (double)size, filter[k].im / (double)size}));
    cdouble *y = transform(terms, size, 1);
    for (int64_t k = 0; k < n; k++)
        y[k] = times(conjugate(y[k]), root_of_unity(k * k % (2 * n), n));
    free(terms);
    free(circle);
    free(spectrum);
    free(filter);
    return y;
}

static int64_t offset_of(const sb_problem *p, int operand, int64_t signal, int64_t k) {
    const int64_t *shape = p->operands[operand].form.shape;
    return ((signal / shape[2] * shape[1] + k) * shape[2] + signal % shape[2]) * shape[3];
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], *x_shape = p->operands[X].form.shape,
                  *y_shape = p->operands[Y].form.shape;
    const double divisors[] = {1, sqrt((double)n), (double)n};
    cdouble *x = working(n, sizeof *x);
    for (int64_t signal = 0; signal < x_shape[0] * x_shape[2]; signal++) {
        for (int64_t k = 0; k < n; k++) {
            const int64_t at = offset_of(p, X, signal, k < x_shape[1] ? k : n - k);
            x[k] = (cdouble){value_at(p, X, at), x_shape[3] == 2 ? value_at(p, X, at + 1) : 0};
            x[k] = (k >= x_shape[1]) != is_inverse(p) ? conjugate(x[k]) : x[k];
        }
        cdouble *y = last_radix(n) > 61 ? by_convolution(x, n) : transform(x, n, 1);
        for (int64_t k = 0; k < y_shape[1]; k++) {
            const cdouble z = is_inverse(p) ? conjugate(y[k]) : y[k];
            for (int64_t part = 0; part < y_shape[3]; part++)
                set_value(p, Y, offset_of(p, Y, signal, k) + part,
                          (part ? z.im : z.re) / divisors[scale_of(p)]);
        }
        free(y);
    }
    free(x);
}

// ---- Complex arithmetic. The size is the count of numbers. ----

static void describe_arithmetic(sb_problem *p) {
    const int64_t shape[] = {p->spec->size[0], 2};
    sb_declare_output(p, "product", 2, shape);
    sb_declare_input(p, "a", SB_VALUES_WIDE, 2, shape);
    sb_declare_input(p, "b", SB_VALUES_WIDE, 2, shape);
    sb_declare_output(p, "quotient", 2, shape);
}

static sb_status run_arithmetic(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_complex_multiply(context, t[Y], t[X], t[OTHER]));
    return sb_complex_divide(context, t[QUOTIENT], t[X], t[OTHER]);
}

static void reference_arithmetic(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i += 2) {
        const scalar *a = floats(p, X) + i, *b = floats(p, OTHER) + i,
                     size = fma(b[0], b[0], b[1] * b[1]);
        floats(p, Y)[i] = stored(fma(a[0], b[0], -(a[1] * b[1])));
        floats(p, Y)[i + 1] = stored(fma(a[1], b[0], a[0] * b[1]));
        floats(p, QUOTIENT)[i] = stored(fma(a[0], b[0], a[1] * b[1]) / size);
        floats(p, QUOTIENT)[i + 1] = stored(fma(a[1], b[0], -(a[0] * b[1])) / size);
    }
}

static const sb_case_op arithmetic = {"complex_arithmetic", describe_arithmetic, run_arithmetic,
                                      reference_arithmetic};
static const sb_case cases[] = {
    {OP("fft", COMPLEX), {1, 24, 2}, SB_FLOAT32},
    {OP("fft", COMPLEX), {2, 1, 1}, SB_FLOAT64},
    {OP("fft", COMPLEX), {3, 4, 1}, SB_FLOAT64, SB_SPECIAL},
    {OP("fft", COMPLEX), {3, 67, 3}, SB_FLOAT64, SB_LARGE},
    {OP("inverse_fft", INVERSE), {2, 15, 1}, SB_FLOAT64},
    {OP("real_fft", OF_REAL), {2, 7, 1}, SB_FLOAT32, 0, SB_BFLOAT16},
    {OP("real_fft", OF_REAL), {43, 400, 1}, SB_FLOAT32, SB_LARGE},
    {OP("real_fft", OF_REAL), {2, 32, 1}, SB_FLOAT32, SB_TIES},
    {OP("real_fft", OF_REAL), {9, 16, 1}, SB_FLOAT32, SB_SPECIAL | SB_LARGE},
    {OP("real_fft", OF_REAL), {1, 2048, 1}, SB_FLOAT32, SB_LARGE},
    {OP("inverse_real_fft", TO_REAL), {1, 10, 2}, SB_FLOAT32},
    {OP("inverse_real_fft", TO_REAL), {1, 71, 1}, SB_FLOAT32, SB_LARGE},
    {OP("inverse_real_fft", TO_REAL), {75, 18, 1}, SB_FLOAT32, SB_LARGE},
    {&arithmetic, {19}},
    {&arithmetic, {19}, 0, SB_SPECIAL},
};
FAMILY(fft, cases);
