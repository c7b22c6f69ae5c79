// The reference of the negative log-likelihood. A case's sizes are the rows, the classes, and
// optionally the pixels. Its option holds the reduction and a flag.
#pragma once

#include "conformance/reference.h"

enum { X, LABELS, WEIGHTS, LOSS, TOTAL, D_LOSS, DX };
enum { REDUCTION = 3, WEIGHTED = 4, IGNORED_LABEL = 1 };

static inline void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, labels[] = {size[0], size[2]};
    const int rank = size[2] ? 3 : 2;
    sb_declare_input(p, "x", SB_VALUES_WIDE, rank, size);
    sb_declare_indices(p, "labels", size[1], rank - 1, labels);
    sb_leave_out(sb_declare_input(p, "class_weights", SB_VALUES_POSITIVE, 1, size + 1),
                 !(p->spec->option & WEIGHTED));
    sb_declare_output(p, "loss", (p->spec->option & REDUCTION) == SB_EACH_TERM ? rank - 1 : 0,
                      labels);
    sb_declare_output(p, "total_weight", 0, NULL);
    sb_declare_gradient(p, "d_loss", &p->operands[LOSS]);
    sb_declare_gradient(p, "dx", &p->operands[X]);
    retype_for_family(p);
}

static inline sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_loss_reduction reduction = (sb_loss_reduction)(p->spec->option & REDUCTION);
    TRY(sb_nll_loss(context, t[LOSS], t[TOTAL], t[X], t[LABELS], t[WEIGHTS], IGNORED_LABEL,
                    reduction));
    return sb_nll_loss_backward(context, t[DX], t[D_LOSS], t[TOTAL], t[LABELS], t[WEIGHTS],
                                IGNORED_LABEL, reduction);
}

static inline void reference(sb_problem *p) {
    const int reduction = p->spec->option & REDUCTION;
    const int64_t classes = p->spec->size[1], inner = p->spec->size[2] ? p->spec->size[2] : 1;
    const int64_t count = p->operands[LABELS].count;
    scalar *terms = working(count, sizeof *terms), *weights = working(count, sizeof *weights);
    for (int64_t at = 0; at < count; at++) {
        const int32_t label = ints(p, LABELS)[at];
        const scalar x = floats(p, X)[(at / inner * classes + label) * inner + at % inner];
        weights[at] = label == IGNORED_LABEL ? 0 : float_or(p, WEIGHTS, label, 1);
        terms[at] = label == IGNORED_LABEL ? 0 : stored(-(x * weights[at]));
    }
    const scalar total = sum_of((line){weights, 1}, count), sum = sum_of((line){terms, 1}, count);
    *floats(p, TOTAL) = stored(total);
    if (reduction == SB_EACH_TERM)
        memcpy(floats(p, LOSS), terms, (size_t)count * sizeof *terms);
    else
        *floats(p, LOSS) = stored(reduction == SB_MEAN_OF_TERMS ? sum / total : sum);
    for (int64_t i = 0; i < p->operands[DX].count; i++) {
        const int64_t at = i / inner / classes * inner + i % inner,
                      class_number = i / inner % classes;
        const bool is_ignored = ints(p, LABELS)[at] == IGNORED_LABEL;
        scalar dy = floats(p, D_LOSS)[reduction == SB_EACH_TERM ? at : 0];
        dy = reduction == SB_MEAN_OF_TERMS ? dy / total : dy;
        const scalar sign = class_number == (is_ignored ? 0 : ints(p, LABELS)[at]) ? -1 : 0;
        floats(p, DX)[i] =
            stored(sign * (is_ignored ? 0 : dy * float_or(p, WEIGHTS, class_number, 1)));
    }
    free(terms);
    free(weights);
}
