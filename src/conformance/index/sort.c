// Ops along the middle axis that keep or use places. Sizes: outer, n, inner, and for top-k the k.
#include "conformance/reference.h"

enum { MAXOUT, CUMULATIVE_SUM, SORT, TOP_K };
enum { X, Y, DY, DX, PLACES };
enum { DESCENDING = 1 };

static int64_t kept(const sb_problem *p) {
    const int64_t *size = p->spec->size;
    int v = p->spec->op->variant;
    return v == MAXOUT ? 1 : v == TOP_K && size[3] < size[1] ? size[3] : size[1];
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, shape[] = {size[0], kept(p), size[2]};
    bool sums = p->spec->op->variant == CUMULATIVE_SUM;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, size);
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", 3, shape));
    sb_declare_gradient(p, "dx", &p->operands[X]);
    sb_leave_out(sb_declare(p, "places", SB_OUTPUT, SB_INT32, 3, shape), sums);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    int v = p->spec->op->variant;
    bool descending = p->spec->option & DESCENDING;
    if (v == MAXOUT) {
        TRY(sb_maxout(context, t[Y], t[PLACES], t[X], 1));
        return sb_maxout_backward(context, t[DX], t[DY], t[PLACES], 1);
    }
    if (v == CUMULATIVE_SUM) {
        TRY(sb_cumulative_sum(context, t[Y], t[X], 1));
        return sb_cumulative_sum_backward(context, t[DX], t[DY], 1);
    }
    TRY(v == SORT ? sb_sort(context, t[Y], t[PLACES], t[X], 1, descending)
                  : sb_top_k(context, t[Y], t[PLACES], t[X], 1, !descending));
    return sb_sort_backward(context, t[DX], t[DY], t[PLACES], 1);
}

// An element's rank is the number of those that come before it.
static int64_t rank_of(line x, int64_t n, int64_t i, bool descending) {
    int64_t rank = 0;
    for (int64_t j = 0; j < n; j++) {
        scalar high = x.first[(descending ? j : i) * x.stride],
               low = x.first[(descending ? i : j) * x.stride];
        rank += beats(high, low, false) || (j < i && !beats(low, high, false));
    }
    return rank;
}

static void reference(sb_problem *p) {
    int v = p->spec->op->variant;
    int64_t n = p->spec->size[1], inner = p->spec->size[2], k = kept(p);
    for (int64_t at = 0; at < p->operands[X].count; at++) {
        int64_t outer = at / inner / n, i = at / inner % n, first = at - i * inner;
        line x = {floats(p, X) + first, inner};
        if (v == CUMULATIVE_SUM) {
            floats(p, Y)[at] = stored(sum_of(x, i + 1));
            floats(p, DX)[at] =
                stored(sum_of((line){floats(p, DY) + first + (n - 1) * inner, -inner}, n - i));
            continue;
        }
        int64_t rank = rank_of(x, n, i, v == MAXOUT || (p->spec->option & DESCENDING)),
                to = (outer * k + rank) * inner + at % inner;
        if (rank >= k)
            continue;
        ints(p, PLACES)[to] = (int32_t)i;
        floats(p, Y)[to] = v == MAXOUT ? stored(floats(p, X)[at]) : floats(p, X)[at];
        floats(p, DX)[at] = v == MAXOUT ? floats(p, DY)[to] : stored(0 + floats(p, DY)[to]);
    }
}

static const sb_case_op maxout = {"maxout", describe, run, reference, MAXOUT};
static const sb_case_op cumulative = {"cumulative_sum", describe, run, reference, CUMULATIVE_SUM};
static const sb_case_op sort = {"sort", describe, run, reference, SORT};
static const sb_case_op top_k = {"top_k", describe, run, reference, TOP_K};

static const sb_case cases[] = {
    {&maxout, {11, 3, 1}},
    {&maxout, {2, 3, 9}},
    {&maxout, {9, 3, 2}, 0, SB_SPECIAL},
    {&maxout, {9, 4, 1}, 0, SB_TIES},
    {&maxout, {0, 3, 2}},
    {&maxout, {300, 3, 64}, 0, SB_LARGE},
    {&cumulative, {2, 13, 1}},
    {&cumulative, {2, 6, 3}},
    {&cumulative, {2, 0, 3}},
    {&cumulative, {9, 4, 1}, 0, SB_SPECIAL},
    {&cumulative, {9, 3, 1}, 0, SB_TIES},
    {&cumulative, {3, 1500, 1}, 0, SB_LARGE},
    {&sort, {1, 19, 1}},
    {&sort, {2, 7, 2}, DESCENDING},
    {&sort, {2, 0, 2}},
    {&sort, {1, 40, 1}, 0, SB_SPECIAL},
    {&sort, {2, 9, 1}, DESCENDING, SB_TIES},
    {&sort, {2, 3000, 1}, DESCENDING, SB_SPECIAL | SB_LARGE},
    {&top_k, {3, 9, 1, 2}, DESCENDING},
    {&top_k, {1, 9, 2, 4}},
    {&top_k, {300, 77, 1, 5}, DESCENDING, SB_TIES | SB_LARGE},
    {&cumulative, {1, 300, 1}},
    {&cumulative, {2, 700, 19}, 0, SB_LARGE},
    {&cumulative, {1, 9000, 1}, 0, SB_LARGE},
    {&cumulative, {2, 150, 1}, 0, SB_LARGE, SB_BFLOAT16},
    {&sort, {700, 8, 1}, 0, SB_SPECIAL | SB_LARGE},
    {&sort, {3, 2048, 1}, 0, SB_TIES | SB_LARGE},
    {&top_k, {1, 150, 1, 3}, DESCENDING, SB_SPECIAL},
    {&top_k, {2, 4097, 1, 64}, 0, SB_SPECIAL | SB_LARGE},
    {&top_k, {1, 6200, 1, 5}, DESCENDING, SB_TIES | SB_LARGE},
};

FAMILY(sort, cases);
