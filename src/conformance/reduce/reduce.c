// Float32 reductions of x[outer, n, inner] along n, or along all axes. Those are the sizes. The
// option is one of those below, except that a variance's is its correction.
#include "conformance/reference.h"

enum { ALL_AXES = 1, KEEP_AXIS = 2 };
typedef enum variant { SUM, MEAN, DOT, NORM, MAXIMUM, MINIMUM, ARGMAX, ARGMIN, VARIANCE } variant;
enum { Y, X, B };

static int axis_option(const sb_problem *p) {
    return p->spec->op->variant == VARIANCE ? 0 : p->spec->option;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    const variant v = (variant)p->spec->op->variant;
    const sb_dtype dtype = v == ARGMAX || v == ARGMIN ? SB_INT32 : SB_FLOAT32;
    if (axis_option(p) == KEEP_AXIS)
        sb_declare(p, "y", SB_OUTPUT, dtype, SB_SHAPE(size[0], 1, size[2]));
    else
        sb_declare(p, "y", SB_OUTPUT, dtype, axis_option(p) == ALL_AXES ? 0 : 2,
                   (const int64_t[]){size[0], size[2]});
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, size);
    sb_leave_out(sb_declare_input(p, "b", SB_VALUES_WIDE, 3, size), v != DOT);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    static sb_status (*const ops[])(sb_context *, sb_tensor, sb_tensor, int) = {
        sb_sum, sb_mean, NULL, sb_norm, sb_max, sb_min, sb_argmax, sb_argmin};
    int axis = p->spec->option == ALL_AXES ? SB_ALL_AXES : p->spec->option == KEEP_AXIS ? -2 : 1;
    int v = p->spec->op->variant;
    if (v == VARIANCE)
        return sb_variance(context, t[Y], t[X], 1, p->spec->option);
    return v == DOT ? sb_dot(context, t[Y], t[X], t[B], axis) : ops[v](context, t[Y], t[X], axis);
}

static scalar variance_of(line x, int64_t n, int64_t correction) {
    scalar *squares = working(n, sizeof *squares), mean = sum_of(x, n) / (scalar)n;
    for (int64_t k = 0; k < n; k++)
        squares[k] = (x.first[k * x.stride] - mean) * (x.first[k * x.stride] - mean);
    const scalar sum = sum_of((line){squares, 1}, n);
    free(squares);
    return sum / (scalar)(n > correction ? n - correction : 0);
}

static void reference(sb_problem *p) {
    variant v = (variant)p->spec->op->variant;
    bool all = axis_option(p) == ALL_AXES;
    int64_t n = all ? p->operands[X].count : p->spec->size[1], inner = all ? 1 : p->spec->size[2];
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        int64_t first = line_start(i, n, inner);
        line x = {floats(p, X) + first, inner};
        if (v == VARIANCE)
            floats(p, Y)[i] = stored(variance_of(x, n, p->spec->option));
        else if (v >= ARGMAX)
            ints(p, Y)[i] = (int32_t)index_of_extreme(x, n, v == ARGMIN);
        else if (v >= MAXIMUM)
            floats(p, Y)[i] = stored(x.first[index_of_extreme(x, n, v == MINIMUM) * inner]);
        else if (v == NORM)
            floats(p, Y)[i] = stored(sqrt(pairwise(x, x, 0, n)));
        else if (v == DOT)
            floats(p, Y)[i] = stored(pairwise(x, (line){floats(p, B) + first, inner}, 0, n));
        else
            floats(p, Y)[i] = stored(v == MEAN ? sum_of(x, n) / (scalar)n : sum_of(x, n));
    }
}

static const sb_case_op sum = {"sum", describe, run, reference, SUM};
static const sb_case_op mean = {"mean", describe, run, reference, MEAN};
static const sb_case_op dot = {"dot", describe, run, reference, DOT};
static const sb_case_op norm = {"norm", describe, run, reference, NORM};
static const sb_case_op maximum = {"max", describe, run, reference, MAXIMUM};
static const sb_case_op minimum = {"min", describe, run, reference, MINIMUM};
static const sb_case_op argmax = {"argmax", describe, run, reference, ARGMAX};
static const sb_case_op argmin = {"argmin", describe, run, reference, ARGMIN};
static const sb_case_op variance = {"variance", describe, run, reference, VARIANCE};

#define USUAL(op)                                                                                  \
    {op, {3, 75, 1}}, {op, {2, 35, 11}, KEEP_AXIS}, {op, {3, 5, 7}, ALL_AXES},                     \
        {op, {30, 3, 1}, 0, SB_SPECIAL}, {op, {1, 3, 30}, 0, SB_SPECIAL},                          \
        {op, {12, 3, 1}, 0, SB_TIES}, {op, {1, 19, 9}, 0, SB_TIES},                                \
        {op, {2, 9, 1}, 0, SB_SUBNORMAL}, {op, {0, 4, 3}}, {op, {3, 40001, 1}, 0, SB_LARGE}, {     \
        op, {2, 4099, 19}, 0, SB_LARGE                                                             \
    }

static const sb_case cases[] = {
    USUAL(&sum),
    USUAL(&mean),
    USUAL(&dot),
    USUAL(&norm),
    USUAL(&maximum),
    USUAL(&minimum),
    USUAL(&argmax),
    USUAL(&argmin),
    {&sum, {2, 0, 3}},
    {&mean, {2, 0, 3}},
    {&dot, {2, 0, 1}},
    {&norm, {1, 0, 1}, ALL_AXES},
    {&sum, {40, 1, 1}, 0, SB_SPECIAL},
    {&sum, {2, 7, 1}},
    {&sum, {2, 8, 1}},
    {&sum, {2, 9, 1}},
    {&sum, {2, 63, 1}},
    {&sum, {2, 64, 1}},
    {&sum, {2, 65, 1}},
    {&sum, {2, 321, 1}},
    {&sum, {1, 2047, 1}},
    {&sum, {1, 2048, 1}},
    {&sum, {1, 2049, 1}},
    {&sum, {1, 15, 8}},
    {&sum, {1, 16, 16}},
    {&sum, {1, 17, 17}},
    {&sum, {1, 257, 2}},
    {&argmax, {2, 2100, 1}, 0, SB_TIES},
    {&sum, {2, 8191, 1}, 0, SB_LARGE},
    {&sum, {2, 8192, 1}, 0, SB_LARGE},
    {&sum, {2, 8193, 1}, 0, SB_LARGE},
    {&sum, {5000, 50, 1}, 0, SB_LARGE},
    {&variance, {501, 37, 1}, 1, SB_LARGE},
    {&argmin, {501, 37, 1}, 0, SB_LARGE | SB_TIES},
    {&maximum, {5501, 3, 1}, 0, SB_LARGE | SB_SPECIAL},
    {&sum, {1, 3, 70001}, 0, SB_LARGE},
    {&sum, {1, 9001, 70}, 0, SB_LARGE},
    {&maximum, {1, 3, 7001}, 0, SB_LARGE | SB_SPECIAL},
    {&sum, {5, 901, 1001}, ALL_AXES, SB_LARGE},
    {&argmax, {2, 50001, 1}, 0, SB_LARGE | SB_TIES},
    {&argmin, {2, 50001, 1}, 0, SB_LARGE | SB_SPECIAL},
    {&sum, {2, 75, 1}, 0, 0, SB_BFLOAT16},
    {&mean, {2, 35, 19}, 0, SB_LARGE, SB_FLOAT16},
    {&norm, {3, 70001, 1}, 0, SB_LARGE, SB_BFLOAT16},
    {&maximum, {3, 75, 1}, 0, SB_SPECIAL | SB_LARGE, SB_FLOAT16},
    {&argmin, {2, 35, 19}, 0, SB_TIES | SB_LARGE, SB_BFLOAT16},
    {&variance, {3, 75, 1}},
    {&variance, {2, 35, 11}, 1},
    {&variance, {2, 1, 3}, 1},
    {&variance, {2, 0, 3}},
    {&variance, {30, 3, 1}, 1, SB_SPECIAL},
    {&variance, {3, 40001, 1}, 1, SB_LARGE},
};
FAMILY(reduce, cases);
