// Reductions, scans and sorts of the types beside float32, along the middle axis. Sizes: outer, n,
// inner. The option is the type.
#include "conformance/numbers.h"

// The operands: a result for each op, and then x.
enum {
    SUM,
    WRAPPED_SUM, // in the type of x
    PRODUCT,
    SUMS,
    PRODUCTS, // from here on the ops take floats too
    ANY,
    ALL,
    MAXIMUM, // and from here on they need an element
    MINIMUM,
    ARGMAX,
    ARGMIN,
    OPS,
    X = OPS,
};

static const struct {
    const char *name;
    sb_status (*run)(sb_context *, sb_tensor, sb_tensor, int);
    sb_dtype dtype; // SB_ABSENT stands for that of x
} ops[OPS] = {
    [SUM] = {"sum", sb_sum, SB_INT64},
    [WRAPPED_SUM] = {"wrapped_sum", sb_sum},
    [PRODUCT] = {"prod", sb_prod, SB_INT64},
    [SUMS] = {"cumulative_sum", sb_cumulative_sum, SB_INT64},
    [PRODUCTS] = {"cumulative_prod", sb_cumulative_prod, SB_INT32},
    [ANY] = {"any", sb_any, SB_BOOL},
    [ALL] = {"all", sb_all, SB_BOOL},
    [MAXIMUM] = {"max", sb_max},
    [MINIMUM] = {"min", sb_min},
    [ARGMAX] = {"argmax", sb_argmax, SB_INT64},
    [ARGMIN] = {"argmin", sb_argmin, SB_INT32},
};

// To keep their builds few, large cases run one op. Else the variant is this.
enum { EVERY_OP = -1 };

// Most factors are odd, or a long product would always wrap to 0.
static uint64_t mostly_odd(const sb_array *x, uint64_t bits, uint32_t choice) {
    return sb_is_float_type(x->form.dtype) || x->form.dtype == SB_BOOL || choice % 16 == 0
               ? bits
               : bits | 1;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_dtype dtype = (sb_dtype)p->spec->option;
    int only = p->spec->op->variant;
    for (int op = 0; op < OPS; op++) {
        bool scans = op == SUMS || op == PRODUCTS;
        sb_array *y = sb_declare(p, ops[op].name, SB_OUTPUT, ops[op].dtype ? ops[op].dtype : dtype,
                                 SB_SHAPE(size[0], scans ? size[1] : 1, size[2]));
        sb_leave_out(
            y, (only != EVERY_OP && op != only) || (op <= PRODUCTS && sb_is_float_type(dtype)) ||
                   (op == WRAPPED_SUM && dtype == SB_BOOL) || (op >= MAXIMUM && size[1] == 0));
    }
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, 3, size)->adjusted = mostly_odd;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    for (int op = 0; op < OPS; op++)
        if (sb_is_present(t[op]))
            TRY(ops[op].run(context, t[op], t[X], 1));
    return SB_OK;
}

// Whether a comes after b in a rising sort: -0 is below +0, and NaN above everything.
static bool is_above(long double a, long double b) {
    if (isnan(a) || isnan(b))
        return !isnan(b);
    return a == b ? signbit(b) && !signbit(a) : a > b;
}

static void put_integer(const sb_problem *p, int op, int64_t i, uint64_t value) {
    if (p->operands[op].data)
        set_integer(p, op, i, (int64_t)value);
}

static void put_number(const sb_problem *p, int op, int64_t i, long double value) {
    if (p->operands[op].data)
        set_number(p, op, i, value);
}

static void fold_line(const sb_problem *p, int64_t to, int64_t first) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2], top_place = 0, bottom_place = 0;
    uint64_t sum = 0, product = 1;
    bool any = false, all = true;
    long double top = 0, bottom = 0;
    for (int64_t k = 0; k < n; k++) {
        int64_t at = first + k * inner;
        long double x = number_at(p, X, at);
        sum += (uint64_t)integer_at(p, X, at);
        product *= (uint64_t)integer_at(p, X, at);
        put_integer(p, SUMS, at, sum);
        put_integer(p, PRODUCTS, at, product);
        any = any || x != 0;
        all = all && x != 0;
        if (k == 0 || is_above(x, top)) {
            top = x;
            top_place = k;
        }
        if (k == 0 || is_above(-x, -bottom)) {
            bottom = x;
            bottom_place = k;
        }
    }
    put_integer(p, SUM, to, sum);
    put_integer(p, WRAPPED_SUM, to, sum);
    put_integer(p, PRODUCT, to, product);
    put_integer(p, ANY, to, any);
    put_integer(p, ALL, to, all);
    put_number(p, MAXIMUM, to, top);
    put_number(p, MINIMUM, to, bottom);
    put_integer(p, ARGMAX, to, (uint64_t)top_place);
    put_integer(p, ARGMIN, to, (uint64_t)bottom_place);
}

static void reference(sb_problem *p) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t to = 0; to < p->spec->size[0] * inner; to++)
        fold_line(p, to, to / inner * n * inner + to % inner);
}

// ---- Sorts: the whole in rising order, and the largest half. ----

enum { SORTED, SORTED_PLACES, TOP, TOP_PLACES, UNSORTED };

static void describe_sort(sb_problem *p) {
    const int64_t *size = p->spec->size, half[] = {size[0], size[1] / 2, size[2]};
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "sorted", SB_OUTPUT, dtype, 3, size);
    sb_declare(p, "places", SB_OUTPUT, SB_INT64, 3, size);
    sb_declare(p, "top", SB_OUTPUT, dtype, 3, half);
    sb_declare(p, "top_places", SB_OUTPUT, SB_INT32, 3, half);
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, 3, size);
}

static sb_status run_sort(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_sort(context, t[SORTED], t[SORTED_PLACES], t[UNSORTED], 1, false));
    return sb_top_k(context, t[TOP], t[TOP_PLACES], t[UNSORTED], 1, false);
}

// An element's rank is the number of those that come before it.
static void sort_reference(sb_problem *p) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2], count = p->operands[UNSORTED].count;
    long double *x = working(count, sizeof *x);
    for (int64_t at = 0; at < count; at++)
        x[at] = number_at(p, UNSORTED, at);
    for (int64_t at = 0; at < count; at++) {
        int64_t outer = at / inner / n, i = at / inner % n, rising = 0, falling = 0;
        for (int64_t j = 0; j < n; j++) {
            long double other = x[at + (j - i) * inner];
            bool lower = is_above(x[at], other), higher = is_above(other, x[at]);
            rising += lower || (!higher && j < i);
            falling += higher || (!lower && j < i);
        }
        int64_t to = (outer * n + rising) * inner + at % inner;
        set_bits(p, SORTED, to, bits_at(p, UNSORTED, at));
        set_integer(p, SORTED_PLACES, to, i);
        if (falling >= n / 2)
            continue;
        to = (outer * (n / 2) + falling) * inner + at % inner;
        set_bits(p, TOP, to, bits_at(p, UNSORTED, at));
        set_integer(p, TOP_PLACES, to, i);
    }
    free(x);
}

static const sb_case_op folds = {"folds", describe, run, reference, EVERY_OP};
static const sb_case_op sums = {"integer_cumulative_sum", describe, run, reference, SUMS};
static const sb_case_op argmax = {"integer_argmax", describe, run, reference, ARGMAX};
static const sb_case_op sort = {"sort_typed", describe_sort, run_sort, sort_reference};

static const sb_case cases[] = {
    {&folds, {9, 2, 1}, SB_BOOL, SB_SPECIAL},
    {&folds, {2, 33, 1}, SB_UINT8, SB_SPECIAL},
    {&folds, {2, 5, 3}, SB_INT8, SB_SPECIAL},
    {&folds, {1, 70, 2}, SB_INT16, SB_TIES},
    {&folds, {2, 32, 1}, SB_INT32},
    {&folds, {3, 4, 1}, SB_INT64, SB_SPECIAL},
    {&folds, {2, 65, 1}, SB_INT64},
    {&folds, {2, 0, 2}, SB_INT32},
    {&folds, {0, 3, 2}, SB_INT32},
    {&folds, {9, 4, 1}, SB_FLOAT16, SB_SPECIAL},
    {&folds, {5, 2, 2}, SB_BFLOAT16, SB_TIES},
    {&folds, {9, 2, 1}, SB_FLOAT32, SB_SPECIAL | SB_SUBNORMAL},
    {&folds, {3, 40, 1}, SB_FLOAT64, SB_SPECIAL},
    {&folds, {2, 35, 1}, SB_FLOAT64},
    {&folds, {1, 8193, 1}, SB_INT16, SB_LARGE},
    {&folds, {2, 1025, 3}, SB_INT64, SB_TIES | SB_LARGE},
    {&sums, {2, 40000, 1}, SB_BOOL, SB_LARGE},
    {&argmax, {2, 40000, 1}, SB_INT8, SB_LARGE},
    {&sort, {1, 9, 1}, SB_BOOL, SB_SPECIAL},
    {&sort, {1, 19, 1}, SB_UINT8, SB_SPECIAL},
    {&sort, {2, 7, 2}, SB_INT8},
    {&sort, {1, 19, 1}, SB_INT32, SB_SPECIAL},
    {&sort, {1, 30, 1}, SB_INT64, SB_SPECIAL},
    {&sort, {2, 0, 1}, SB_INT64},
    {&sort, {1, 40, 1}, SB_FLOAT16, SB_SPECIAL},
    {&sort, {2, 9, 1}, SB_INT16, SB_TIES | SB_LARGE},
    {&sort, {2, 9, 1}, SB_BFLOAT16, SB_TIES | SB_LARGE},
    {&sort, {2, 1100, 1}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {&sort, {30, 77, 2}, SB_INT64, SB_LARGE},
};

FAMILY(reduce_typed, cases);
