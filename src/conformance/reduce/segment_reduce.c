// The cases and the reference of sb_segment_reduce. The sizes are the batch, the segments, the
// longest length, and the width. One row of x lies before the segments, and some lie after them.
#include "conformance/reference.h"

enum { HAS_INITIAL = 1 };
enum { OFFSETS, X, Y, DY, DX };
static const double initial_value = 0.25;

// Each list has segments of all lengths in turn, from another one on. Without an initial value none
// is empty in a case of ordinary values, whose results must be finite.
static int32_t offset_at(const sb_problem *p, int64_t element) {
    const int64_t count = p->spec->size[1] + 1, longest = p->spec->size[2];
    const int64_t shortest = p->spec->option & HAS_INITIAL || p->spec->flags & SB_TIES ? 0 : 1;
    int64_t offset = 1;
    for (int64_t s = 0; s < element % count; s++)
        offset += longest - (s * 7 + element / count) % (longest + 1 - shortest);
    return (int32_t)offset;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_indices(p, "offsets", 0, SB_SHAPE(size[0], size[1] + 1))->prescribed = offset_at;
    declare_both_passes(p, SB_VALUES_SMALL, 3, (int64_t[]){size[0], size[1] * size[2] + 2, size[3]},
                        (int64_t[]){size[0], size[1], size[3]});
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_segment_reduction reduction = (sb_segment_reduction)p->spec->op->variant;
    const double *initial = p->spec->option & HAS_INITIAL ? &initial_value : NULL;
    TRY(sb_segment_reduce(context, t[Y], t[X], t[OFFSETS], reduction, initial));
    return sb_segment_reduce_backward(context, t[DX], t[DY], t[Y], t[X], t[OFFSETS], reduction,
                                      initial);
}

static scalar start_of(const sb_problem *p) {
    const int reduction = p->spec->op->variant;
    return p->spec->option & HAS_INITIAL  ? (scalar)initial_value
           : reduction == SB_SEGMENT_MAX  ? -(scalar)INFINITY
           : reduction == SB_SEGMENT_MIN  ? (scalar)INFINITY
           : reduction == SB_SEGMENT_PROD ? 1
                                          : 0;
}

static scalar reduced(const sb_problem *p, line x, int64_t n) {
    const int reduction = p->spec->op->variant;
    scalar y = start_of(p);
    for (int64_t i = 0; i < n; i++) {
        const scalar term = x.first[i * x.stride];
        if (reduction == SB_SEGMENT_MAX || reduction == SB_SEGMENT_MIN)
            y = beats(term, y, reduction == SB_SEGMENT_MIN) ? term : y;
        else
            y = reduction == SB_SEGMENT_PROD ? y * term : y + term;
    }
    const bool divides =
        reduction == SB_SEGMENT_MEAN && (n > 0 || !(p->spec->option & HAS_INITIAL));
    return stored(divides ? y / (scalar)n : y);
}

// dx has the stride of x. The marked elements are the extremes, or the zeros of a product, and NaN.
static void write_gradient(const sb_problem *p, scalar *dx, scalar dy, scalar y, line x,
                           int64_t n) {
    const int reduction = p->spec->op->variant;
    const scalar mark = reduction == SB_SEGMENT_PROD ? 0 : y;
    scalar marked = 0, others = start_of(p);
    for (int64_t at = 0; at < n * x.stride; at += x.stride) {
        if (isnan(x.first[at]) || x.first[at] == mark)
            marked++;
        else
            others = others * x.first[at];
    }
    for (int64_t at = 0; at < n * x.stride; at += x.stride) {
        const bool is_marked = isnan(x.first[at]) || x.first[at] == mark;
        if (reduction == SB_SEGMENT_SUM || reduction == SB_SEGMENT_MEAN)
            dx[at] = stored(reduction == SB_SEGMENT_SUM ? dy : dy / (scalar)n);
        else if (reduction == SB_SEGMENT_PROD)
            dx[at] = stored(is_marked ? dy * (marked == 1 ? others : y) : dy * y / x.first[at]);
        else
            dx[at] = stored(is_marked ? dy / marked : 0);
    }
}

static void reference(sb_problem *p) {
    const int64_t count = p->spec->size[1], width = p->spec->size[3];
    const int64_t rows = p->operands[X].form.shape[1];
    for (int64_t at = 0; at < p->operands[DX].count; at++)
        floats(p, DX)[at] = 0;
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const int64_t batch = at / width / count;
        const int32_t *offsets = ints(p, OFFSETS) + at / width + batch;
        const int64_t first = (batch * rows + offsets[0]) * width + at % width;
        const int64_t n = offsets[1] - offsets[0];
        const line x = {floats(p, X) + first, width};
        floats(p, Y)[at] = reduced(p, x, n);
        write_gradient(p, floats(p, DX) + first, floats(p, DY)[at], floats(p, Y)[at], x, n);
    }
}

#define REDUCTION(name, reduction)                                                                 \
    {OP(name, reduction), {2, 3, 4, 3}}, {OP(name, reduction), {1, 6, 2, 2}, HAS_INITIAL},         \
        {OP(name, reduction), {2, 5, 3, 2}, 0, SB_SPECIAL}, {                                      \
        OP(name, reduction), {2, 5, 3, 2}, 0, SB_TIES                                              \
    }

static const sb_case cases[] = {
    REDUCTION("segment_reduce_sum", SB_SEGMENT_SUM),
    REDUCTION("segment_reduce_mean", SB_SEGMENT_MEAN),
    REDUCTION("segment_reduce_prod", SB_SEGMENT_PROD),
    REDUCTION("segment_reduce_max", SB_SEGMENT_MAX),
    REDUCTION("segment_reduce_min", SB_SEGMENT_MIN),
    {OP("segment_reduce_sum", SB_SEGMENT_SUM), {1, 0, 3, 2}},
    {OP("segment_reduce_sum", SB_SEGMENT_SUM), {2, 3, 4, 3}, 0, 0, SB_BFLOAT16},
    {OP("segment_reduce_mean", SB_SEGMENT_MEAN), {1, 200, 40, 33}, 0, SB_LARGE},
};
FAMILY(segment_reduce, cases);
