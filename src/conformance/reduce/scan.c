// The float32 cumulative sum of x[outer, n, inner] along n. Those are the sizes. The other scans
// share their cases with reductions, in reduce_typed.c and reduce_float64.c.
#include "conformance/reference.h"

enum { X, Y, DY, DX };

static void describe(sb_problem *p) {
    declare_both_passes(p, SB_VALUES_WIDE, 3, p->spec->size, p->spec->size);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_cumulative_sum(context, t[Y], t[X], 1));
    return sb_cumulative_sum_backward(context, t[DX], t[DY], 1);
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t at = 0; at < p->operands[X].count; at++) {
        const int64_t i = at / inner % n, first = at - i * inner, last = first + (n - 1) * inner;
        floats(p, Y)[at] = stored(sum_of((line){floats(p, X) + first, inner}, i + 1));
        floats(p, DX)[at] = stored(sum_of((line){floats(p, DY) + last, -inner}, n - i));
    }
}

static const sb_case_op cumulative = {"cumulative_sum", describe, run, reference};

static const sb_case cases[] = {
    {&cumulative, {2, 13, 1}},
    {&cumulative, {2, 6, 3}},
    {&cumulative, {2, 0, 3}},
    {&cumulative, {9, 4, 1}, 0, SB_SPECIAL},
    {&cumulative, {9, 3, 1}, 0, SB_TIES},
    {&cumulative, {3, 1500, 1}, 0, SB_LARGE},
    {&cumulative, {1, 300, 1}},
    {&cumulative, {5501, 3, 1}, 0, SB_LARGE},
    {&cumulative, {1, 3, 5501}, 0, SB_LARGE},
    {&cumulative, {3, 3001, 2}, 0, SB_LARGE},
    {&cumulative, {2, 700, 19}, 0, SB_LARGE},
    {&cumulative, {1, 9000, 1}, 0, SB_LARGE},
    {&cumulative, {2, 150, 1}, 0, SB_LARGE, SB_BFLOAT16},
};
FAMILY(scan, cases);
