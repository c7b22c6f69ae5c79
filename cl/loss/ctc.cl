// Connectionist temporal classification, in float64 and in logarithms, over x[batch, frames,
// classes]. Each sample's alpha, and its beta, is a problem of lib/steps.h, in which a step is a
// frame and a task is a run of states. The later stages have one step. Counts and labels out of
// range are clamped, and the op reports them.
#define FIXED_OPERATION                                                                            \
    F64_EXP // inlines the functions, so that the loops over a run are vectorised
#include "../lib/steps.h"

#include "../args/ctc.h"
#include "../lib/float64/elementary.h"

#define RUN CTC_RUN(D_LANES)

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

// Most states have a predecessor that no path reaches, so scalar code skips that exponential.
INLINE f64 probability_of(f64 logarithm) {
    const bool is_skipped = RUN == 1 && d_bits(logarithm) == d_bits(D_MINUS_INFINITY);
    return is_skipped ? D(0.0f) : d_exp(logarithm);
}

// The largest term is 1 exactly, so two exponentials are enough.
D_FUNCTION f64 log_of_sum(f64 a, f64 b, f64 c) {
    const f64 higher = d_extreme(a, b, false), maximum = d_extreme(higher, c, false);
    if (RUN == 1 && d_is_infinite(maximum))
        return maximum;
    const f64 rest = d_add(probability_of(d_sub(d_extreme(a, b, true), maximum)),
                           probability_of(d_sub(d_extreme(higher, c, true), maximum)));
    const f64 total = d_add(maximum, d_log(d_add(rest, D(1.0f))));
    return d_is_infinite(maximum) ? maximum : total;
}

INLINE long run_length(long first, long end) {
    return RUN == 1 ? 1 : smaller(end - first, (long)RUN);
}

// A loop that ends with whole vectors needs no scalar code for its rest.
INLINE long in_whole_vectors(long count) {
    return (count + D_LANES - 1) & -D_LANES;
}

// Computes a run of alpha, or from the end one of beta. A path stays, moves one state, or skips the
// blank between two labels that differ.
INLINE void advance(sample s, global f64 *table, long step, long first, bool from_end) {
    const long direction = 1 - 2 * (long)from_end, count = run_length(first, s.states);
    if (step >= s.frames || first >= s.states)
        return;
    const long frame = from_end ? s.frames - 1 - step : step;
    const long first_state = from_end ? s.states - 1 - first : first;
    f64 totals[RUN], moving[RUN], skipping[RUN];
    for (long i = 0; i < in_whole_vectors(count); i++) {
        const long position = first + i, state = first_state + i * direction;
        global const f64 *previous = table + (frame - direction) * s.row + state;
        totals[i] = position < 2 ? D(0.0f) : D_MINUS_INFINITY;
        moving[i] = skipping[i] = D_MINUS_INFINITY;
        if (step == 0 || i >= count)
            continue;
        totals[i] = previous[0];
        if (position >= 1)
            moving[i] = previous[-direction];
        if (position >= 2 && class_of(s, state) != class_of(s, state - 2 * direction))
            skipping[i] = previous[-2 * direction];
    }
    for (long i = 0; i < (step > 0 ? in_whole_vectors(count) : 0); i++)
        totals[i] = log_of_sum(totals[i], moving[i], skipping[i]);
    for (long i = 0; i < count; i++) {
        const long state = first_state + i * direction;
        table[frame * s.row + state] =
            d_add(totals[i], s.x[frame * s.classes + class_of(s, state)]);
    }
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
    global const f64 *x = s.x + frame * s.classes;
    posteriors += frame * s.classes;
    for (long first = 0; frame < s.frames && first < s.states; first += RUN) {
        const long count = run_length(first, s.states), at = frame * s.row + first;
        f64 shares[RUN];
        for (long i = 0; i < count; i++) {
            const f64 both = d_add(s.alpha[at + i], s.beta[at + i]);
            shares[i] = d_sub(d_add(both, *s.loss), x[class_of(s, first + i)]);
        }
        for (long i = 0; i < count; i++)
            shares[i] = probability_of(shares[i]);
        IN_ORDER
        for (long i = 0; i < count; i++) {
            global f64 *total = posteriors + class_of(s, first + i);
            *total = d_add(*total, shares[i]);
        }
    }
}

// Turns a run of the posteriors into the gradient.
INLINE void find_gradient(sample s, global f64 *dx, f64 d_loss, long first) {
    const long count = first < s.frames * s.classes ? run_length(first, s.frames * s.classes) : 0;
    for (long i = first; i < first + count; i++)
        dx[i] = d_mul(d_sub(d_exp(s.x[i]), dx[i]), d_loss);
}

KERNEL ctc_steps(ctc_args args, TENSOR(const f64, x), TENSOR(f64, alpha), TENSOR(f64, beta),
                 TENSOR(f64, loss), TENSOR(const f64, d_loss), TENSOR(f64, dx),
                 TENSOR(const int, labels), TENSOR(const int, frame_counts),
                 TENSOR(const int, label_counts)) {
    const patch mine = my_patch(args.plan);
    const long row = 2 * args.max_labels + 1;
    const int has_both_ways = args.stage == CTC_PATHS && PRESENT(beta);
    FOR_EACH_TASK (problem, step, task, mine) {
        const long i = problem >> has_both_ways;
        const bool from_end = (problem & has_both_ways) != 0;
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
        if (args.stage == CTC_PATHS)
            advance(s, from_end ? s.beta : s.alpha, step, task * RUN, from_end);
        else if (args.stage == CTC_LOSS)
            *s.loss = loss_of(s);
        else if (args.stage == CTC_POSTERIORS)
            add_posteriors(s, dx, task);
        else
            find_gradient(s, dx, DATA(d_loss)[i], task * RUN);
    }
}
