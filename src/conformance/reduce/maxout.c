// Maxout of x[outer, n, inner] along n. Those are the sizes.
#include "conformance/reference.h"

enum { X, Y, DY, DX, INDICES };

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, shape[] = {size[0], 1, size[2]};
    declare_both_passes(p, SB_VALUES_WIDE, 3, size, shape);
    sb_declare(p, "places", SB_OUTPUT, SB_INT32, 3, shape);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_maxout(context, t[Y], t[INDICES], t[X], 1));
    return sb_maxout_backward(context, t[DX], t[DY], t[INDICES], 1);
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t i = 0; i < p->operands[Y].count; i++) {
        const int64_t first = line_start(i, n, inner);
        const int64_t index = index_of_extreme((line){floats(p, X) + first, inner}, n, false);
        ints(p, INDICES)[i] = (int32_t)index;
        floats(p, Y)[i] = stored(floats(p, X)[first + index * inner]);
        floats(p, DX)[first + index * inner] = floats(p, DY)[i];
    }
}

static const sb_case_op maxout = {"maxout", describe, run, reference};

static const sb_case cases[] = {
    {&maxout, {11, 3, 1}},
    {&maxout, {2, 3, 9}},
    {&maxout, {9, 3, 2}, 0, SB_SPECIAL},
    {&maxout, {9, 4, 1}, 0, SB_TIES},
    {&maxout, {0, 3, 2}},
    {&maxout, {300, 3, 64}, 0, SB_LARGE},
};
FAMILY(maxout, cases);
