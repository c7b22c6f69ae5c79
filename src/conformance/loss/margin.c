// The reference of the hinge losses. A case's sizes are the rows, the classes, and the maximum
// number of labels if a row has several.
#include "conformance/reference.h"

enum { X, LABELS, WEIGHTS, LOSSES, D_LOSSES, DX };
enum { ONE_LABEL, SEVERAL_LABELS };
enum { SQUARED = 1, WEIGHTED = 2 }; // options
#define MARGIN 0.7

static uint64_t sometimes_negative(const sb_array *operand, uint64_t bits, uint32_t choice) {
    (void)operand;
    return choice % 4 == 0 ? UINT64_MAX : bits;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "x", SB_VALUES_SMALL, 2, size);
    if (p->spec->op->variant == ONE_LABEL)
        sb_declare_indices(p, "labels", size[1], 1, size);
    else
        sb_declare_indices(p, "labels", size[1], SB_SHAPE(size[0], size[2]))->adjusted =
            sometimes_negative;
    sb_leave_out(sb_declare_input(p, "class_weights", SB_VALUES_POSITIVE, 1, size + 1),
                 !(p->spec->option & WEIGHTED));
    sb_declare_gradient(p, "d_losses", sb_declare_output(p, "losses", 1, size));
    sb_declare_gradient(p, "dx", &p->operands[X]);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const bool is_squared = p->spec->option & SQUARED;
    if (p->spec->op->variant == SEVERAL_LABELS) {
        TRY(sb_multilabel_margin_loss(context, t[LOSSES], t[X], t[LABELS]));
        return sb_multilabel_margin_loss_backward(context, t[DX], t[D_LOSSES], t[X], t[LABELS]);
    }
    TRY(sb_margin_loss(context, t[LOSSES], t[X], t[LABELS], t[WEIGHTS], MARGIN, is_squared));
    return sb_margin_loss_backward(context, t[DX], t[D_LOSSES], t[X], t[LABELS], t[WEIGHTS], MARGIN,
                                   is_squared);
}

static scalar hinge(scalar score, scalar of_label, scalar margin) {
    const scalar excess = score + (margin - of_label);
    return excess <= 0 ? 0 : excess;
}

static void one_label(sb_problem *p) {
    const int64_t n = p->spec->size[1];
    const bool is_squared = p->spec->option & SQUARED;
    scalar *terms = working(n, sizeof *terms);
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        const int32_t label = ints(p, LABELS)[row];
        const scalar *x = floats(p, X) + row * n;
        const scalar weight = float_or(p, WEIGHTS, label, 1);
        scalar *dx = floats(p, DX) + row * n;
        for (int64_t j = 0; j < n; j++) {
            const scalar excess = j == label ? 0 : hinge(x[j], x[label], (scalar)MARGIN);
            terms[j] = is_squared ? excess * excess : excess;
            dx[j] = is_squared ? 2 * excess : sign_of(excess);
        }
        floats(p, LOSSES)[row] = stored(sum_of((line){terms, 1}, n) / (scalar)n * weight);
        dx[label] = -sum_of((line){dx, 1}, n);
        for (int64_t j = 0; j < n; j++)
            dx[j] = stored(dx[j] * (floats(p, D_LOSSES)[row] * weight / (scalar)n));
    }
    free(terms);
}

static bool is_among(int64_t label, const int32_t *labels, int64_t count) {
    while (count > 0 && labels[count - 1] != label)
        count--;
    return count > 0;
}

static void several_labels(sb_problem *p) {
    const int64_t n = p->spec->size[1], max_labels = p->spec->size[2];
    for (int64_t row = 0; row < p->spec->size[0]; row++) {
        scalar *terms = working(2 * n + max_labels, sizeof *terms), *slopes = terms + n,
               *sums = slopes + n;
        const int32_t *labels = ints(p, LABELS) + row * max_labels;
        const scalar *x = floats(p, X) + row * n;
        int64_t count = 0;
        while (count < max_labels && labels[count] >= 0)
            count++;
        for (int64_t k = 0; k < count; k++) {
            for (int64_t j = 0; j < n; j++) {
                terms[j] = is_among(j, labels, count) ? 0 : hinge(x[j], x[labels[k]], 1);
                slopes[j] += (scalar)(terms[j] > 0);
                slopes[labels[k]] -= (scalar)(terms[j] > 0);
            }
            sums[k] = sum_of((line){terms, 1}, n);
        }
        floats(p, LOSSES)[row] = stored(sum_of((line){sums, 1}, max_labels) / (scalar)n);
        for (int64_t j = 0; j < n; j++)
            floats(p, DX)[row * n + j] = stored(slopes[j] * (floats(p, D_LOSSES)[row] / (scalar)n));
        free(terms);
    }
}

static const sb_case_op margin = {"margin_loss", describe, run, one_label, ONE_LABEL};
static const sb_case_op multilabel = {"multilabel_margin_loss", describe, run, several_labels,
                                      SEVERAL_LABELS};

static const sb_case cases[] = {
    {&margin, {3, 9}},
    {&margin, {3, 9}, SQUARED | WEIGHTED},
    {&margin, {9, 3}, WEIGHTED, SB_SPECIAL},
    {&multilabel, {4, 9, 3}},
    {&multilabel, {9, 3, 2}, 0, SB_SPECIAL},
};
FAMILY(margin, cases);
