#include "reference.h"

// For both ops. Softmax has sizes outer, n, inner; cross-entropy has rows, classes.
enum { X, Y, DY, DX, LABELS };
enum { NO_D_LOSS = 1 };

typedef struct statistics {
    scalar top, total;
} statistics;

// y and x are lines with one stride.
static statistics softmax_of(scalar *y, line x, int64_t n) {
    statistics s = {x.first[place_of_extreme(x, n, false) * x.stride], 0};
    for (int64_t j = 0; j < n; j++)
        y[j * x.stride] = exp_of(x.first[j * x.stride] - s.top);
    s.total = sum_of((line){y, x.stride}, n);
    for (int64_t j = 0; j < n; j++)
        y[j * x.stride] = stored(y[j * x.stride] * (1 / s.total));
    return s;
}

static void describe_softmax(sb_problem *p) {
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, p->spec->size);
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", 3, p->spec->size));
    sb_declare_gradient(p, "dx", &p->operands[X]);
}

static sb_status run_softmax(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_softmax(context, t[Y], t[X], 1));
    return sb_softmax_backward(context, t[DX], t[DY], t[Y], 1);
}

static void softmax_reference(sb_problem *p) {
    int64_t n = p->spec->size[1], inner = p->spec->size[2];
    for (int64_t i = 0; n > 0 && i < p->spec->size[0] * inner; i++) {
        int64_t first = i / inner * n * inner + i % inner;
        scalar *y = floats(p, Y) + first, *dy = floats(p, DY) + first, *dx = floats(p, DX) + first;
        softmax_of(y, (line){floats(p, X) + first, inner}, n);
        scalar overlap = pairwise((line){y, inner}, (line){dy, inner}, 0, n);
        for (int64_t at = 0; at < n * inner; at += inner)
            dx[at] = stored(y[at] * (dy[at] - overlap));
    }
}

static void describe_cross_entropy(sb_problem *p) {
    sb_declare_input(p, "logits", SB_VALUES_WIDE, 2, p->spec->size);
    sb_leave_out(sb_declare_gradient(p, "d_loss", sb_declare_output(p, "loss", 0, NULL)),
                 p->spec->option == NO_D_LOSS);
    sb_declare_gradient(p, "d_logits", &p->operands[X])->gradient_of =
        p->spec->option == NO_D_LOSS ? NULL : &p->operands[X];
    sb_declare_indices(p, "labels", p->spec->size[1], 1, p->spec->size);
}

static sb_status run_cross_entropy(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_cross_entropy(context, t[Y], t[X], t[LABELS]));
    return sb_cross_entropy_backward(context, t[DX], t[DY], t[X], t[LABELS]);
}

static void cross_entropy_reference(sb_problem *p) {
    int64_t rows = p->spec->size[0], n = p->spec->size[1];
    scalar *losses = working(rows, sizeof *losses),
           scale = (floats(p, DY) ? *floats(p, DY) : 1) / (scalar)rows;
    for (int64_t i = 0; i < rows; i++) {
        scalar *x = floats(p, X) + i * n, *dx = floats(p, DX) + i * n;
        int32_t label = ints(p, LABELS)[i];
        statistics s = softmax_of(dx, (line){x, 1}, n);
        losses[i] = log_of(s.total) - (x[label] - s.top);
        for (int64_t j = 0; j < n; j++)
            dx[j] = stored((dx[j] - (scalar)(j == label)) * scale);
    }
    *floats(p, Y) = stored(sum_of((line){losses, 1}, rows) / (scalar)rows);
    free(losses);
}

static const sb_case_op softmax = {"softmax", describe_softmax, run_softmax, softmax_reference};
static const sb_case_op entropy = {"cross_entropy", describe_cross_entropy, run_cross_entropy,
                                   cross_entropy_reference};

static const sb_case cases[] = {
    {&softmax, {3, 1, 1}},
    {&softmax, {3, 7, 1}},
    {&softmax, {3, 8, 1}},
    {&softmax, {3, 9, 1}},
    {&softmax, {2, 77, 1}},
    {&softmax, {2, 5, 3}},
    {&softmax, {0, 5, 1}},
    {&softmax, {2, 0, 1}},
    {&softmax, {40, 3, 1}, 0, SB_SPECIAL},
    {&softmax, {4, 5, 1}, 0, SB_TIES},
    {&softmax, {1000, 77, 1}, 0, SB_LARGE},
    {&softmax, {2, 2048, 1}, 0, SB_LARGE},
    {&softmax, {2, 2049, 1}, 0, SB_LARGE},
    {&softmax, {2, 8192, 1}, 0, SB_LARGE},
    {&softmax, {3, 50257, 1}, 0, SB_LARGE},
    {&entropy, {1, 1}},
    {&entropy, {9, 5}},
    {&entropy, {3, 77}, NO_D_LOSS},
    {&entropy, {0, 5}},
    {&entropy, {20, 3}, 0, SB_SPECIAL},
    {&entropy, {1024, 77}, 0, SB_LARGE},
    {&entropy, {3, 20000}, 0, SB_LARGE},
};
FAMILY(sb_family_softmax, "softmax", cases);
