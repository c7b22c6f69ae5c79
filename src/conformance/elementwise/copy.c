// The reference and the cases of sb_copy.
#include "conformance/elementwise/map.h"

// ---- float32, with the sizes and options of map.h ----

static void describe(sb_problem *p) {
    declare_map(p, (map_signature){.inputs = 1});
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_copy(context, t[Y], t[A]);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        memcpy(floats(p, Y) + i, floats(p, A) + broadcast_index(p, A, i), sizeof(scalar));
}

static sb_status run_flipped(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_copy(context, t[Y], sb_flip(t[A], 1));
}

static void reference_flipped(sb_problem *p) {
    const int64_t width = p->spec->size[1];
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        memcpy(floats(p, Y) + i, floats(p, A) + i + width - 1 - 2 * (i % width), sizeof(scalar));
}

// ---- The other types. The sizes are rows and columns, and the option is the type. ----

enum { X = Y + 1, REPEATED, ROW };

static void describe_typed(sb_problem *p) {
    const int64_t *shape = p->spec->size;
    sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "y", SB_OUTPUT, dtype, 2, shape);
    sb_declare_typed(p, "x", dtype, SB_VALUES_ANY, 2, shape);
    sb_declare(p, "repeated", SB_OUTPUT, dtype, 2, shape);
    sb_declare_typed(p, "row", dtype, SB_VALUES_WIDE, 1, shape + 1);
}

static sb_status run_typed(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_copy(context, t[Y], t[X]));
    return sb_copy(context, t[REPEATED], t[ROW]);
}

static void reference_typed(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        set_bits(p, Y, i, bits_at(p, X, i));
        set_bits(p, REPEATED, i, bits_at(p, ROW, i % p->spec->size[1]));
    }
}

static const sb_case_op copy = {"copy", describe, run, reference};
static const sb_case_op flipped = {"copy_flipped", describe, run_flipped, reference_flipped};
static const sb_case_op typed = {"copy_typed", describe_typed, run_typed, reference_typed};

static const sb_case cases[] = {
    BASIC(&copy),
    {&copy, {2, 3, 2, 3, 2, 5}, 6 | BROADCAST},
    {&flipped, {3, 37}},
    {&typed, {3, 37}, SB_BOOL},
    {&typed, {3, 37}, SB_UINT8},
    {&typed, {1, 1}, SB_INT8},
    {&typed, {3, 37}, SB_INT16, SB_SPECIAL},
    {&typed, {3, 37}, SB_INT64},
    {&typed, {0, 5}, SB_INT64},
    {&typed, {3, 37}, SB_FLOAT16, SB_SPECIAL},
    {&typed, {3, 37}, SB_BFLOAT16},
    {&typed, {3, 37}, SB_FLOAT64, SB_SPECIAL},
};

FAMILY(copy, cases);
