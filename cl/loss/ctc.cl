// Connectionist temporal classification, in float64 and in logarithms. A sample is a problem of
// lib/steps.h. Counts and labels out of range are clamped; the op has reported them.
#include "../lib/steps.h"

#include "../args/ctc.h"
#include "../lib/float64/elementary.h"

typedef struct {
    global const f64 *x;
    global f64 *before, *after, *loss;
    global const int *labels;
    long frames, states; // that count
    long classes, row;   // the strides of x, and of the states
    int blank;
} sample;

INLINE long class_of(sample s, long state) {
    const uint label = state & 1 ? (uint)s.labels[state >> 1] : (uint)s.blank;
    return label < (ulong)s.classes ? label : 0;
}

// Most states have a source that no path reaches.
INLINE f64 chance_of(f64 logarithm) {
    return d_bits(logarithm) == d_bits(D_MINUS_INFINITY) ? D(0.0f) : d_exp(logarithm);
}

// The largest term is 1 exactly, so two exponentials do.
OUT_OF_LINE f64 log_of_sum(f64 a, f64 b, f64 c) {
    const f64 higher = d_extreme(a, b, false), top = d_extreme(higher, c, false);
    if (d_is_infinite(top))
        return top;
    const f64 rest = d_add(chance_of(d_sub(d_extreme(a, b, true), top)),
                           chance_of(d_sub(d_extreme(higher, c, true), top)));
    return d_add(top, d_log(d_add(rest, D(1.0f))));
}

// Alpha, or from the end beta. A path stays, moves one state, or skips the
// blank between two labels that differ.
INLINE void advance(sample s, global f64 *table, long step, long place, bool from_end) {
    const long direction = 1 - 2 * (long)from_end;
    if (step >= s.frames || place >= s.states)
        return;
    const long frame = from_end ? s.frames - 1 - step : step;
    const long state = from_end ? s.states - 1 - place : place;
    global const f64 *last = table + (frame - direction) * s.row + state;
    f64 total = place < 2 ? D(0.0f) : D_MINUS_INFINITY;
    if (step > 0) {
        const bool skips = place >= 2 && class_of(s, state) != class_of(s, state - 2 * direction);
        total = log_of_sum(last[0], place >= 1 ? last[-direction] : D_MINUS_INFINITY,
                           skips ? last[-2 * direction] : D_MINUS_INFINITY);
    }
    table[frame * s.row + state] = d_add(total, s.x[frame * s.classes + class_of(s, state)]);
}

INLINE f64 loss_of(sample s) {
    if (s.frames == 0)
        return s.states == 1 ? D(0.0f) : D_INFINITY;
    global const f64 *end = s.before + (s.frames - 1) * s.row + s.states - 1;
    return d_negate(
        log_of_sum(end[0], s.states > 1 ? end[-1] : D_MINUS_INFINITY, D_MINUS_INFINITY));
}

// Adds the share of the paths through each state to its class, in the states' order.
INLINE void add_shares(sample s, global f64 *shares, long frame) {
    IN_ORDER
    for (long state = 0; frame < s.frames && state < s.states; state++) {
        const long at = frame * s.classes + class_of(s, state);
        const f64 both = d_add(s.before[frame * s.row + state], s.after[frame * s.row + state]);
        shares[at] = d_add(shares[at], chance_of(d_sub(d_add(both, *s.loss), s.x[at])));
    }
}

KERNEL ctc_steps(ctc_args args, TENSOR(const f64, x), TENSOR(f64, before), TENSOR(f64, after),
                 TENSOR(f64, loss), TENSOR(const f64, d_loss), TENSOR(f64, dx),
                 TENSOR(const int, labels), TENSOR(const int, frame_counts),
                 TENSOR(const int, label_counts)) {
    const patch mine = my_patch(args.plan);
    const long row = 2 * args.longest + 1;
    FOR_EACH_TASK (i, step, task, mine) {
        const sample s = {DATA(x) + i * args.frames * args.classes,
                          DATA(before) + i * args.frames * row,
                          DATA(after) + i * args.frames * row,
                          DATA(loss) + i,
                          DATA(labels) + i * args.longest,
                          smaller((long)(uint)DATA(frame_counts)[i], args.frames),
                          2 * smaller((long)(uint)DATA(label_counts)[i], args.longest) + 1,
                          args.classes,
                          row,
                          args.blank};
        global f64 *dx = DATA(dx) + i * args.frames * args.classes;
        if (args.stage <= CTC_BACKWARD)
            advance(s, args.stage == CTC_FORWARD ? s.before : s.after, step, task,
                    args.stage == CTC_BACKWARD);
        else if (args.stage == CTC_LOSS)
            *s.loss = loss_of(s);
        else if (args.stage == CTC_SHARES)
            add_shares(s, dx, task);
        else if (task < s.frames * s.classes)
            dx[task] = d_mul(d_sub(d_exp(s.x[task]), dx[task]), DATA(d_loss)[i]);
    }
}
