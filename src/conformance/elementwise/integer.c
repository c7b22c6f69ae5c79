// The reference and the cases of arithmetic on integers and bools. The sizes are rows and columns,
// and the option is the type.
#include "conformance/numbers.h"

// This type holds every result but a power exactly.
__extension__ typedef __int128 exact;

// The operands are the result of each op, and then the inputs and a count.
enum {
    ADD,
    MULTIPLY,
    MAXIMUM,
    MINIMUM,
    AND,
    OR,
    XOR,
    NOT,
    SUBTRACT, // from here on the ops take no bool
    NEGATE,
    ABS,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    POWER,
    FLOOR_DIVIDE,
    REMAINDER,
    TRUNCATED_DIVIDE,
    TRUNCATED_REMAINDER,
    OPS,
    A = OPS,
    B,
    REPORTS, // how many of the ops reported a division by zero
};

static const struct {
    const char *name;
    sb_status (*binary)(sb_context *, sb_tensor, sb_tensor, sb_tensor);
    sb_status (*unary)(sb_context *, sb_tensor, sb_tensor);
} ops[OPS] = {
    [ADD] = {"add", sb_add},
    [MULTIPLY] = {"multiply", sb_multiply},
    [MAXIMUM] = {"maximum", sb_maximum},
    [MINIMUM] = {"minimum", sb_minimum},
    [AND] = {"bitwise_and", sb_bitwise_and},
    [OR] = {"bitwise_or", sb_bitwise_or},
    [XOR] = {"bitwise_xor", sb_bitwise_xor},
    [NOT] = {"bitwise_not", .unary = sb_bitwise_not},
    [SUBTRACT] = {"subtract", sb_subtract},
    [NEGATE] = {"negate", .unary = sb_negate},
    [ABS] = {"abs", .unary = sb_abs},
    [SHIFT_LEFT] = {"shift_left", sb_shift_left},
    [SHIFT_RIGHT] = {"shift_right", sb_shift_right},
    [POWER] = {"pow", sb_pow},
    [FLOOR_DIVIDE] = {"floor_divide", sb_floor_divide},
    [REMAINDER] = {"floor_remainder", sb_floor_remainder},
    [TRUNCATED_DIVIDE] = {"truncated_divide", sb_truncated_divide},
    [TRUNCATED_REMAINDER] = {"truncated_remainder", sb_truncated_remainder},
};

// A large case builds a kernel variant for each op, so it runs only the op that its variant names.
enum { EVERY_OP = -1 };

// A quarter of the second operands are near the counts at which shifts end.
static uint64_t near_a_width(const sb_array *b, uint64_t bits, uint32_t choice) {
    return choice % 4 == 0 ? 8 * sb_element_size(b->form.dtype) + 1 - choice / 4 % 9 : bits;
}

static void describe(sb_problem *p) {
    const int64_t *shape = p->spec->size;
    sb_dtype dtype = (sb_dtype)p->spec->option;
    int only = p->spec->op->variant;
    for (int op = 0; op < OPS; op++)
        sb_leave_out(sb_declare(p, ops[op].name, SB_OUTPUT, dtype, 2, shape),
                     (dtype == SB_BOOL && op >= SUBTRACT) || (only != EVERY_OP && op != only));
    sb_declare_typed(p, "a", dtype, SB_VALUES_WIDE, 2, shape);
    sb_declare_typed(p, "b", dtype, SB_VALUES_WIDE, 2, shape)->adjusted = near_a_width;
    sb_declare(p, "reports", SB_OUTPUT, SB_INT32, 0, NULL);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    int32_t reports = 0;
    for (int op = 0; op < OPS; op++) {
        if (!sb_is_present(t[op]))
            continue;
        TRY(ops[op].unary ? ops[op].unary(context, t[op], t[A])
                          : ops[op].binary(context, t[op], t[A], t[B]));
        sb_status status = op >= FLOOR_DIVIDE ? sb_finish(context) : SB_OK;
        reports += status == SB_ERROR_INDEX;
        TRY(status == SB_ERROR_INDEX ? SB_OK : status);
    }
    return sb_fill_int64(context, t[REPORTS], reports);
}

static sb_status run_in_place(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    int op = p->spec->op->variant;
    TRY(sb_copy(context, t[op], t[B]));
    TRY(ops[op].binary(context, t[op], t[A], t[op]));
    return sb_fill_int64(context, t[REPORTS], 0);
}

static exact floor_quotient(exact a, exact b) {
    exact q = a / b;
    return (b > 0 ? q * b > a : q * b < a) ? q - 1 : q;
}

// Returns the power modulo 2^64.
static uint64_t power_of(int64_t a, int64_t b) {
    if (b < 0)
        return a == 1 ? 1 : a != -1 ? 0 : b % 2 ? UINT64_MAX : 1;
    uint64_t root = b < 2 ? 1 : power_of(a, b / 2);
    return root * root * (b % 2 ? (uint64_t)a : 1);
}

static exact result_of(int op, exact a, exact b, sb_dtype dtype) {
    bool is_count = b >= 0 && b < 8 * (exact)sb_element_size(dtype);
    if (op >= FLOOR_DIVIDE && b == 0)
        return 0;
    // clang-format off
    switch (op) {
    case ADD: return a + b;
    case MULTIPLY: return a * b;
    case MAXIMUM: return a < b ? b : a;
    case MINIMUM: return a < b ? a : b;
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case NOT: return dtype == SB_BOOL ? !a : -1 - a;
    case SUBTRACT: return a - b;
    case NEGATE: return -a;
    case ABS: return a < 0 ? -a : a;
    case SHIFT_LEFT: return is_count ? a * ((exact)1 << b) : 0;
    case SHIFT_RIGHT: return floor_quotient(a, (exact)1 << (is_count ? b : 64));
    case POWER: return power_of((int64_t)a, (int64_t)b);
    case FLOOR_DIVIDE: return floor_quotient(a, b);
    case REMAINDER: return a - floor_quotient(a, b) * b;
    case TRUNCATED_DIVIDE: return a / b;
    default: return a % b;
    }
    // clang-format on
}

static void reference(sb_problem *p) {
    int64_t reports = 0;
    for (int op = 0; op < OPS; op++) {
        bool by_zero = false;
        for (int64_t i = 0; i < p->operands[op].count; i++) {
            int64_t a = integer_at(p, A, i), b = integer_at(p, B, i);
            set_integer(p, op, i, (int64_t)result_of(op, a, b, type_of(p, op)));
            by_zero = by_zero || (op >= FLOOR_DIVIDE && b == 0);
        }
        reports += by_zero;
    }
    set_integer(p, REPORTS, 0, reports);
}

static const sb_case_op integer = {"integer", describe, run, reference, EVERY_OP};
static const sb_case_op subtract = {"integer_subtract_in_place", describe, run_in_place, reference,
                                    SUBTRACT};
static const sb_case_op power = {"integer_pow", describe, run, reference, POWER};

static const sb_case cases[] = {
    {&integer, {2, 13}, SB_BOOL, SB_SPECIAL},
    {&integer, {3, 70}, SB_UINT8, SB_SPECIAL},
    {&integer, {5, 90}, SB_INT8, SB_SPECIAL},
    {&integer, {5, 90}, SB_INT16, SB_SPECIAL},
    {&integer, {5, 90}, SB_INT32, SB_SPECIAL},
    {&integer, {9, 90}, SB_INT64, SB_SPECIAL},
    {&integer, {2, 13}, SB_INT32},
    {&integer, {2, 13}, SB_INT64},
    {&integer, {0, 3}, SB_INT64},
    {&subtract, {3, 6001}, SB_INT16, SB_SPECIAL | SB_LARGE},
    {&power, {3, 5001}, SB_INT64, SB_SPECIAL | SB_LARGE},
};

FAMILY(integer, cases);
