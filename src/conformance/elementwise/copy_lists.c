// Joins the parts of x[outer, n, inner] along n in reverse order, and copies them back. The sizes
// are those and the length of a part, of which the last may be shorter. The option is the type.
// The variant WIDENS joins into float64, which holds every value of a narrower float.
#include "conformance/numbers.h"

enum { JOINED, RESTORED, X };
enum { KEEPS_TYPE, WIDENS };

static void describe(sb_problem *p) {
    const sb_dtype dtype = (sb_dtype)p->spec->option;
    const bool widens = p->spec->op->variant == WIDENS;
    sb_declare(p, "joined", SB_OUTPUT, widens ? SB_FLOAT64 : dtype, 3, p->spec->size);
    sb_declare(p, "restored", SB_OUTPUT, dtype, 3, p->spec->size);
    sb_declare_typed(p, "x", dtype, widens ? SB_VALUES_WIDE : SB_VALUES_ANY, 3, p->spec->size);
}

static int64_t part_count(const sb_problem *p) {
    return (p->spec->size[1] + p->spec->size[3] - 1) / p->spec->size[3];
}

// Returns the length of the part that starts there.
static int64_t length_at(const sb_problem *p, int64_t start) {
    const int64_t rest = p->spec->size[1] - start;
    return rest < p->spec->size[3] ? rest : p->spec->size[3];
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int count = (int)part_count(p);
    sb_tensor *parts = working(3 * (int64_t)count, sizeof *parts);
    sb_tensor *targets = parts + count, *sources = targets + count;
    for (int i = 0; i < count; i++) {
        const int64_t start = i * p->spec->size[3], length = length_at(p, start);
        parts[count - 1 - i] = sb_slice(t[X], 1, start, length);
        targets[i] = sb_slice(t[RESTORED], 1, start, length);
        sources[i] = sb_slice(t[JOINED], 1, p->spec->size[1] - start - length, length);
    }
    sb_status status = sb_concatenate(context, t[JOINED], parts, count, 1);
    if (status == SB_OK)
        status = sb_copy_many(context, targets, sources, count);
    free(parts);
    return status;
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t i = 0; i < p->operands[X].count; i++) {
        const int64_t j = i / inner % n, start = j - j % p->spec->size[3];
        const int64_t moved_start = n - start - length_at(p, start);
        const bool widens = p->spec->op->variant == WIDENS;
        const long double x = widens ? number_at(p, X, i) : 0;
        set_bits(p, JOINED, i + (moved_start - start) * inner,
                 widens ? encoded(x, format_of(SB_FLOAT64)) : bits_at(p, X, i));
        set_bits(p, RESTORED, i, widens ? encoded(x, format_of(type_of(p, X))) : bits_at(p, X, i));
    }
}

static const sb_case_op join = {"concatenate", describe, run, reference, KEEPS_TYPE};
static const sb_case_op widen = {"concatenate_widening", describe, run, reference, WIDENS};

static const sb_case cases[] = {
    {&join, {3, 5, 2, 3}, SB_FLOAT32},
    {&join, {3, 9, 4, 2}, SB_FLOAT32},
    {&join, {1, 9, 3, 2}, SB_UINT8},
    {&join, {2, 0, 3, 2}, SB_INT64},
    {&join, {1, 260, 1, 1}, SB_FLOAT16, SB_LARGE},
    {&join, {1, 13, 777, 3}, SB_INT64, SB_LARGE},
    {&widen, {1, 9, 5, 2}, SB_BFLOAT16, SB_SPECIAL},
};
FAMILY(copy_lists, cases);
