// Sizes: rows, columns. The option is the type.
#include "conformance/reference.h"

enum { Y, X, REPEATED, ROW };

static void describe(sb_problem *p) {
    const int64_t *shape = p->spec->size;
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "y", SB_OUTPUT, dtype, 2, shape);
    sb_declare_typed(p, "x", dtype, SB_VALUES_ANY, 2, shape);
    sb_declare(p, "repeated", SB_OUTPUT, dtype, 2, shape);
    sb_declare_typed(p, "row", dtype, SB_VALUES_WIDE, 1, shape + 1);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_copy(context, t[Y], t[X]));
    return sb_copy(context, t[REPEATED], t[ROW]);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        set_bits(p, Y, i, bits_at(p, X, i));
        set_bits(p, REPEATED, i, bits_at(p, ROW, i % p->spec->size[1]));
    }
}

static const sb_case_op copy = {"copy_typed", describe, run, reference};

static const sb_case cases[] = {
    {&copy, {3, 37}, SB_BOOL},
    {&copy, {3, 37}, SB_UINT8},
    {&copy, {1, 1}, SB_INT8},
    {&copy, {3, 37}, SB_INT16, SB_SPECIAL},
    {&copy, {3, 37}, SB_INT64},
    {&copy, {0, 5}, SB_INT64},
    {&copy, {3, 37}, SB_FLOAT16, SB_SPECIAL},
    {&copy, {3, 37}, SB_BFLOAT16},
    {&copy, {3, 37}, SB_FLOAT64, SB_SPECIAL},
};

FAMILY(copy, cases);
