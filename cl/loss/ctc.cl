// Connectionist temporal classification, in float64 and in logarithms, over x[batch, frames,
// classes]. Each sample is a problem of lib/steps.h. For alpha and beta, a step is a frame and a
// task is a state. The later stages have one step. Counts and labels out of range are clamped, and
// the op reports them.
#include "../lib/steps.h"

#include "../args/ctc.h"
#include "../lib/float64/elementary.h"

typedef struct {
    global const f64 *x;
    global f64 *alpha, *beta, *loss;
    global const int *labels;
    long frames, states; // those that this sample has
    long classes, row;   // the strides of x, and of the states
    int blank;
} sample;

INLINE long class_of(sample s, long state) {
    const uint label = state & 1 ? (uint)s.labels[state >> 1] : (uint)s.blank;
    return label < (ulong)s.classes ? label : 0;
}

// Most states have a predecessor that no path reaches, so -infinity skips the exponential.
INLINE f64 probability_of(f64 logarithm) {
    return d_bits(logarithm) == d_bits(D_MINUS_INFINITY) ? D(0.0f) : d_exp(logarithm);
}

// The largest term is 1 exactly, so two exponentials are enough.
OUT_OF_LINE f64 log_of_sum(f64 a, f64 b, f64 c) {
    const f64 higher = d_extreme(a, b, false), maximum = d_extreme(higher, c, false);
    if (d_is_infinite(maximum))
        return maximum;
    const f64 rest = d_add(probability_of(d_sub(d_extreme(a, b, true), maximum)),
                           probability_of(d_sub(d_extreme(higher, c, true), maximum)));
    return d_add(maximum, d_log(d_add(rest, D(1.0f))));
}

// Computes one element of alpha, or from the end one of beta. A path stays, moves one state, or
// skips the blank between two labels that differ.
INLINE void advance(sample s, global f64 *table, long step, long position, bool from_end) {
    const long direction = 1 - 2 * (long)from_end;
    if (step >= s.frames || position >= s.states)
        return;
    const long frame = from_end ? s.frames - 1 - step : step;
    const long state = from_end ? s.states - 1 - position : position;
    global const f64 *previous = table + (frame - direction) * s.row + state;
    f64 total = position < 2 ? D(0.0f) : D_MINUS_INFINITY;
    if (step > 0) {
        const bool skips =
            position >= 2 && class_of(s, state) != class_of(s, state - 2 * direction);
        total = log_of_sum(previous[0], position >= 1 ? previous[-direction] : D_MINUS_INFINITY,
                           skips ? previous[-2 * direction] : D_MINUS_INFINITY);
    }
    table[frame * s.row + state] = d_add(total, s.x[frame * s.classes + class_of(s, state)]);
}

INLINE f64 loss_of(sample s) {
    if (s.frames == 0)
        return s.states == 1 ? D(0.0f) : D_INFINITY;
    global const f64 *end = s.alpha + (s.frames - 1) * s.row + s.states - 1;
    return d_negate(
        log_of_sum(end[0], s.states > 1 ? end[-1] : D_MINUS_INFINITY, D_MINUS_INFINITY));
}

// Adds the posterior probability of each state to its class, in the states' order.
INLINE void add_posteriors(sample s, global f64 *posteriors, long frame) {
    IN_ORDER
    for (long state = 0; frame < s.frames && state < s.states; state++) {
        const long at = frame * s.classes + class_of(s, state);
        const f64 both = d_add(s.alpha[frame * s.row + state], s.beta[frame * s.row + state]);
        posteriors[at] =
            d_add(posteriors[at], probability_of(d_sub(d_add(both, *s.loss), s.x[at])));
    }
}

KERNEL ctc_steps(ctc_args args, TENSOR(const f64, x), TENSOR(f64, alpha), TENSOR(f64, beta),
                 TENSOR(f64, loss), TENSOR(const f64, d_loss), TENSOR(f64, dx),
                 TENSOR(const int, labels), TENSOR(const int, frame_counts),
                 TENSOR(const int, label_counts)) {
    const patch mine = my_patch(args.plan);
    const long row = 2 * args.max_labels + 1;
    FOR_EACH_TASK (i, step, task, mine) {
        const sample s = {DATA(x) + i * args.frames * args.classes,
                          DATA(alpha) + i * args.frames * row,
                          DATA(beta) + i * args.frames * row,
                          DATA(loss) + i,
                          DATA(labels) + i * args.max_labels,
                          smaller((long)(uint)DATA(frame_counts)[i], args.frames),
                          2 * smaller((long)(uint)DATA(label_counts)[i], args.max_labels) + 1,
                          args.classes,
                          row,
                          args.blank};
        global f64 *dx = DATA(dx) + i * args.frames * args.classes;
        if (args.stage <= CTC_BACKWARD)
            advance(s, args.stage == CTC_FORWARD ? s.alpha : s.beta, step, task,
                    args.stage == CTC_BACKWARD);
        else if (args.stage == CTC_LOSS)
            *s.loss = loss_of(s);
        else if (args.stage == CTC_POSTERIORS)
            add_posteriors(s, dx, task);
        else if (task < s.frames * s.classes)
            dx[task] = d_mul(d_sub(d_exp(s.x[task]), dx[task]), DATA(d_loss)[i]);
    }
}
