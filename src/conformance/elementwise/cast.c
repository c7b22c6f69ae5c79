// Size: 32-bit words of the other type. A word holds two 16-bit values, the first in its low half.
// The option 1 draws any bit pattern for the floats.
#include "conformance/numbers.h"

enum { X, NARROWED, WORDS, WIDENED };

static int64_t per_word(const sb_problem *p) {
    return p->spec->op->variant == SB_INT32 ? 1 : 2;
}

static void describe(sb_problem *p) {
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

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return with_temporary(context, t, p, run_through, SB_INT32, 1, p->spec->size);
}

static void reference(sb_problem *p) {
    format f = format_of(p->spec->op->variant == SB_FLOAT16 ? SB_FLOAT16 : SB_BFLOAT16);
    for (int64_t i = 0; i < p->spec->size[0]; i++) {
        const scalar *x = floats(p, X) + i * per_word(p);
        if (p->spec->op->variant == SB_INT32) {
            ints(p, NARROWED)[i] =
                isnan(*x) ? 0
                          : (int32_t)fmin(fmax((double)*x, (double)INT32_MIN), (double)INT32_MAX);
            floats(p, WIDENED)[i] = (scalar)ints(p, WORDS)[i];
            continue;
        }
        uint32_t word = (uint32_t)ints(p, WORDS)[i];
        ints(p, NARROWED)[i] = (int32_t)(encoded(x[0], f) | encoded(x[1], f) << 16);
        floats(p, WIDENED)[2 * i] = (scalar)decoded(word & 0xffff, f);
        floats(p, WIDENED)[2 * i + 1] = (scalar)decoded(word >> 16, f);
    }
}

static const sb_case_op float16 = {"float16", describe, run, reference, SB_FLOAT16};
static const sb_case_op bfloat16 = {"bfloat16", describe, run, reference, SB_BFLOAT16};
static const sb_case_op int32 = {"int32", describe, run, reference, SB_INT32};

static const sb_case cases[] = {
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
