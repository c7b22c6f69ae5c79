// What float64 has along an axis, and its products. The option is the type.
#include "conformance/doubles.h"

// ---- Along the middle axis. Sizes: outer, n, inner. Any float type has the first few. ----

// clang-format off
enum {
    PRODUCT, PRODUCTS, LOG_SUMS, HIGHEST, LOWEST,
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

// Or a long product would vanish.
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

static double total_of(const double *x, int64_t n) {
    return n == 0 ? 0 : pairwise_doubles(F64_ADD, x, n);
}

static double dot_of(const double *a, const double *b, double shift, int64_t n) {
    double *terms = working(n, sizeof *terms);
    for (int64_t k = 0; k < n; k++)
        terms[k] = (a[k] - shift) * (b[k] - shift);
    const double total = total_of(terms, n);
    free(terms);
    return total;
}

// The line's elements are first + k * step. x has room for three lines.
static void solve_line(sb_problem *p, int64_t number, int64_t first, int64_t step, double *x) {
    const int64_t n = p->spec->size[1];
    double *other = x + n, *terms = other + n, top = -HUGE_VAL, bottom = HUGE_VAL;
    for (int64_t k = 0; k < n; k++) {
        const int64_t at = first + k * step;
        x[k] = value_at(p, X, at);
        other[k] = value_at(p, OTHER, at);
        set_value(p, HIGHEST, at, top = extreme_of(top, x[k], false));
        set_value(p, LOWEST, at, bottom = extreme_of(bottom, x[k], true));
        set_value(p, SUMS, at, pairwise_doubles(F64_ADD, x, k + 1));
        set_value(p, PRODUCTS, at, pairwise_doubles(F64_MULTIPLY, x, k + 1));
        if (p->operands[LOG_SUMS].data)
            set_value(p, LOG_SUMS, at, pairwise_doubles(F64_LOGADDEXP, x, k + 1));
    }
    for (int64_t k = 0; k < n; k++)
        terms[k] = unary_of(F64_EXP, x[k] - top);
    const double sum = total_of(x, n), dot = dot_of(x, other, 0, n), of_terms = total_of(terms, n);
    set_value(p, PRODUCT, number, n == 0 ? 1 : pairwise_doubles(F64_MULTIPLY, x, n));
    set_value(p, SUM, number, sum);
    set_value(p, MEAN, number, sum / (double)n);
    set_value(p, NORM, number, sqrt(dot_of(x, x, 0, n)));
    set_value(p, DOT, number, dot);
    set_value(p, VARIANCE, number, dot_of(x, x, sum / (double)n, n) / (double)(n > 0 ? n - 1 : 0));
    for (int64_t k = 0, at = first; k < n; k++, at += step) {
        set_value(p, SOFTMAX, at, terms[k] * (1 / of_terms));
        set_value(p, LOG_SOFTMAX, at, (x[k] - top) - unary_of(F64_LOG, of_terms));
        set_value(p, SOFTMAX_GRADIENT, at, other[k] * (x[k] - dot));
        set_value(p, LOG_SOFTMAX_GRADIENT, at, fma(unary_of(F64_EXP, other[k]), -sum, x[k]));
    }
}

static void reference_lines(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    double *room = working(3 * n, sizeof *room);
    for (int64_t i = 0; i < p->spec->size[0] * inner; i++)
        solve_line(p, i, i / inner * n * inner + i % inner, inner, room);
    free(room);
}

// ---- Products. Sizes: batch, m, n, k. One b serves the whole batch. ----

enum { C, A, B };

static void describe_product(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare(p, "c", SB_OUTPUT, SB_FLOAT64, 3, size);
    sb_declare_typed(p, "a", SB_FLOAT64, SB_VALUES_WIDE, SB_SHAPE(size[0], size[1], size[3]));
    sb_declare_typed(p, "b", SB_FLOAT64, SB_VALUES_WIDE, SB_SHAPE(size[3], size[2]));
}

static sb_status run_product(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_matmul(context, t[C], t[A], t[B]);
}

static void reference_product(sb_problem *p) {
    const int64_t n = p->spec->size[2], depth = p->spec->size[3];
    for (int64_t at = 0; at < p->operands[C].count; at++) {
        double total = 0;
        for (int64_t start = 0; start < depth; start += 256) {
            double block = 0;
            for (int64_t k = start; k < depth && k < start + 256; k++)
                block =
                    fma(value_at(p, A, at / n * depth + k), value_at(p, B, k * n + at % n), block);
            total += block;
        }
        set_value(p, C, at, total);
    }
}

// ---- Writes that join. Sizes: rows, the length of a row of x, and the indices into it. ----

enum { ADDED, MULTIPLIED, LARGEST, SMALLEST, JOINS, VALUES = JOINS, INDICES };

static void describe_joins(sb_problem *p) {
    static const char *const names[JOINS] = {"added", "multiplied", "largest", "smallest"};
    const int64_t *size = p->spec->size, chosen[] = {size[0], size[2]};
    for (int join = 0; join < JOINS; join++)
        sb_declare(p, names[join], SB_IN_OUT, (sb_dtype)p->spec->option, 2, size);
    sb_declare_typed(p, "values", (sb_dtype)p->spec->option, SB_VALUES_WIDE, 2, chosen);
    sb_declare_indices(p, "indices", size[1], 2, chosen);
}

// Rows go along the last axis, and their transposes along the first.
static sb_status run_joins(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int axis = p->spec->op->variant;
    for (int join = 0; join < JOINS; join++)
        TRY(sb_scatter_along(context, sb_transpose(t[join], axis, 1),
                             sb_transpose(t[INDICES], axis, 1), sb_transpose(t[VALUES], axis, 1),
                             axis, SB_INDEX_ADD << join));
    return SB_OK;
}

static void join_integers(sb_problem *p, int64_t at, int64_t value) {
    set_integer(p, ADDED, at, integer_at(p, ADDED, at) + value);
    set_integer(p, MULTIPLIED, at, integer_at(p, MULTIPLIED, at) * value);
    if (value > integer_at(p, LARGEST, at))
        set_integer(p, LARGEST, at, value);
    if (value < integer_at(p, SMALLEST, at))
        set_integer(p, SMALLEST, at, value);
}

// A sum or product of two float32 is the same if it is first rounded to float64.
static void join_floats(sb_problem *p, int64_t at, double value) {
    set_value(p, ADDED, at, value_at(p, ADDED, at) + value);
    set_value(p, MULTIPLIED, at, value_at(p, MULTIPLIED, at) * value);
    set_value(p, LARGEST, at, extreme_of(value_at(p, LARGEST, at), value, false));
    set_value(p, SMALLEST, at, extreme_of(value_at(p, SMALLEST, at), value, true));
}

static void reference_joins(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[VALUES].count; i++) {
        const int64_t at = i / p->spec->size[2] * p->spec->size[1] + ints(p, INDICES)[i];
        if (sb_is_float_type(type_of(p, VALUES)))
            join_floats(p, at, value_at(p, VALUES, i));
        else
            join_integers(p, at, integer_at(p, VALUES, i));
    }
}

#define LINES(name, mask)                                                                          \
    (&(const sb_case_op){name, describe_lines, run_lines, reference_lines, mask})
static const sb_case_op product = {"float64_matmul", describe_product, run_product,
                                   reference_product};
static const sb_case_op along_rows = {"join_along_rows", describe_joins, run_joins, reference_joins,
                                      1};
static const sb_case_op down_columns = {"join_down_columns", describe_joins, run_joins,
                                        reference_joins, 0};

static const sb_case cases[] = {
    {LINES("float64_lines", ARITHMETIC), {2, 37, 2}, SB_FLOAT64},
    {LINES("float64_lines", ARITHMETIC), {3, 5, 2}, SB_FLOAT64, SB_SPECIAL},
    {LINES("float64_lines", ARITHMETIC), {2, 0, 2}, SB_FLOAT64},
    {LINES("float64_softmax", EVERY_OP), {2, 35, 3}, SB_FLOAT64, SB_LARGE},
    {LINES("float64_softmax", EVERY_OP), {5, 4, 3}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {LINES("float_scans", OF_ANY_FLOAT), {2, 19, 3}, SB_FLOAT32, SB_LARGE},
    {LINES("float_scans", OF_ANY_FLOAT), {2, 67, 1}, SB_FLOAT32, SB_LARGE, SB_BFLOAT16},
    {LINES("float_products", ONLY(PRODUCT) | ONLY(PRODUCTS)), {25, 700, 1}, SB_FLOAT32, SB_LARGE},
    {&product, {2, 7, 9, 5}},
    {&product, {1, 2, 3, 4}, 0, SB_SPECIAL},
    {&product, {1, 2, 3, 0}},
    {&product, {2, 13, 17, 600}, 0, SB_LARGE},
    {&along_rows, {2, 5, 9}, SB_FLOAT32},
    {&along_rows, {2, 5, 9}, SB_FLOAT64, SB_SPECIAL},
    {&along_rows, {2, 3, 7}, SB_INT16},
    {&down_columns, {9, 3, 4}, SB_FLOAT32, SB_TIES},
    {&down_columns, {9, 3, 4}, SB_FLOAT64},
};
FAMILY(reduce_float64, cases);
