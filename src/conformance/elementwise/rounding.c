// The reference and the cases of rounding to whole numbers, and of the sign. The sizes are rows and
// columns, and the option is the type.
#include "conformance/doubles.h"

enum { NEAREST, DOWN, UP, TOWARD_ZERO, SIGN, X };

// Makes half the values multiples of a quarter from -16 to 16, among which are ties.
static uint64_t often_quarters(const sb_array *x, uint64_t bits, uint32_t choice) {
    return choice % 2 ? bits : bits_of_number(x, (long double)(choice / 2 % 129) / 4 - 16);
}

static void describe(sb_problem *p) {
    static const char *const names[] = {"round", "floor", "ceil", "truncate", "sign"};
    const sb_dtype dtype = (sb_dtype)p->spec->option;
    for (int result = 0; result < X; result++)
        sb_declare(p, names[result], SB_OUTPUT, dtype, 2, p->spec->size);
    sb_declare_typed(p, "x", dtype, (sb_values)p->spec->op->variant, 2, p->spec->size);
    p->operands[X].adjusted = often_quarters;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_round(context, t[NEAREST], t[X]));
    TRY(sb_floor(context, t[DOWN], t[X]));
    TRY(sb_ceil(context, t[UP], t[X]));
    TRY(sb_truncate(context, t[TOWARD_ZERO], t[X]));
    return sb_sign(context, t[SIGN], t[X]);
}

static void reference(sb_problem *p) {
    const sb_array *form = &p->operands[X];
    for (int64_t i = 0; i < form->count; i++) {
        const double x = (double)number_at(p, X, i);
        const double wholes[] = {
            [NEAREST] = nearbyint(x), [DOWN] = floor(x), [UP] = ceil(x), [TOWARD_ZERO] = trunc(x)};
        for (int result = 0; result < SIGN; result++)
            set_bits(p, result, i,
                     isnan(x) ? bits_at(p, X, i) : bits_of_number(form, wholes[result]));
        set_bits(p, SIGN, i, bits_of_number(form, (x > 0) - (x < 0)));
    }
}

static const sb_case_op of_numbers = {"rounding", describe, run, reference, SB_VALUES_WIDE};
static const sb_case_op of_bits = {"rounding_any_bits", describe, run, reference, SB_VALUES_ANY};

static const sb_case cases[] = {
    {&of_numbers, {3, 70}, SB_FLOAT32, SB_SPECIAL},
    {&of_numbers, {3, 70}, SB_FLOAT64, SB_SPECIAL},
    {&of_numbers, {3, 37}, SB_FLOAT32, SB_SUBNORMAL},
    {&of_bits, {3, 170}, SB_FLOAT16, SB_SPECIAL},
    {&of_bits, {3, 170}, SB_BFLOAT16, SB_SPECIAL},
    {&of_bits, {3, 170}, SB_FLOAT32, SB_SPECIAL},
    {&of_bits, {3, 70}, SB_FLOAT64, SB_SPECIAL},
};

FAMILY(rounding, cases);
