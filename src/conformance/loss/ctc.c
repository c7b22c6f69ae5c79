// The reference of the CTC loss. A case's sizes are the frames, the batch, the classes without the
// blank, and the maximum number of labels. Its option is the type.
#include "conformance/doubles.h"

enum { LOSS, DX, X, D_LOSS, LABELS, FRAME_COUNTS, LABEL_COUNTS };
enum { BLANK = 1 };

static int32_t frame_count(const sb_problem *p, int64_t i) {
    return (int32_t)(p->spec->size[0] - i * 3 % (p->spec->size[0] + 1));
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size, shape[] = {size[0], size[1], size[2] + 1};
    const sb_dtype dtype = (sb_dtype)p->spec->option;
    sb_declare(p, "loss", SB_OUTPUT, dtype, 1, size + 1);
    sb_declare(p, "dx", SB_OUTPUT, dtype, 3, shape);
    sb_declare_typed(p, "x", dtype, SB_VALUES_SMALL, 3, shape);
    sb_declare_typed(p, "d_loss", dtype, SB_VALUES_SMALL, 1, size + 1);
    sb_declare_indices(p, "labels", shape[2], SB_SHAPE(size[1], size[3]));
    sb_declare_indices(p, "frame_counts", size[0] + 1, 1, size + 1)->prescribed = frame_count;
    sb_declare_indices(p, "label_counts", size[3] + 1, 1, size + 1);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_ctc_loss(context, t[LOSS], t[X], t[LABELS], t[FRAME_COUNTS], t[LABEL_COUNTS], BLANK));
    return sb_ctc_loss_backward(context, t[DX], t[D_LOSS], t[X], t[LABELS], t[FRAME_COUNTS],
                                t[LABEL_COUNTS], BLANK);
}

typedef struct sample {
    const sb_problem *p;
    int64_t number, frames, states;
} sample;

static int64_t class_of(sample s, int64_t state) {
    return state % 2 ? ints(s.p, LABELS)[s.number * s.p->spec->size[3] + state / 2] : BLANK;
}

static int64_t index_of(sample s, int64_t frame, int64_t label) {
    return (frame * s.p->spec->size[1] + s.number) * (s.p->spec->size[2] + 1) + label;
}

static double log_of_sum(double a, double b, double c) {
    const double higher = extreme_of(a, b, false), maximum = extreme_of(higher, c, false);
    const double rest = unary_of(F64_EXP, extreme_of(a, b, true) - maximum) +
                        unary_of(F64_EXP, extreme_of(higher, c, true) - maximum);
    return isinf(maximum) ? maximum : maximum + unary_of(F64_LOG, rest + 1);
}

// Returns alpha for a step of 1, or beta for a step of -1, as [frames, states].
static double *paths_of(sample s, int64_t step) {
    double *table = working(s.frames * s.states, sizeof *table);
    for (int64_t t = step > 0 ? 0 : s.frames - 1, done = 0; done < s.frames; t += step, done++) {
        for (int64_t state = 0; state < s.states; state++) {
            const int64_t position = step > 0 ? state : s.states - 1 - state;
            double earlier[3] = {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
            for (int64_t move = 0; move < 3 && move <= position && done > 0; move++)
                if (move < 2 || class_of(s, state) != class_of(s, state - 2 * step))
                    earlier[move] = table[(t - step) * s.states + state - move * step];
            table[t * s.states + state] =
                (done == 0 && position < 2 ? 0 : log_of_sum(earlier[0], earlier[1], earlier[2])) +
                value_at(s.p, X, index_of(s, t, class_of(s, state)));
        }
    }
    return table;
}

static void solve_sample(sample s) {
    double *alpha = paths_of(s, 1), *beta = paths_of(s, -1), *end = alpha + s.frames * s.states;
    const double loss = s.frames > 0
                            ? -log_of_sum(end[-1], s.states > 1 ? end[-2] : -HUGE_VAL, -HUGE_VAL)
                        : s.states > 1 ? HUGE_VAL
                                       : 0;
    set_value(s.p, LOSS, s.number, loss);
    for (int64_t t = 0; t < s.frames; t++) {
        for (int64_t label = 0; label <= s.p->spec->size[2]; label++) {
            const double x = value_at(s.p, X, index_of(s, t, label));
            double posterior = 0;
            for (int64_t state = 0, at = t * s.states; state < s.states; state++, at++)
                posterior += class_of(s, state) == label
                                 ? unary_of(F64_EXP, alpha[at] + beta[at] + loss - x)
                                 : 0;
            set_value(s.p, DX, index_of(s, t, label),
                      (unary_of(F64_EXP, x) - posterior) * value_at(s.p, D_LOSS, s.number));
        }
    }
    free(alpha);
    free(beta);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->spec->size[1]; i++)
        solve_sample(
            (sample){p, i, ints(p, FRAME_COUNTS)[i], 2 * (int64_t)ints(p, LABEL_COUNTS)[i] + 1});
}

static const sb_case_op ctc = {"ctc_loss", describe, run, reference};
static const sb_case cases[] = {
    {&ctc, {5, 2, 2, 2}, SB_FLOAT32},
    {&ctc, {3, 8, 2, 3}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {&ctc, {2, 2, 1, 0}, SB_FLOAT64, SB_LARGE},
    {&ctc, {25, 3, 4, 11}, SB_FLOAT64, SB_LARGE},
    {&ctc, {3, 4, 44, 130}, SB_FLOAT64, SB_LARGE},
};
FAMILY(ctc, cases);
