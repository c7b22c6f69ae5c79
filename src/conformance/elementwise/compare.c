// The reference and the cases of comparisons, logic and selection. The sizes are rows and columns,
// and the option is the type.
#include "conformance/numbers.h"

typedef sb_status (*test_op)(sb_context *, sb_tensor, sb_tensor, sb_tensor);

enum { EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, AND, OR, XOR, TESTS };

static const struct {
    const char *name;
    test_op op;
} tests[TESTS] = {
    [EQUAL] = {"equal", sb_equal},
    [NOT_EQUAL] = {"not_equal", sb_not_equal},
    [LESS] = {"less", sb_less},
    [LESS_EQUAL] = {"less_equal", sb_less_equal},
    [GREATER] = {"greater", sb_greater},
    [GREATER_EQUAL] = {"greater_equal", sb_greater_equal},
    [AND] = {"logical_and", sb_logical_and},
    [OR] = {"logical_or", sb_logical_or},
    [XOR] = {"logical_xor", sb_logical_xor},
};

// The operands are the result of each test, and then these.
enum { NOT = TESTS, SELECTED, CONDITION, A, B };

// A large case builds a variant for each op, so it runs only sb_less and sb_where, with a scalar b.
enum { EVERY_OP, TWO_OPS };

static void describe(sb_problem *p) {
    const int64_t *shape = p->spec->size;
    sb_dtype dtype = (sb_dtype)p->spec->option;
    bool few = p->spec->op->variant == TWO_OPS;
    for (int test = 0; test < TESTS; test++)
        sb_leave_out(sb_declare(p, tests[test].name, SB_OUTPUT, SB_BOOL, 2, shape),
                     few && test != LESS);
    sb_leave_out(sb_declare(p, "logical_not", SB_OUTPUT, SB_BOOL, 2, shape), few);
    sb_declare(p, "where", SB_OUTPUT, dtype, 2, shape);
    sb_declare_typed(p, "condition", SB_BOOL, SB_VALUES_ANY, 2, shape);
    sb_declare_typed(p, "a", dtype, SB_VALUES_WIDE, 2, shape);
    sb_declare_typed(p, "b", dtype, SB_VALUES_WIDE, few ? 0 : 1, shape + 1);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    for (int test = 0; test < TESTS; test++)
        if (sb_is_present(t[test]))
            TRY(tests[test].op(context, t[test], t[A], t[B]));
    if (sb_is_present(t[NOT]))
        TRY(sb_logical_not(context, t[NOT], t[A]));
    return sb_where(context, t[SELECTED], t[CONDITION], t[A], t[B]);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->operands[A].count; i++) {
        int64_t j = i % p->operands[B].count;
        long double a = number_at(p, A, i), b = number_at(p, B, j);
        const bool results[] = {[EQUAL] = a == b,
                                [NOT_EQUAL] = a != b,
                                [LESS] = (a < b),
                                [LESS_EQUAL] = a <= b,
                                [GREATER] = (a > b),
                                [GREATER_EQUAL] = a >= b,
                                [AND] = a != 0 && b != 0,
                                [OR] = a != 0 || b != 0,
                                [XOR] = (a != 0) != (b != 0),
                                [NOT] = a == 0};
        for (int test = 0; test <= NOT; test++)
            set_integer(p, test, i, results[test]);
        uint64_t bits = integer_at(p, CONDITION, i) ? bits_at(p, A, i) : bits_at(p, B, j);
        set_bits(p, SELECTED, i, type_of(p, SELECTED) == SB_BOOL ? bits != 0 : bits);
    }
}

enum { SIGNED, MAGNITUDES, SIGNS };

static void describe_copysign(sb_problem *p) {
    const sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "y", SB_OUTPUT, dtype, 2, p->spec->size);
    sb_declare_typed(p, "a", dtype, SB_VALUES_ANY, 2, p->spec->size);
    sb_declare_typed(p, "b", dtype, SB_VALUES_ANY, 1, p->spec->size + 1);
}

static sb_status run_copysign(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_copysign(context, t[SIGNED], t[MAGNITUDES], t[SIGNS]);
}

// Flips the leading bit of a where that of b differs.
static void copysign_reference(sb_problem *p) {
    const size_t leading = 8 * sb_element_size(type_of(p, SIGNED)) - 1;
    for (int64_t i = 0; i < p->operands[SIGNED].count; i++) {
        const uint64_t a = bits_at(p, MAGNITUDES, i), b = bits_at(p, SIGNS, i % p->spec->size[1]);
        set_bits(p, SIGNED, i, a >> leading == b >> leading ? a : a ^ UINT64_C(1) << leading);
    }
}

static const sb_case_op copy_sign = {"copysign", describe_copysign, run_copysign,
                                     copysign_reference};
static const sb_case_op compare = {"compare", describe, run, reference, EVERY_OP};
static const sb_case_op less_where = {"less_and_where", describe, run, reference, TWO_OPS};

static const sb_case cases[] = {
    {&compare, {3, 13}, SB_BOOL, SB_SPECIAL},
    {&compare, {3, 37}, SB_UINT8, SB_SPECIAL},
    {&compare, {3, 37}, SB_INT8, SB_SPECIAL},
    {&compare, {3, 37}, SB_INT16, SB_SPECIAL},
    {&compare, {3, 37}, SB_INT32, SB_SPECIAL},
    {&compare, {3, 37}, SB_INT64, SB_SPECIAL},
    {&compare, {3, 13}, SB_INT64},
    {&compare, {0, 3}, SB_INT64},
    {&compare, {3, 70}, SB_FLOAT16, SB_SPECIAL | SB_TIES},
    {&compare, {3, 70}, SB_BFLOAT16, SB_SPECIAL | SB_TIES},
    {&compare, {3, 70}, SB_FLOAT32, SB_SPECIAL | SB_TIES},
    {&compare, {3, 37}, SB_FLOAT32, SB_SPECIAL | SB_SUBNORMAL},
    {&compare, {3, 13}, SB_FLOAT32},
    {&compare, {3, 70}, SB_FLOAT64, SB_SPECIAL | SB_TIES},
    {&compare, {3, 13}, SB_FLOAT64},
    {&less_where, {3, 6001}, SB_FLOAT32, SB_SPECIAL | SB_LARGE},
    {&copy_sign, {3, 70}, SB_FLOAT16, SB_SPECIAL},
    {&copy_sign, {3, 70}, SB_BFLOAT16, SB_SPECIAL},
    {&copy_sign, {3, 70}, SB_FLOAT64, SB_SPECIAL},
    {&copy_sign, {3, 70}, SB_FLOAT32, SB_SPECIAL},
    {&copy_sign, {3, 6001}, SB_FLOAT32, SB_SPECIAL | SB_LARGE},
};

FAMILY(compare, cases);
