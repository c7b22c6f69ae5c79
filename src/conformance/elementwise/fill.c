// The reference and the cases of fills and ranges.
#include "conformance/numbers.h"

enum { Y, START, END };

// ---- sb_fill. The sizes are rows and columns. ----

#define VALUE (-1.7F)

static void describe_fill(sb_problem *p) {
    sb_declare_output(p, "y", 2, p->spec->size);
}

static sb_status run_fill(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_fill(context, t[Y], VALUE);
}

static void reference_fill(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        floats(p, Y)[i] = VALUE;
}

// ---- Fills and ranges of every type ----
// The sizes are rows and columns, and the option is the type. Each row gets another value or range.

enum { FILL, RANGE };

// These include ties of float16, bfloat16 and float32, and values just beyond those.
static const double float_values[] = {-0.0,          0.1,      0x1.002p0,        0x1.0020000001p0,
                                      0x1.0100001p0, 0x1p-149, 0x1.0000010001p0, -0x1.8p-25,
                                      -0x1.ffep15,   1e300,    0x1p-1074};
static const int64_t integer_values[] = {
    0, 1, -1, 127, -128, 255, -32768, INT32_MAX, 2049, INT64_MIN, INT64_MAX, 0x1000001000000001};

static const struct range {
    int64_t start, step;
} ranges[] = {{3, 1},
              {100, -1},
              {7, 0},
              {-100, 2},
              {2040, 3},
              {INT32_MAX, -40000000},
              {(1 << 24) - 9, 1},
              {INT64_MIN, INT64_MAX / 50}};

static bool can_hold(sb_dtype dtype, long double value) {
    if (dtype == SB_UINT8)
        return value >= 0 && value <= UINT8_MAX;
    long double limit = ldexp(1.0L, 8 * (int)sb_element_size(dtype) - 1);
    return dtype == SB_BOOL || sb_is_float_type(dtype) || (value >= -limit && value < limit);
}

// These two fall back to a small value or range where the type cannot hold the listed one.
static int64_t integer_of_row(sb_dtype dtype, int64_t row) {
    int64_t value = integer_values[(size_t)row % SB_COUNT_OF(integer_values)];
    return can_hold(dtype, (long double)value) ? value : row;
}
static struct range range_of_row(const sb_problem *p, int64_t row) {
    struct range r = ranges[(size_t)row % SB_COUNT_OF(ranges)];
    long double last = (long double)r.start + (long double)r.step * (long double)p->spec->size[1];
    return can_hold(type_of(p, Y), (long double)r.start) && can_hold(type_of(p, Y), last)
               ? r
               : ranges[0];
}

// Returns NULL where the row gets an integer.
static const double *float_of_row(sb_dtype dtype, int64_t row) {
    size_t index = (size_t)row / 2;
    return sb_is_float_type(dtype) && row % 2 ? &float_values[index % SB_COUNT_OF(float_values)]
                                              : NULL;
}

static void describe_rows(sb_problem *p) {
    sb_declare(p, "y", SB_OUTPUT, (sb_dtype)p->spec->option, 2, p->spec->size);
}

static sb_status run_rows(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        sb_tensor y = sb_select(t[Y], 0, row);
        const double *value = float_of_row(y.dtype, row);
        if (p->spec->op->variant == RANGE)
            TRY(sb_arange(context, y, range_of_row(p, row).start, range_of_row(p, row).step));
        else if (value)
            TRY(sb_fill_float64(context, y, *value));
        else
            TRY(sb_fill_int64(context, y, integer_of_row(y.dtype, row / 2)));
    }
    return SB_OK;
}

static void reference_rows(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        int64_t row = i / p->spec->size[1], column = i % p->spec->size[1];
        const double *value = float_of_row(type_of(p, Y), row);
        struct range r = range_of_row(p, row);
        if (p->spec->op->variant == RANGE)
            set_number(p, Y, i, (long double)r.start + (long double)r.step * (long double)column);
        else
            set_number(p, Y, i,
                       value ? *value : (long double)integer_of_row(type_of(p, Y), row / 2));
    }
}

// ---- sb_linspace. The size is the number of elements. ----

static void describe_linspace(sb_problem *p) {
    sb_declare_output(p, "y", 1, p->spec->size);
    sb_declare_input(p, "start", SB_VALUES_WIDE, 0, NULL);
    sb_declare_input(p, "end", SB_VALUES_WIDE, 0, NULL);
}

static sb_status run_linspace(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_linspace(context, t[Y], t[START], t[END]);
}

static void reference_linspace(sb_problem *p) {
    const int64_t n = p->spec->size[0];
    const scalar start = *floats(p, START), end = *floats(p, END);
    const scalar step = (end - start) / (scalar)(n > 1 ? n - 1 : 1);
    for (int64_t i = 0; i < n; i++)
        floats(p, Y)[i] =
            stored(2 * i < n ? fma((scalar)i, step, start) : fma((scalar)(i - n + 1), step, end));
}

static const sb_case_op fill = {"fill", describe_fill, run_fill, reference_fill};
static const sb_case_op typed = {"fill_typed", describe_rows, run_rows, reference_rows, FILL};
static const sb_case_op range = {"arange_typed", describe_rows, run_rows, reference_rows, RANGE};
static const sb_case_op linspace = {"linspace", describe_linspace, run_linspace,
                                    reference_linspace};

static const sb_case cases[] = {
    {&fill, {3, 37}},
    {&fill, {0, 4}},
    {&typed, {6, 3}, SB_BOOL},
    {&typed, {12, 3}, SB_UINT8},
    {&typed, {12, 3}, SB_INT8},
    {&typed, {18, 3}, SB_INT16},
    {&typed, {18, 3}, SB_INT32},
    {&typed, {24, 3}, SB_INT64},
    {&typed, {24, 3}, SB_FLOAT16},
    {&typed, {24, 3}, SB_BFLOAT16},
    {&typed, {24, 3}, SB_FLOAT32},
    {&typed, {24, 3}, SB_FLOAT64},

    {&range, {3, 37}, SB_UINT8},
    {&range, {4, 37}, SB_INT8},
    {&range, {5, 37}, SB_INT16},
    {&range, {7, 90}, SB_INT32},
    {&range, {8, 90}, SB_INT64},
    {&range, {8, 20}, SB_FLOAT16},
    {&range, {8, 20}, SB_BFLOAT16},
    {&range, {8, 20}, SB_FLOAT32},
    {&range, {8, 90}, SB_FLOAT64},

    {&linspace, {19}},
    {&linspace, {1}},
    {&linspace, {40}, 0, 0, SB_FLOAT16},
};

FAMILY(fill, cases);
