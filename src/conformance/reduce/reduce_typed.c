// Reductions and scans of integers and bools, and extremes of any type, of x[outer, n, inner] along
// n. Those are the sizes, and the option is the type.
#include "conformance/numbers.h"

// The operands are a result for each op, and then x.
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

// The variant is the one op to run, which keeps the builds of large cases few, or else this.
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

static void reduce_line(const sb_problem *p, int64_t to, int64_t first) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2], argmax = 0, argmin = 0;
    uint64_t sum = 0, product = 1;
    bool any = false, all = true;
    long double largest = 0, smallest = 0;
    for (int64_t k = 0; k < n; k++) {
        int64_t at = first + k * inner;
        long double x = number_at(p, X, at);
        sum += (uint64_t)integer_at(p, X, at);
        product *= (uint64_t)integer_at(p, X, at);
        set_integer(p, SUMS, at, (int64_t)sum);
        set_integer(p, PRODUCTS, at, (int64_t)product);
        any = any || x != 0;
        all = all && x != 0;
        if (k == 0 || beats(x, largest, false)) {
            largest = x;
            argmax = k;
        }
        if (k == 0 || beats(x, smallest, true)) {
            smallest = x;
            argmin = k;
        }
    }
    set_integer(p, SUM, to, (int64_t)sum);
    set_integer(p, WRAPPED_SUM, to, (int64_t)sum);
    set_integer(p, PRODUCT, to, (int64_t)product);
    set_integer(p, ANY, to, any);
    set_integer(p, ALL, to, all);
    set_number(p, MAXIMUM, to, largest);
    set_number(p, MINIMUM, to, smallest);
    set_integer(p, ARGMAX, to, argmax);
    set_integer(p, ARGMIN, to, argmin);
}

static void reference(sb_problem *p) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t to = 0; to < p->spec->size[0] * inner; to++)
        reduce_line(p, to, line_start(to, n, inner));
}

static const sb_case_op every_op = {"folds", describe, run, reference, EVERY_OP};
static const sb_case_op only_sums = {"integer_cumulative_sum", describe, run, reference, SUMS};
static const sb_case_op only_argmax = {"integer_argmax", describe, run, reference, ARGMAX};

static const sb_case cases[] = {
    {&every_op, {9, 2, 1}, SB_BOOL, SB_SPECIAL},
    {&every_op, {2, 33, 1}, SB_UINT8, SB_SPECIAL},
    {&every_op, {2, 5, 3}, SB_INT8, SB_SPECIAL},
    {&every_op, {1, 70, 2}, SB_INT16, SB_TIES},
    {&every_op, {2, 32, 1}, SB_INT32},
    {&every_op, {3, 4, 1}, SB_INT64, SB_SPECIAL},
    {&every_op, {2, 65, 1}, SB_INT64},
    {&every_op, {2, 0, 2}, SB_INT32},
    {&every_op, {0, 3, 2}, SB_INT32},
    {&every_op, {9, 4, 1}, SB_FLOAT16, SB_SPECIAL},
    {&every_op, {5, 2, 2}, SB_BFLOAT16, SB_TIES},
    {&every_op, {9, 2, 1}, SB_FLOAT32, SB_SPECIAL | SB_SUBNORMAL},
    {&every_op, {3, 40, 1}, SB_FLOAT64, SB_SPECIAL},
    {&every_op, {2, 35, 1}, SB_FLOAT64},
    {&every_op, {1, 8193, 1}, SB_INT16, SB_LARGE},
    {&every_op, {2, 1025, 3}, SB_INT64, SB_TIES | SB_LARGE},
    {&only_sums, {2, 40000, 1}, SB_BOOL, SB_LARGE},
    {&only_argmax, {2, 40000, 1}, SB_INT8, SB_LARGE},
};
FAMILY(reduce_typed, cases);
