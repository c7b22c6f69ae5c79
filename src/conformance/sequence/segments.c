// The cases and the reference of the ops on ragged batches. The option of seq2col is its window.
#include "conformance/sequence/segments.h"

enum { SUM, MEAN, MAXIMUM, SOFTMAX, ATTENTION, SEQ2COL };
enum { LENGTHS, X, Y, DY, DX, INDICES, QUERY, D_QUERY };

static void describe(sb_problem *p) {
    int v = p->spec->op->variant;
    const int64_t *size = p->spec->size, rows = declare_lengths(p);
    const int64_t shape[] = {v <= MAXIMUM ? size[0] : rows, (2 * p->spec->option + 1) * size[2]};
    declare_both_passes(p, v == MAXIMUM || v == SOFTMAX ? SB_VALUES_WIDE : SB_VALUES_SMALL, 2,
                        (int64_t[]){rows, size[2]}, shape);
    sb_leave_out(sb_declare(p, "places", SB_OUTPUT, SB_INT32, 2, shape), v != MAXIMUM);
    sb_leave_out(sb_declare_input(p, "query", SB_VALUES_SMALL, 1, size + 2), v != ATTENTION);
    sb_declare_gradient(p, "d_query", &p->operands[QUERY]);
}

static sb_status run_on(sb_context *context, const sb_tensor *t, const sb_problem *p,
                        const sb_segments *s) {
    switch (p->spec->op->variant) {
    case SUM:
        TRY(sb_segment_sum(context, t[Y], t[X], s));
        return sb_segment_sum_backward(context, t[DX], t[DY], s);
    case MEAN:
        TRY(sb_segment_mean(context, t[Y], t[X], s));
        return sb_segment_mean_backward(context, t[DX], t[DY], s);
    case MAXIMUM:
        TRY(sb_segment_max(context, t[Y], t[INDICES], t[X], s));
        return sb_segment_max_backward(context, t[DX], t[DY], t[INDICES], s);
    case SOFTMAX:
        TRY(sb_segment_softmax(context, t[Y], t[X], s));
        return sb_segment_softmax_backward(context, t[DX], t[DY], t[Y], s);
    case ATTENTION:
        TRY(sb_parametric_attention(context, t[Y], t[X], t[QUERY], s));
        return sb_parametric_attention_backward(context, t[DX], t[D_QUERY], t[DY], t[X], t[QUERY],
                                                s);
    default:
        TRY(sb_seq2col(context, t[Y], t[X], p->spec->option, s));
        return sb_seq2col_backward(context, t[DX], t[DY], p->spec->option, s);
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return with_segments(context, t, p, run_on);
}

// In the next four functions, n is a segment's length, and `first` is an offset in its first row.
static void pool_column(sb_problem *p, int64_t first, int64_t n, int64_t to) {
    int v = p->spec->op->variant;
    line x = {floats(p, X) + first, p->spec->size[2]};
    scalar dy = floats(p, DY)[to], count = (scalar)(n > 0 ? n : 1);
    int64_t argmax = n > 0 ? index_of_extreme(x, n, false) : -1;
    if (v == MAXIMUM) {
        ints(p, INDICES)[to] = (int32_t)argmax;
        floats(p, Y)[to] = n > 0 ? stored(x.first[argmax * x.stride]) : 0;
    } else {
        floats(p, Y)[to] = stored(v == SUM ? sum_of(x, n) : sum_of(x, n) / count);
    }
    for (int64_t i = 0; i < n; i++)
        floats(p, DX)[first + i * x.stride] = v == MEAN                 ? stored(dy / count)
                                              : v == SUM || i == argmax ? dy
                                                                        : 0;
}

static void softmax_both_ways(scalar *y, scalar *dx, line x, const scalar *dy, int64_t n) {
    softmax_of(y, x, n);
    softmax_gradient(dx, dy, (line){y, x.stride}, n);
}

static void attend(sb_problem *p, int64_t first, int64_t n, scalar *d_scores) {
    int64_t width = p->spec->size[2];
    const scalar *x = floats(p, X) + first, *dy = floats(p, DY) + first, *query = floats(p, QUERY);
    scalar *weights = working(n, sizeof *weights);
    for (int64_t i = 0; i < n; i++) {
        weights[i] = matmul_element((line){x + i * width, 1}, (line){query, 1}, width);
        d_scores[i] = pairwise((line){dy + i * width, 1}, (line){x + i * width, 1}, 0, width);
    }
    softmax_both_ways(weights, d_scores, (line){weights, 1}, d_scores, n);
    for (int64_t at = 0; at < n * width; at++) {
        floats(p, Y)[first + at] = stored(x[at] * weights[at / width]);
        floats(p, DX)[first + at] =
            stored(fma(d_scores[at / width], query[at % width], dy[at] * weights[at / width]));
    }
    free(weights);
}

static void seq2col_column(sb_problem *p, int64_t first, int64_t n) {
    int64_t width = p->spec->size[2], window = p->spec->option, slots = 2 * window + 1;
    for (int64_t i = 0; i < n; i++) {
        scalar total = 0;
        for (int64_t j = i < window ? 0 : i - window; j <= i + window && j < n; j++) {
            int64_t slot = ((first / width + j) * slots + i - j + window) * width + first % width;
            floats(p, Y)[slot] = floats(p, X)[first + i * width];
            total = total + floats(p, DY)[slot];
        }
        floats(p, DX)[first + i * width] = stored(total);
    }
}

static void reference(sb_problem *p) {
    int v = p->spec->op->variant;
    int64_t width = p->spec->size[2], rows = p->operands[X].form.shape[0];
    scalar *d_scores = working(rows, sizeof *d_scores);
    for (int64_t s = 0, row = 0; s < p->spec->size[0]; row += ints(p, LENGTHS)[s++]) {
        int64_t n = ints(p, LENGTHS)[s];
        if (v == ATTENTION && n > 0)
            attend(p, row * width, n, d_scores + row);
        for (int64_t j = 0, first = row * width; j < width; j++, first++) {
            if (v <= MAXIMUM)
                pool_column(p, first, n, s * width + j);
            else if (v == SEQ2COL)
                seq2col_column(p, first, n);
            else if (v == SOFTMAX && n > 0)
                softmax_both_ways(floats(p, Y) + first, floats(p, DX) + first,
                                  (line){floats(p, X) + first, width}, floats(p, DY) + first, n);
        }
    }
    for (int64_t j = 0; v == ATTENTION && j < width; j++)
        floats(p, D_QUERY)[j] =
            stored(matmul_element((line){d_scores, 1}, (line){floats(p, X) + j, width}, rows));
    free(d_scores);
}

static const sb_case_op sum = {"segment_sum", describe, run, reference, SUM};
static const sb_case_op mean = {"segment_mean", describe, run, reference, MEAN};
static const sb_case_op maximum = {"segment_max", describe, run, reference, MAXIMUM};
static const sb_case_op softmax = {"segment_softmax", describe, run, reference, SOFTMAX};
static const sb_case_op attention = {"parametric_attention", describe, run, reference, ATTENTION};
static const sb_case_op seq2col = {"seq2col", describe, run, reference, SEQ2COL};

static const sb_case cases[] = {
    {&sum, {4, 18, 9}},
    {&sum, {6, 3, 2}, 0, SB_SPECIAL},
    {&sum, {6, 2, 3}, 0, SB_TIES},
    {&sum, {0, 3, 2}},
    {&sum, {70, 5000, 3}, 0, SB_LARGE},
    {&mean, {4, 6, 3}},
    {&mean, {2, 0, 3}},
    {&mean, {200, 40, 64}, 0, SB_LARGE},
    {&maximum, {4, 18, 9}},
    {&maximum, {6, 3, 2}, 0, SB_SPECIAL},
    {&maximum, {4, 20, 2}, 0, SB_TIES},
    {&maximum, {70, 5000, 3}, 0, SB_TIES | SB_LARGE},
    {&softmax, {4, 18, 2}},
    {&softmax, {8, 3, 2}, 0, SB_SPECIAL},
    {&softmax, {70, 300, 17}, 0, SB_LARGE},
    {&attention, {4, 6, 5}},
    {&attention, {2, 0, 5}},
    {&attention, {200, 40, 64}, 0, SB_LARGE},
    {&seq2col, {4, 6, 3}, 1},
    {&seq2col, {5, 3, 9}, 4},
    {&seq2col, {4, 3, 2}, 1, SB_SPECIAL},
    {&seq2col, {200, 40, 64}, 1, SB_LARGE},
};

FAMILY(segments, cases);
