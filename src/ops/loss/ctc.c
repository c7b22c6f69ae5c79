// The loss of connectionist temporal classification, with cl/loss/ctc.cl.
#include "ops/compose.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/steps.h"

enum { STATE_ITERATIONS = 52, EXP_ITERATIONS = 20 };

// The operands of a call, and then the tensors that ctc_args describes.
typedef struct ctc {
    sb_tensor x, labels, frame_counts, label_counts;
    int32_t blank;
    sb_tensor alpha, beta, loss, d_loss, dx;
} ctc;

static void run_stage(sb_call *call, const ctc *c, uint32_t stage) {
    const int64_t frames = c->x.shape[1], classes = c->x.shape[2], max_labels = c->labels.shape[1];
    const int64_t batch = c->x.shape[0], states = 2 * max_labels + 1;
    const int64_t run = CTC_RUN(sb_float64_lanes(call)), ways = sb_is_present(c->beta) ? 2 : 1;
    const sb_steps work[] = {
        [CTC_PATHS] = {ways * batch, frames, sb_blocks_of(states, run),
                       sb_smaller(run, states) * STATE_ITERATIONS},
        [CTC_LOSS] = {batch, 1, 1, STATE_ITERATIONS},
        [CTC_POSTERIORS] = {batch, 1, frames, states * EXP_ITERATIONS},
        [CTC_GRADIENT] = {batch, 1, sb_blocks_of(frames * classes, run), run * EXP_ITERATIONS}};
    ctc_args args = {.x = {&c->x},
                     .alpha = {&c->alpha},
                     .beta = {&c->beta},
                     .loss = {&c->loss},
                     .d_loss = {&c->d_loss},
                     .dx = {&c->dx},
                     .labels = {&c->labels},
                     .frame_counts = {&c->frame_counts},
                     .label_counts = {&c->label_counts},
                     .frames = frames,
                     .classes = classes,
                     .max_labels = max_labels,
                     .blank = c->blank,
                     .stage = stage};
    sb_launch_steps(call, (sb_task){{SB_KERNEL(ctc_steps)}, .args = &args}, &args.range,
                    work[stage]);
}

static ctc check_inputs(sb_call *call, sb_tensor x, sb_tensor labels, sb_tensor frame_counts,
                        sb_tensor label_counts, int32_t blank) {
    sb_check_kind(call, "x", x, TYPE_KIND_FLOAT, SB_IN);
    sb_check_rank(call, "x", x, 3, 3);
    sb_check_indices(call, "labels", labels, SB_IN);
    sb_check_shape(call, "labels", labels, SB_SHAPE(x.shape[1], labels.shape[1]));
    sb_check_indices(call, "frame_counts", frame_counts, SB_IN);
    sb_check_shape(call, "frame_counts", frame_counts, 1, x.shape + 1);
    sb_check_indices(call, "label_counts", label_counts, SB_IN);
    sb_check_shape(call, "label_counts", label_counts, 1, x.shape + 1);
    sb_require(call, blank >= 0 && blank < x.shape[2], "the blank is %d, and x has shape %s", blank,
               sb_shape_text(x).text);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     sb_larger(x.shape[0], sb_larger(x.shape[2], labels.shape[1])) < INT32_MAX,
                     "x %s and labels %s must have sizes below 2^31", sb_shape_text(x).text,
                     sb_shape_text(labels).text);
    return (ctc){.x = x,
                 .labels = labels,
                 .frame_counts = frame_counts,
                 .label_counts = label_counts,
                 .blank = blank};
}

// Replaces the inputs with what the kernel takes, and computes alpha and the loss. Beta
// does not depend on those, so it shares their launch.
static void run_paths(sb_call *call, ctc *c, bool with_beta) {
    if (!sb_call_ok(call))
        return;
    const int64_t frames = c->x.shape[0], batch = c->x.shape[1], max_labels = c->labels.shape[1];
    c->labels = sb_indices_input(call, c->labels, c->x.shape[2], SB_IGNORE_NOTHING);
    c->frame_counts = sb_indices_input(call, c->frame_counts, frames + 1, SB_IGNORE_NOTHING);
    c->label_counts = sb_indices_input(call, c->label_counts, max_labels + 1, SB_IGNORE_NOTHING);
    c->x = sb_float64_copy(call, sb_transpose(c->x, 0, 1));
    c->alpha = sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, frames, 2 * max_labels + 1));
    c->beta = with_beta ? sb_scratch(call, SB_FLOAT64, 3, c->alpha.shape) : SB_NONE;
    c->loss = sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch));
    run_stage(call, c, CTC_PATHS);
    run_stage(call, c, CTC_LOSS);
}

sb_status sb_ctc_loss(sb_context *context, sb_tensor loss, sb_tensor x, sb_tensor labels,
                      sb_tensor frame_counts, sb_tensor label_counts, int32_t blank) {
    sb_call call = sb_call_begin(context, "sb_ctc_loss");
    ctc c = check_inputs(&call, x, labels, frame_counts, label_counts, blank);
    sb_check_any_float(&call, "loss", loss, SB_OUT, 1, x.shape + 1);
    run_paths(&call, &c, false);
    sb_run_float_cast(&call, loss, c.loss);
    return sb_call_end(&call);
}

sb_status sb_ctc_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss, sb_tensor x,
                               sb_tensor labels, sb_tensor frame_counts, sb_tensor label_counts,
                               int32_t blank) {
    sb_call call = sb_call_begin(context, "sb_ctc_loss_backward");
    ctc c = check_inputs(&call, x, labels, frame_counts, label_counts, blank);
    sb_check_any_float(&call, "d_loss", d_loss, SB_IN, 1, x.shape + 1);
    sb_check_any_float(&call, "dx", dx, SB_OUT, 3, x.shape);
    run_paths(&call, &c, true);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    c.d_loss = sb_float64_copy(&call, d_loss);
    c.dx = sb_scratch(&call, SB_FLOAT64, 3, c.x.shape);
    sb_run_fill(&call, c.dx, 0);
    run_stage(&call, &c, CTC_POSTERIORS);
    run_stage(&call, &c, CTC_GRADIENT);
    sb_run_float_cast(&call, dx, sb_transpose(c.dx, 0, 1));
    return sb_call_end(&call);
}
