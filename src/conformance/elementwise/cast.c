// The reference and the cases of sb_cast.
#include "conformance/numbers.h"

// ---- From one type to every other ----
// The sizes are rows and columns. The option is the type of x, plus 100 times the type of y in a
// case that casts to that type alone.

enum { X, FIRST_Y };

static bool casts_to(const sb_problem *p, sb_dtype to) {
    return p->spec->option < 100 || p->spec->option / 100 == (int)to;
}

// Random bits seldom need a tie broken. So a third of the elements get a run of zeros below some
// bit, and another third a lone bit under that run, which a second rounding would lose. Floats
// mostly get an exponent at which the narrower types and the integers have values or end.
static uint64_t near_a_tie(const sb_array *x, uint64_t bits, uint32_t choice) {
    static const int exponents[] = {-150, -149, -134, -130, -127, -25, -24, -20, -15, -1, 0,  3,
                                    7,    8,    15,   16,   23,   30,  31,  40,  62,  63, 127};
    sb_dtype dtype = x->form.dtype;
    int width = 8 * (int)sb_element_size(dtype);
    if (sb_is_float_type(dtype)) {
        format f = format_of(dtype);
        int field = f.bias + exponents[choice / 256 % SB_COUNT_OF(exponents)];
        uint64_t kept = f.sign | (((uint64_t)1 << f.fraction_bits) - 1);
        if (field >= 0 && field <= 2 * f.bias)
            bits = (bits & kept) | (uint64_t)field << f.fraction_bits;
        width = f.fraction_bits;
    }
    uint64_t half = (uint64_t)1 << (choice / 3 % (uint32_t)width);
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
                     !casts_to(p, to));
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

// ---- Between float32 and one other type, whose elements are packed into 32-bit words ----
// The size counts words. A word holds two 16-bit values, the first in its low half. With the option
// 1, the floats have any bit patterns.

enum { NARROWED = X + 1, WORDS, WIDENED };

static int64_t per_word(const sb_problem *p) {
    return p->spec->op->variant == SB_INT32 ? 1 : 2;
}

static void describe_packed(sb_problem *p) {
    const int64_t *words = p->spec->size, count = words[0] * per_word(p);
    sb_declare_input(p, "x", p->spec->option ? SB_VALUES_ANY : SB_VALUES_WIDE, 1, &count);
    sb_declare(p, "narrowed", SB_OUTPUT, SB_INT32, 1, words);
    sb_declare_indices(p, "words", (int64_t)1 << 32, 1, words);
    sb_declare_output(p, "widened", 1, &count);
}

static sb_status run_through(sb_context *context, const sb_tensor *t, const sb_problem *p,
                             sb_tensor words) {
    sb_tensor typed =
        sb_tensor_wrap(words.buffer, 0, (sb_dtype)p->spec->op->variant, 1, t[X].shape);
    TRY(sb_cast(context, sb_flip(typed, 0), sb_flip(t[X], 0)));
    TRY(sb_copy(context, t[NARROWED], words));
    TRY(sb_copy(context, words, t[WORDS]));
    return sb_cast(context, t[WIDENED], typed);
}

static sb_status run_packed(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return with_temporary(context, t, p, run_through, SB_INT32, 1, p->spec->size);
}

static void reference_packed(sb_problem *p) {
    format f = format_of(p->spec->op->variant == SB_FLOAT16 ? SB_FLOAT16 : SB_BFLOAT16);
    for (int64_t i = 0; i < p->spec->size[0]; i++) {
        const scalar *x = floats(p, X) + i * per_word(p);
        if (p->spec->op->variant == SB_INT32) {
            set_number(p, NARROWED, i, *x);
            floats(p, WIDENED)[i] = (scalar)ints(p, WORDS)[i];
            continue;
        }
        uint32_t word = (uint32_t)ints(p, WORDS)[i];
        ints(p, NARROWED)[i] = (int32_t)(encoded(x[0], f) | encoded(x[1], f) << 16);
        floats(p, WIDENED)[2 * i] = (scalar)decoded(word & 0xffff, f);
        floats(p, WIDENED)[2 * i + 1] = (scalar)decoded(word >> 16, f);
    }
}

static const sb_case_op cast = {"cast", describe_cast, run_cast, reference_cast};
static const sb_case_op float16 = {"float16", describe_packed, run_packed, reference_packed,
                                   SB_FLOAT16};
static const sb_case_op bfloat16 = {"bfloat16", describe_packed, run_packed, reference_packed,
                                    SB_BFLOAT16};
static const sb_case_op int32 = {"int32", describe_packed, run_packed, reference_packed, SB_INT32};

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

    {&float16, {90}},
    {&float16, {90}, 1, SB_SPECIAL},
    {&float16, {300000}, 1, SB_SPECIAL | SB_LARGE},
    {&bfloat16, {90}},
    {&bfloat16, {90}, 1, SB_SPECIAL},
    {&bfloat16, {300000}, 1, SB_SPECIAL | SB_LARGE},
    {&int32, {90}},
    {&int32, {90}, 1, SB_SPECIAL},
    {&int32, {30000}, 1, SB_SPECIAL | SB_LARGE},
};

FAMILY(cast, cases);
