// The reference of cross-entropy and of the losses that are a mean over elements. A case's sizes
// are the shape of x.
#include "conformance/reference.h"

enum { X, LOSS, D_LOSS, DX, TARGETS, WEIGHTS };
enum { NO_D_LOSS = 1, WEIGHTED = 2, SMOOTHED = 4, IGNORE_ONE = 8 };
enum { CLASSES, BINARY, SQUARED };

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    bool lacks_d_loss = p->spec->option & NO_D_LOSS;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 2, size);
    sb_leave_out(sb_declare_gradient(p, "d_loss", sb_declare_output(p, "loss", 0, NULL)),
                 lacks_d_loss);
    sb_declare_gradient(p, "dx", &p->operands[X])->gradient_of =
        lacks_d_loss ? NULL : &p->operands[X];
    if (p->spec->op->variant == CLASSES)
        sb_declare_indices(p, "labels", size[1], 1, size);
    else
        sb_declare_input(p, "targets", SB_VALUES_SMALL, 2, size);
    sb_leave_out(sb_declare_input(p, "class_weights", SB_VALUES_POSITIVE, 1, size + 1),
                 !(p->spec->option & WEIGHTED));
}

static float smoothing_of(const sb_problem *p) {
    return p->spec->option & SMOOTHED ? 0.1F : 0;
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_cross_entropy_options options = {.class_weights = t[WEIGHTS],
                                              .smoothing = smoothing_of(p),
                                              .has_ignored_label = p->spec->option & IGNORE_ONE,
                                              .ignored_label = 1};
    switch (p->spec->op->variant) {
    case CLASSES:
        TRY(sb_cross_entropy(context, t[LOSS], t[X], t[TARGETS], &options));
        return sb_cross_entropy_backward(context, t[DX], t[D_LOSS], t[X], t[TARGETS], &options);
    case BINARY:
        TRY(sb_binary_cross_entropy(context, t[LOSS], t[X], t[TARGETS]));
        return sb_binary_cross_entropy_backward(context, t[DX], t[D_LOSS], t[X], t[TARGETS]);
    default:
        TRY(sb_mean_squared_error(context, t[LOSS], t[X], t[TARGETS]));
        return sb_mean_squared_error_backward(context, t[DX], t[D_LOSS], t[X], t[TARGETS]);
    }
}

static bool is_ignored(const sb_problem *p, int64_t row) {
    return (p->spec->option & IGNORE_ONE) && ints(p, TARGETS)[row] == 1;
}

static void cross_entropy_reference(sb_problem *p) {
    int64_t rows = p->spec->size[0], n = p->spec->size[1];
    scalar *per_row = working(rows, sizeof *per_row), *terms = working(n, sizeof *terms),
           smoothing = smoothing_of(p);
    for (int64_t i = 0; i < rows; i++)
        per_row[i] = is_ignored(p, i) ? 0 : float_or(p, WEIGHTS, ints(p, TARGETS)[i], 1);
    scalar total = sum_of((line){per_row, 1}, rows), scale = float_or(p, D_LOSS, 0, 1) / total;
    scalar all_weights = floats(p, WEIGHTS) ? sum_of((line){floats(p, WEIGHTS), 1}, n) : (scalar)n;
    for (int64_t i = 0; i < rows; i++) {
        scalar *x = floats(p, X) + i * n, *dx = floats(p, DX) + i * n;
        scalar on_label = (1 - smoothing) * per_row[i],
               on_each = is_ignored(p, i) ? 0 : smoothing / (scalar)n;
        softmax_stats s = softmax_of(dx, (line){x, 1}, n);
        for (int64_t j = 0; j < n; j++) {
            scalar target =
                fma(on_each, float_or(p, WEIGHTS, j, 1), j == ints(p, TARGETS)[i] ? on_label : 0);
            terms[j] = target == 0 ? 0 : target * (log_of(s.sum) - (x[j] - s.max));
            dx[j] = stored(fma(dx[j], fma(on_each, all_weights, on_label), -target) * scale);
        }
        per_row[i] = sum_of((line){terms, 1}, n);
    }
    *floats(p, LOSS) = stored(sum_of((line){per_row, 1}, rows) / total);
    free(per_row);
    free(terms);
}

static void pair_reference(sb_problem *p) {
    int64_t n = p->operands[X].count;
    bool binary = p->spec->op->variant == BINARY;
    scalar *terms = working(n, sizeof *terms), scale = float_or(p, D_LOSS, 0, 1) / (scalar)n;
    for (int64_t i = 0; i < n; i++) {
        scalar x = floats(p, X)[i], target = floats(p, TARGETS)[i], e = exp_of(-fabs(x)),
               sum = e + 1;
        terms[i] = binary
                       ? fma(-x, target, signbit(x) ? 0 : x) + (log_of(sum) + (e - (sum - 1)) / sum)
                       : (x - target) * (x - target);
        floats(p, DX)[i] =
            stored(binary ? (sigmoid_of(x) - target) * scale : (x - target) * (scale * 2));
    }
    *floats(p, LOSS) = stored(sum_of((line){terms, 1}, n) / (scalar)n);
    free(terms);
}

static const sb_case_op entropy = {"cross_entropy", describe, run, cross_entropy_reference,
                                   CLASSES};
static const sb_case_op binary = {"binary_cross_entropy", describe, run, pair_reference, BINARY};
static const sb_case_op squared = {"mean_squared_error", describe, run, pair_reference, SQUARED};

#define USUAL(op)                                                                                  \
    {op, {1, 1}}, {op, {9, 5}}, {op, {3, 77}, NO_D_LOSS}, {op, {0, 5}},                            \
        {op, {20, 3}, 0, SB_SPECIAL}, {                                                            \
        op, {1024, 77}, 0, SB_LARGE                                                                \
    }

static const sb_case cases[] = {
    USUAL(&entropy),
    USUAL(&binary),
    USUAL(&squared),
    {&entropy, {3, 20000}, 0, SB_LARGE},
    {&entropy, {9, 17}, WEIGHTED},
    {&entropy, {9, 17}, SMOOTHED},
    {&entropy, {19, 3}, IGNORE_ONE},
    {&entropy, {19, 4}, WEIGHTED | SMOOTHED | IGNORE_ONE},
    {&entropy, {19, 4}, WEIGHTED | SMOOTHED | IGNORE_ONE, SB_SPECIAL},
    {&entropy, {3, 8000}, SMOOTHED, SB_LARGE},
    {&entropy, {2, 70001}, WEIGHTED | SMOOTHED, SB_LARGE},
    {&entropy, {2, 262145}, WEIGHTED | SMOOTHED, SB_LARGE},
    {&entropy, {9, 77}, WEIGHTED, SB_LARGE, SB_BFLOAT16},
};
FAMILY(loss, cases);
