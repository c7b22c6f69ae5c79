// Reductions, scans and softmax that compute in float64, of x[outer, n, inner] along n. Those are
// the sizes, and the option is the type. The ops before SUM also run on other float types.
#include "conformance/doubles.h"

// clang-format off
enum {
    PRODUCT, PRODUCTS, LOG_SUMS, MAXIMA, MINIMA,
    SUM, MEAN, NORM, SUMS, SOFTMAX, LOG_SOFTMAX, SIMPLE_OPS,
    DOT = SIMPLE_OPS, VARIANCE, SOFTMAX_GRADIENT, LOG_SOFTMAX_GRADIENT, OPS,
    X = OPS, OTHER,
};
// clang-format on

static const struct {
    const char *name;
    bool keeps_axis;
    sb_status (*run)(sb_context *, sb_tensor, sb_tensor, int);
} ops[OPS] = {
    {"prod", false, sb_prod},
    {"cumulative_prod", true, sb_cumulative_prod},
    {"cumulative_logsumexp", true, sb_cumulative_logsumexp},
    {"cumulative_max", true, sb_cumulative_max},
    {"cumulative_min", true, sb_cumulative_min},
    {"sum", false, sb_sum},
    {"mean", false, sb_mean},
    {"norm", false, sb_norm},
    {"cumulative_sum", true, sb_cumulative_sum},
    {"softmax", true, sb_softmax},
    {"log_softmax", true, sb_log_softmax},
    {"dot"},
    {"variance"},
    {"softmax_gradient", true},
    {"log_softmax_gradient", true},
};

// To keep their builds few and small, most cases run the ops of a mask.
#define ONLY(op) (1 << (op))
enum {
    OF_ANY_FLOAT = ONLY(SUM) - 1,
    EVERY_OP = ONLY(OPS) - 1,
    ARITHMETIC =
        EVERY_OP - ONLY(LOG_SUMS) - ONLY(SOFTMAX) - ONLY(LOG_SOFTMAX) - ONLY(LOG_SOFTMAX_GRADIENT),
};

// Factors stay near 1, or a long product would vanish.
static uint64_t near_one(const sb_array *x, uint64_t bits, uint32_t choice) {
    (void)choice;
    return bits_of_number(x, 1 + number_of_bits(x, bits) / 512);
}

static void describe_lines(sb_problem *p) {
    const int64_t *size = p->spec->size, reduced[] = {size[0], 1, size[2]};
    const sb_dtype dtype = (sb_dtype)p->spec->option;
    for (int op = 0; op < OPS; op++)
        sb_leave_out(
            sb_declare(p, ops[op].name, SB_OUTPUT, dtype, 3, ops[op].keeps_axis ? size : reduced),
            !(p->spec->op->variant & ONLY(op)));
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, 3, size)->adjusted =
        size[1] > 50 ? near_one : NULL;
    sb_declare_typed(p, "other", dtype, SB_VALUES_SMALL, 3, size);
}

static sb_status run_lines(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    for (int op = 0; op < SIMPLE_OPS; op++)
        if (sb_is_present(t[op]))
            TRY(ops[op].run(context, t[op], t[X], 1));
    if (sb_is_present(t[DOT])) {
        TRY(sb_dot(context, t[DOT], t[X], t[OTHER], 1));
        TRY(sb_variance(context, t[VARIANCE], t[X], 1, 1));
        TRY(sb_softmax_backward(context, t[SOFTMAX_GRADIENT], t[X], t[OTHER], 1));
    }
    if (sb_is_present(t[LOG_SOFTMAX_GRADIENT]))
        TRY(sb_log_softmax_backward(context, t[LOG_SOFTMAX_GRADIENT], t[X], t[OTHER], 1));
    return SB_OK;
}

static double dot_of(const double *a, const double *b, double shift, int64_t n) {
    double *terms = working(n, sizeof *terms);
    for (int64_t k = 0; k < n; k++)
        terms[k] = (a[k] - shift) * (b[k] - shift);
    const double total = pairwise_doubles(F64_ADD, terms, n);
    free(terms);
    return total;
}

// The line's elements are first + k * step. x has room for three lines.
static void solve_line(sb_problem *p, int64_t number, int64_t first, int64_t step, double *x) {
    const int64_t n = p->spec->size[1];
    double *other = x + n, *terms = other + n, largest = -HUGE_VAL, smallest = HUGE_VAL;
    for (int64_t k = 0; k < n; k++) {
        const int64_t at = first + k * step;
        x[k] = value_at(p, X, at);
        other[k] = value_at(p, OTHER, at);
        set_value(p, MAXIMA, at, largest = extreme_of(largest, x[k], false));
        set_value(p, MINIMA, at, smallest = extreme_of(smallest, x[k], true));
        set_value(p, SUMS, at, pairwise_doubles(F64_ADD, x, k + 1));
        set_value(p, PRODUCTS, at, pairwise_doubles(F64_MULTIPLY, x, k + 1));
        if (p->operands[LOG_SUMS].data)
            set_value(p, LOG_SUMS, at, pairwise_doubles(F64_LOGADDEXP, x, k + 1));
    }
    for (int64_t k = 0; k < n; k++)
        terms[k] = unary_of(F64_EXP, x[k] - largest);
    const double sum = pairwise_doubles(F64_ADD, x, n), dot = dot_of(x, other, 0, n),
                 of_terms = pairwise_doubles(F64_ADD, terms, n);
    set_value(p, PRODUCT, number, pairwise_doubles(F64_MULTIPLY, x, n));
    set_value(p, SUM, number, sum);
    set_value(p, MEAN, number, sum / (double)n);
    set_value(p, NORM, number, sqrt(dot_of(x, x, 0, n)));
    set_value(p, DOT, number, dot);
    set_value(p, VARIANCE, number, dot_of(x, x, sum / (double)n, n) / (double)(n > 0 ? n - 1 : 0));
    for (int64_t k = 0, at = first; k < n; k++, at += step) {
        set_value(p, SOFTMAX, at, terms[k] * (1 / of_terms));
        set_value(p, LOG_SOFTMAX, at, (x[k] - largest) - unary_of(F64_LOG, of_terms));
        set_value(p, SOFTMAX_GRADIENT, at, other[k] * (x[k] - dot));
        set_value(p, LOG_SOFTMAX_GRADIENT, at, fma(unary_of(F64_EXP, other[k]), -sum, x[k]));
    }
}

static void reference_lines(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    double *room = working(3 * n, sizeof *room);
    for (int64_t i = 0; i < p->spec->size[0] * inner; i++)
        solve_line(p, i, line_start(i, n, inner), inner, room);
    free(room);
}

#define LINES(name, mask)                                                                          \
    (&(const sb_case_op){name, describe_lines, run_lines, reference_lines, mask})

static const sb_case cases[] = {
    {LINES("float64_lines", ARITHMETIC), {2, 37, 2}, SB_FLOAT64},
    {LINES("float64_lines", ARITHMETIC), {3, 5, 2}, SB_FLOAT64, SB_SPECIAL},
    {LINES("float64_lines", ARITHMETIC), {2, 0, 2}, SB_FLOAT64},
    {LINES("float64_softmax", EVERY_OP), {2, 35, 3}, SB_FLOAT64, SB_LARGE},
    {LINES("float64_softmax", EVERY_OP), {5, 4, 3}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {LINES("float_scans", OF_ANY_FLOAT), {2, 19, 3}, SB_FLOAT32, SB_LARGE},
    {LINES("float_scans", OF_ANY_FLOAT), {2, 67, 1}, SB_FLOAT32, SB_LARGE, SB_BFLOAT16},
    {LINES("float_products", ONLY(PRODUCT) | ONLY(PRODUCTS)), {25, 700, 1}, SB_FLOAT32, SB_LARGE},
    {LINES("float64_rows", ONLY(SUM) | ONLY(SUMS)), {2, 8300, 1}, SB_FLOAT64, SB_LARGE},
    {LINES("float_products", ONLY(PRODUCT) | ONLY(PRODUCTS)),
     {330, 50, 1},
     SB_FLOAT32,
     SB_LARGE | SB_SPECIAL},
};
FAMILY(reduce_float64, cases);
