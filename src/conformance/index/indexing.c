// Indexing along any axes: a read, a write and an addition through the same indices. The option is
// the type.
//
// For "index", x is [size 0, size 1, size 2, size 3], and its first two axes are indexed by a
// column of size 4 and a row of size 5. For "along", x is [size 0, size 1 + 1, size 2 + 1], and the
// indices are [size 0, size 3, size 2].
#include "conformance/doubles.h"

enum { INDEX, ALONG };
enum { Y, REPLACED, ADDED, X, VALUES, INDICES, SECOND_INDICES };

static uint64_t half_from_the_end(const sb_array *indices, uint64_t bits, uint32_t choice) {
    return choice % 2 ? bits - (uint64_t)indices->limit : bits;
}

static void declare_data(sb_problem *p, int rank, const int64_t *whole, const int64_t *chosen) {
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "y", SB_OUTPUT, dtype, rank, chosen);
    sb_declare(p, "replaced", SB_IN_OUT, dtype, rank, whole);
    sb_leave_out(sb_declare(p, "added", SB_IN_OUT, dtype, rank, whole),
                 sb_is_float_type(dtype) && dtype != SB_FLOAT32);
    sb_declare_typed(p, "x", dtype, SB_VALUES_WIDE, rank, whole);
    sb_declare_typed(p, "values", dtype, SB_VALUES_WIDE, rank, chosen);
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    if (p->spec->op->variant == ALONG) {
        const int64_t chosen[] = {size[0], size[3], size[2]};
        declare_data(p, 3, (int64_t[]){size[0], size[1] + 1, size[2] + 1}, chosen);
        sb_declare_typed(p, "indices", SB_INT64, SB_VALUES_INDEX, 3, chosen)->limit = size[1] + 1;
        return;
    }
    declare_data(p, 4, size, (int64_t[]){size[4], size[5], size[2], size[3]});
    sb_array *column =
        sb_declare_typed(p, "column", SB_INT64, SB_VALUES_INDEX, SB_SHAPE(size[4], 1));
    column->limit = size[0];
    column->adjusted = half_from_the_end;
    sb_declare_indices(p, "row", size[1], SB_SHAPE(size[5]))->adjusted = half_from_the_end;
}

static sb_status write(sb_context *context, const sb_tensor *t, const sb_problem *p, int to,
                       int flags) {
    if (p->spec->op->variant == ALONG)
        return sb_scatter_along(context, t[to], t[INDICES], t[VALUES], 1, flags);
    return sb_index_put(context, t[to], t + INDICES, 2, t[VALUES], flags | SB_INDEX_FROM_END);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    TRY(p->spec->op->variant == ALONG
            ? sb_gather_along(context, t[Y], t[X], t[INDICES], -2, 0)
            : sb_index(context, t[Y], t[X], t + INDICES, 2, SB_INDEX_FROM_END));
    TRY(write(context, t, p, REPLACED, 0));
    return sb_is_present(t[ADDED]) ? write(context, t, p, ADDED, SB_INDEX_ADD) : SB_OK;
}

static int64_t index_at(const sb_problem *p, int operand, int64_t i) {
    int64_t index = integer_at(p, operand, i);
    return index < 0 ? index + p->operands[operand].limit : index;
}

// Returns the element of x that element i of y stands for.
static int64_t source_of(const sb_problem *p, int64_t i) {
    const int64_t *size = p->spec->size;
    if (p->spec->op->variant == ALONG) {
        int64_t outer = i / size[2] / size[3];
        return (outer * (size[1] + 1) + index_at(p, INDICES, i)) * (size[2] + 1) + i % size[2];
    }
    int64_t width = size[2] * size[3], row = i / width;
    int64_t first = index_at(p, INDICES, row / size[5]),
            second = index_at(p, SECOND_INDICES, row % size[5]);
    return (first * size[1] + second) * width + i % width;
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        int64_t at = source_of(p, i);
        set_bits(p, Y, i, bits_at(p, X, at));
        set_bits(p, REPLACED, at, bits_at(p, VALUES, i));
        if (type_of(p, ADDED) == SB_FLOAT32)
            floats(p, ADDED)[at] = stored(floats(p, ADDED)[at] + floats(p, VALUES)[i]);
        else if (p->operands[ADDED].data)
            set_integer(
                p, ADDED, at,
                (int64_t)((uint64_t)integer_at(p, ADDED, at) + (uint64_t)integer_at(p, VALUES, i)));
    }
}

// ---- The writes that accumulate. The sizes are rows, their length, and the indices in each. ----

enum { SUMS, PRODUCTS, LARGEST, SMALLEST, MODES, TERMS = MODES, TARGETS };

static void describe_modes(sb_problem *p) {
    static const char *const names[MODES] = {"added", "multiplied", "largest", "smallest"};
    const int64_t *size = p->spec->size, chosen[] = {size[0], size[2]};
    for (int mode = 0; mode < MODES; mode++)
        sb_declare(p, names[mode], SB_IN_OUT, (sb_dtype)p->spec->option, 2, size);
    sb_declare_typed(p, "values", (sb_dtype)p->spec->option, SB_VALUES_WIDE, 2, chosen);
    sb_declare_indices(p, "indices", size[1], 2, chosen);
}

// The variant is the axis: rows go along the last, and their transposes along the first.
static sb_status run_modes(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int axis = p->spec->op->variant;
    for (int mode = 0; mode < MODES; mode++)
        TRY(sb_scatter_along(context, sb_transpose(t[mode], axis, 1),
                             sb_transpose(t[TARGETS], axis, 1), sb_transpose(t[TERMS], axis, 1),
                             axis, SB_INDEX_ADD << mode));
    return SB_OK;
}

static void accumulate_integer(sb_problem *p, int64_t at, int64_t value) {
    set_integer(p, SUMS, at, integer_at(p, SUMS, at) + value);
    set_integer(p, PRODUCTS, at, integer_at(p, PRODUCTS, at) * value);
    if (value > integer_at(p, LARGEST, at))
        set_integer(p, LARGEST, at, value);
    if (value < integer_at(p, SMALLEST, at))
        set_integer(p, SMALLEST, at, value);
}

// A sum or product of two float32 is the same if it is first rounded to float64.
static void accumulate_float(sb_problem *p, int64_t at, double value) {
    set_value(p, SUMS, at, value_at(p, SUMS, at) + value);
    set_value(p, PRODUCTS, at, value_at(p, PRODUCTS, at) * value);
    set_value(p, LARGEST, at, extreme_of(value_at(p, LARGEST, at), value, false));
    set_value(p, SMALLEST, at, extreme_of(value_at(p, SMALLEST, at), value, true));
}

static void modes_reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[TERMS].count; i++) {
        const int64_t at = i / p->spec->size[2] * p->spec->size[1] + ints(p, TARGETS)[i];
        if (sb_is_float_type(type_of(p, TERMS)))
            accumulate_float(p, at, value_at(p, TERMS, i));
        else
            accumulate_integer(p, at, integer_at(p, TERMS, i));
    }
}

static const sb_case_op index_op = {"index", describe, run, reference, INDEX};
static const sb_case_op along = {"gather_scatter_along", describe, run, reference, ALONG};
static const sb_case_op along_rows = {"join_along_rows", describe_modes, run_modes, modes_reference,
                                      1};
static const sb_case_op down_columns = {"join_down_columns", describe_modes, run_modes,
                                        modes_reference, 0};

static const sb_case cases[] = {
    {&index_op, {2, 3, 2, 3, 3, 4}, SB_FLOAT32},
    {&index_op, {2, 2, 1, 5, 4, 3}, SB_FLOAT32, SB_SPECIAL},
    {&index_op, {3, 2, 1, 1, 4, 5}, SB_BOOL, SB_SPECIAL},
    {&index_op, {4, 5, 3, 1, 2, 3}, SB_INT16, SB_SPECIAL},
    {&index_op, {2, 2, 1, 2, 3, 3}, SB_INT64},
    {&index_op, {3, 3, 1, 2, 2, 2}, SB_FLOAT64, SB_SPECIAL},
    {&index_op, {2, 3, 2, 2, 0, 4}, SB_INT32},
    {&index_op, {2, 3, 0, 2, 2, 4}, SB_INT32},
    {&index_op, {9, 7, 3, 50, 11, 10}, SB_FLOAT32, SB_LARGE},
    {&index_op, {2, 1, 1, 1100, 3, 4}, SB_UINT8, SB_LARGE},
    {&along, {2, 3, 2, 7}, SB_FLOAT32},
    {&along, {1, 1, 1, 30}, SB_FLOAT32, SB_SUBNORMAL},
    {&along, {2, 4, 3, 2}, SB_INT8, SB_SPECIAL},
    {&along, {3, 2, 1, 4}, SB_BFLOAT16, SB_SPECIAL},
    {&along, {2, 2, 2, 0}, SB_INT64},
    {&along, {1, 40, 1, 70000}, SB_FLOAT32, SB_LARGE},
    {&along, {5, 3000, 5, 100}, SB_INT32, SB_LARGE},
    {&along_rows, {2, 5, 9}, SB_FLOAT32},
    {&along_rows, {2, 5, 9}, SB_FLOAT64, SB_SPECIAL},
    {&along_rows, {2, 3, 7}, SB_INT16},
    {&along_rows, {2, 33000, 8200}, SB_FLOAT32, SB_SPECIAL | SB_LARGE}, // a CPU prefetches
    {&down_columns, {9, 3, 4}, SB_FLOAT32, SB_TIES},
    {&down_columns, {9, 3, 4}, SB_FLOAT64},
};
FAMILY(indexing, cases);
