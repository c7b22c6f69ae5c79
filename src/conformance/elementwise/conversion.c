// Casts between all types, fills and ranges. Sizes: rows, columns.
#include "conformance/numbers.h"

// ---- Casts. The option is the type of x, or 100 * the only type of y + the type of x. ----

enum { X, FIRST_Y };

static bool is_wanted(const sb_problem *p, sb_dtype to) {
    return p->spec->option < 100 || p->spec->option / 100 == (int)to;
}

// Random bits seldom need a tie broken. So a third of the elements get a run of zeros below some
// place, and another third a lone bit under that run, which a second rounding would lose. Floats
// mostly get an exponent at which the narrower types and the integers have values or end.
static uint64_t near_a_tie(const sb_array *x, uint64_t bits, uint32_t choice) {
    static const int exponents[] = {-150, -149, -134, -130, -127, -25, -24, -20, -15, -1, 0,  3,
                                    7,    8,    15,   16,   23,   30,  31,  40,  62,  63, 127};
    sb_dtype dtype = x->form.dtype;
    int places = 8 * (int)sb_element_size(dtype);
    if (sb_is_float_type(dtype)) {
        format f = format_of(dtype);
        int field = f.bias + exponents[choice / 256 % SB_COUNT_OF(exponents)];
        uint64_t kept = f.sign | (((uint64_t)1 << f.fraction_bits) - 1);
        if (field >= 0 && field <= 2 * f.bias)
            bits = (bits & kept) | (uint64_t)field << f.fraction_bits;
        places = f.fraction_bits;
    }
    uint64_t half = (uint64_t)1 << (choice / 3 % (uint32_t)places);
    return choice % 3 == 0 ? bits : (bits & ~(half - 1)) | half | (choice % 3 == 1);
}

static void describe_cast(sb_problem *p) {
    sb_array *x = sb_declare_typed(p, "x", (sb_dtype)(p->spec->option % 100), SB_VALUES_WIDE, 2,
                                   p->spec->size);
    if (p->spec->flags & SB_SPECIAL)
        x->values = SB_VALUES_ANY;
    else if (!(p->spec->flags & SB_SUBNORMAL) && x->form.dtype != SB_BOOL)
        x->adjusted = near_a_tie;
    for (sb_dtype to = 1; to <= (sb_dtype)TYPE_COUNT; to++)
        sb_leave_out(sb_declare(p, sb_dtype_name(to), SB_OUTPUT, to, 2, p->spec->size),
                     !is_wanted(p, to));
}

static sb_status run_cast(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    for (int y = FIRST_Y; y < p->operand_count; y++)
        if (sb_is_present(t[y]))
            TRY(sb_cast(context, t[y], t[X]));
    return SB_OK;
}

static void reference_cast(sb_problem *p) {
    sb_dtype from = type_of(p, X);
    for (int y = FIRST_Y; y < p->operand_count; y++) {
        for (int64_t i = 0; i < p->operands[y].count; i++) {
            if (!sb_is_float_type(from) && !sb_is_float_type(type_of(p, y)))
                set_integer(p, y, i, integer_at(p, X, i));
            else if (type_of(p, y) == from)
                set_bits(p, y, i, bits_at(p, X, i));
            else
                set_number(p, y, i, number_at(p, X, i));
        }
    }
}

// ---- Fills and ranges. The option is the type. Each row of y gets another value or range. ----

enum { FILL, RANGE };

// Among them are ties of float16, bfloat16 and float32, and values just beyond those.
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

static bool holds(sb_dtype dtype, long double value) {
    if (dtype == SB_UINT8)
        return value >= 0 && value <= UINT8_MAX;
    long double limit = ldexp(1.0L, 8 * (int)sb_element_size(dtype) - 1);
    return dtype == SB_BOOL || sb_is_float_type(dtype) || (value >= -limit && value < limit);
}

// These give way to a plainer one where the type cannot hold them.
static int64_t integer_of_row(sb_dtype dtype, int64_t row) {
    int64_t value = integer_values[(size_t)row % SB_COUNT_OF(integer_values)];
    return holds(dtype, (long double)value) ? value : row;
}
static struct range range_of_row(const sb_problem *p, int64_t row) {
    struct range r = ranges[(size_t)row % SB_COUNT_OF(ranges)];
    long double last = (long double)r.start + (long double)r.step * (long double)p->spec->size[1];
    return holds(type_of(p, 0), (long double)r.start) && holds(type_of(p, 0), last) ? r : ranges[0];
}

// NULL where the row gets an integer.
static const double *float_of_row(sb_dtype dtype, int64_t row) {
    size_t turn = (size_t)row / 2;
    return sb_is_float_type(dtype) && row % 2 ? &float_values[turn % SB_COUNT_OF(float_values)]
                                              : NULL;
}

static void describe_rows(sb_problem *p) {
    sb_declare(p, "y", SB_OUTPUT, (sb_dtype)p->spec->option, 2, p->spec->size);
}

static sb_status run_rows(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        sb_tensor y = sb_select(t[0], 0, row);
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
    for (int64_t i = 0; i < p->operands[0].count; i++) {
        int64_t row = i / p->spec->size[1], column = i % p->spec->size[1];
        const double *value = float_of_row(type_of(p, 0), row);
        struct range r = range_of_row(p, row);
        if (p->spec->op->variant == RANGE)
            set_number(p, 0, i, (long double)r.start + (long double)r.step * (long double)column);
        else
            set_number(p, 0, i,
                       value ? *value : (long double)integer_of_row(type_of(p, 0), row / 2));
    }
}

static const sb_case_op cast = {"cast", describe_cast, run_cast, reference_cast};
static const sb_case_op fill = {"fill_typed", describe_rows, run_rows, reference_rows, FILL};
static const sb_case_op range = {"arange_typed", describe_rows, run_rows, reference_rows, RANGE};

static const sb_case cases[] = {
    {&cast, {2, 9}, SB_BOOL, SB_SPECIAL},
    {&cast, {2, 30}, SB_UINT8, SB_SPECIAL},
    {&cast, {2, 30}, SB_INT8, SB_SPECIAL},
    {&cast, {2, 50}, SB_INT16},
    {&cast, {2, 9}, SB_INT16, SB_SPECIAL},
    {&cast, {3, 70}, SB_INT32},
    {&cast, {2, 20}, SB_INT32, SB_SPECIAL},
    {&cast, {5, 90}, SB_INT64},
    {&cast, {2, 20}, SB_INT64, SB_SPECIAL},
    {&cast, {2, 50}, SB_FLOAT16},
    {&cast, {2, 70}, SB_FLOAT16, SB_SPECIAL},
    {&cast, {2, 50}, SB_BFLOAT16},
    {&cast, {2, 70}, SB_BFLOAT16, SB_SPECIAL},
    {&cast, {3, 90}, SB_FLOAT32},
    {&cast, {2, 70}, SB_FLOAT32, SB_SPECIAL},
    {&cast, {1, 30}, SB_FLOAT32, SB_SUBNORMAL},
    {&cast, {7, 90}, SB_FLOAT64},
    {&cast, {2, 70}, SB_FLOAT64, SB_SPECIAL},
    {&cast, {0, 3}, SB_FLOAT64},
    {&cast, {3, 6001}, 100 * SB_FLOAT16 + SB_FLOAT64, SB_LARGE},

    {&fill, {6, 3}, SB_BOOL},
    {&fill, {12, 3}, SB_UINT8},
    {&fill, {12, 3}, SB_INT8},
    {&fill, {18, 3}, SB_INT16},
    {&fill, {18, 3}, SB_INT32},
    {&fill, {24, 3}, SB_INT64},
    {&fill, {24, 3}, SB_FLOAT16},
    {&fill, {24, 3}, SB_BFLOAT16},
    {&fill, {24, 3}, SB_FLOAT32},
    {&fill, {24, 3}, SB_FLOAT64},

    {&range, {3, 37}, SB_UINT8},
    {&range, {4, 37}, SB_INT8},
    {&range, {5, 37}, SB_INT16},
    {&range, {7, 90}, SB_INT32},
    {&range, {8, 90}, SB_INT64},
    {&range, {8, 20}, SB_FLOAT16},
    {&range, {8, 20}, SB_BFLOAT16},
    {&range, {8, 20}, SB_FLOAT32},
    {&range, {8, 90}, SB_FLOAT64},
};

FAMILY(conversion, cases);
