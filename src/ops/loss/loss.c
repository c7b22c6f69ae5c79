// Cross-entropy over classes, and the losses that are a mean over elements, with cl/loss/loss.cl.
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indices.h"
#include "ops/norm/normalization.h"
#include "ops/norm/softmax.h"
#include "ops/random/random.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/reduce/rows.h"

#include <samebits/scalar.h>

// Checks the loss of a forward pass, or the optional d_loss of a backward pass.
static void check_loss(sb_call *call, const char *name, sb_tensor loss, int flags) {
    sb_check(call, name, loss, SB_FLOAT32, flags);
    sb_require_cause(call, SB_CAUSE_SHAPE, !sb_is_present(loss) || sb_element_count(loss) == 1,
                     "%s has shape %s, and must have one element", name, sb_shape_text(loss).text);
}

// Returns d_loss, or 1 where it is absent, as scratch of rank 0.
static sb_tensor loss_gradient(sb_call *call, sb_tensor d_loss) {
    sb_tensor scale = sb_scratch(call, SB_FLOAT32, 0, NULL);
    if (sb_is_present(d_loss))
        sb_run_copy(call, scale, sb_reshape(d_loss, 0, NULL));
    else
        sb_run_fill(call, scale, sb_float_bits(1));
    return scale;
}

typedef struct class_targets {
    target_rule rule;
    sb_tensor labels, weights;    // dense [rows], and optional [classes]
    sb_tensor row_weights, total; // [rows], and their sum
} class_targets;

// Sets the members of cross_entropy_args that come from the targets.
#define TARGETS(t)                                                                                 \
    .labels = {&(t).labels}, .weights = {&(t).weights}, .row_weights = {&(t).row_weights},         \
    .rule = (t).rule

static class_targets prepare_targets(sb_call *call, sb_tensor logits, sb_tensor labels,
                                     const sb_cross_entropy_options *options) {
    const sb_cross_entropy_options o = options ? *options : (sb_cross_entropy_options){0};
    sb_check(call, "logits", logits, SB_FLOAT32, SB_IN);
    sb_check_indices(call, "labels", labels, SB_IN);
    sb_check(call, "class_weights", o.class_weights, SB_FLOAT32, SB_OPTIONAL);
    sb_check_rank(call, "logits", logits, 2, 2);
    sb_check_shape(call, "labels", labels, 1, logits.shape);
    sb_check_shape(call, "class_weights", o.class_weights, 1, logits.shape + 1);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     logits.shape[1] > 0 && logits.shape[1] <= INT32_MAX &&
                         logits.shape[0] <= INT32_MAX,
                     "logits has shape %s, and must have a class, and sizes below 2^31",
                     sb_shape_text(logits).text);
    sb_check_probability(call, "the smoothing", o.smoothing);

    class_targets t = {.rule = {.classes = (int32_t)logits.shape[1],
                                .has_ignored_label = o.has_ignored_label,
                                .ignored_label = o.ignored_label,
                                .label_rate = sb_scalar_subtract(1, o.smoothing),
                                .smoothing_rate = sb_scalar_divide(
                                    o.smoothing, sb_scalar_from_int(logits.shape[1]))},
                       .weights = sb_float32_input(call, o.class_weights),
                       .row_weights = sb_scratch(call, SB_FLOAT32, 1, logits.shape),
                       .total = sb_scratch(call, SB_FLOAT32, 0, NULL)};
    t.labels = sb_indices_input(call, labels, t.rule.classes,
                                o.has_ignored_label ? o.ignored_label : SB_IGNORE_NOTHING);
    sb_launch_grid(call, SB_TASK(cross_entropy_weights, .y = {&t.row_weights}, TARGETS(t)),
                   (sb_grid){.rows = logits.shape[0], .columns = 1});
    sb_run_sum(call, t.total, t.row_weights, SB_NONE, (sb_reduction){1, logits.shape[0], 1});
    return t;
}

// Rows that sb_launch_rows does not take go through element-wise steps over [rows, classes, 1].
// This fills in the last four operands of such a step.
static void add_target_operands(sb_call *call, sb_tensor *operands, const class_targets *t) {
    int64_t rows = t->labels.shape[0], classes = t->rule.classes;
    operands[0] = sb_reshape(t->labels, SB_SHAPE(rows, 1, 1));
    operands[1] = sb_reshape(t->row_weights, SB_SHAPE(rows, 1, 1));
    operands[2] = sb_insert_axis(sb_iota(call, classes), 1);
    operands[3] = sb_insert_axis(sb_or_one(call, t->weights), -1);
}

static void losses_in_steps(sb_call *call, sb_tensor losses, sb_tensor logits,
                            const class_targets *t) {
    logits = sb_insert_axis(logits, 2);
    sb_tensor terms = sb_scratch(call, SB_FLOAT32, 3, logits.shape);
    sb_row_statistics s = sb_run_exponentials(call, terms, logits, SB_EMPTY_ROWS_NAN);
    sb_map(call, SB_MAP(map_log), SB_TENSORS(s.totals, s.totals));
    sb_map_operands operands = {{terms, logits, s.maxima, s.totals}};
    add_target_operands(call, operands.tensors + 4, t);
    sb_map(call, SB_MAP_WITH(map_cross_entropy_term, .rule = t->rule), &operands);
    sb_run_sum(call, losses, terms, SB_NONE, (sb_reduction){logits.shape[0], logits.shape[1], 1});
}

static void gradient_in_steps(sb_call *call, sb_tensor d_logits, sb_tensor logits,
                              const class_targets *t, sb_tensor all_weights, sb_tensor scale) {
    d_logits = sb_insert_axis(d_logits, 2);
    sb_tensor result = sb_float32_output(call, d_logits);
    sb_run_softmax_in_steps(call, result, sb_insert_axis(logits, 2), SB_EMPTY_ROWS_NAN);
    sb_map_operands operands = {{result, all_weights, scale}};
    add_target_operands(call, operands.tensors + 3, t);
    sb_map(call, SB_MAP_WITH(map_cross_entropy_gradient, .rule = t->rule), &operands);
    sb_commit_output(call, d_logits, result);
}

sb_status sb_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor logits, sb_tensor labels,
                           const sb_cross_entropy_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_cross_entropy");
    check_loss(&call, "loss", loss, SB_OUT);
    class_targets t = prepare_targets(&call, logits, labels, options);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    int64_t rows = logits.shape[0];
    logits = sb_dense_input(&call, logits);
    sb_tensor losses = sb_scratch(&call, SB_FLOAT32, 1, logits.shape),
              total = sb_float32_output(&call, loss);
    if (!sb_launch_rows(&call,
                        SB_TASK(cross_entropy_rows, .y = {&losses}, .x = {&logits}, TARGETS(t)),
                        (sb_rows){.shape = {rows, t.rule.classes, 1}}))
        losses_in_steps(&call, losses, logits, &t);
    sb_run_sum(&call, total, losses, SB_NONE, (sb_reduction){1, rows, 1});
    sb_map(&call, SB_MAP(map_divide), SB_TENSORS(loss, total, t.total));
    return sb_call_end(&call);
}

sb_status sb_cross_entropy_backward(sb_context *context, sb_tensor d_logits, sb_tensor d_loss,
                                    sb_tensor logits, sb_tensor labels,
                                    const sb_cross_entropy_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_cross_entropy_backward");
    sb_check(&call, "d_logits", d_logits, SB_FLOAT32, SB_OUT);
    check_loss(&call, "d_loss", d_loss, SB_OPTIONAL);
    if (logits.rank == 2)
        sb_check_shape(&call, "d_logits", d_logits, 2, logits.shape);
    class_targets t = prepare_targets(&call, logits, labels, options);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor scale = loss_gradient(&call, d_loss),
              all_weights = sb_scratch(&call, SB_FLOAT32, 0, NULL),
              result = sb_dense_output(&call, d_logits);
    sb_map(&call, SB_MAP(map_divide), SB_TENSORS(scale, scale, t.total));
    if (sb_is_present(t.weights))
        sb_run_sum(&call, all_weights, t.weights, SB_NONE, (sb_reduction){1, t.rule.classes, 1});
    else
        sb_run_fill(&call, all_weights, sb_float_bits(sb_scalar_from_int(t.rule.classes)));
    logits = sb_dense_input(&call, logits);
    if (!sb_launch_rows(&call,
                        SB_TASK(cross_entropy_rows_backward, .y = {&result}, .x = {&logits},
                                .all_weights = {&all_weights}, .scale = {&scale}, TARGETS(t)),
                        (sb_rows){.shape = {logits.shape[0], t.rule.classes, 1}}))
        gradient_in_steps(&call, result, logits, &t, all_weights, scale);
    sb_commit_output(&call, d_logits, result);
    return sb_call_end(&call);
}

static void check_pair(sb_call *call, sb_tensor x, sb_tensor targets) {
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check(call, "targets", targets, SB_FLOAT32, SB_IN);
    sb_check_shape(call, "targets", targets, x.rank, x.shape);
}

static sb_status mean_of_terms(sb_context *context, const char *op, sb_task term, sb_tensor loss,
                               sb_tensor x, sb_tensor targets) {
    sb_call call = sb_call_begin_with_halves(context, op);
    check_loss(&call, "loss", loss, SB_OUT);
    check_pair(&call, x, targets);
    sb_tensor terms = sb_scratch(&call, SB_FLOAT32, x.rank, x.shape);
    sb_map(&call, term, SB_TENSORS(terms, x, targets));
    sb_run_mean(&call, loss, terms, (sb_reduction){1, sb_element_count(x), 1});
    return sb_call_end(&call);
}

static sb_status gradient_of_mean(sb_context *context, const char *op, sb_task gradient,
                                  sb_tensor dx, sb_tensor d_loss, sb_tensor x, sb_tensor targets) {
    sb_call call = sb_call_begin_with_halves(context, op);
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT);
    check_loss(&call, "d_loss", d_loss, SB_OPTIONAL);
    check_pair(&call, x, targets);
    sb_check_shape(&call, "dx", dx, x.rank, x.shape);
    sb_tensor scale = loss_gradient(&call, d_loss);
    sb_run_divide_by(&call, scale, scale, sb_element_count(x));
    sb_map(&call, gradient, SB_TENSORS(dx, x, targets, scale));
    return sb_call_end(&call);
}

sb_status sb_binary_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor x,
                                  sb_tensor targets) {
    return mean_of_terms(context, "sb_binary_cross_entropy", SB_MAP(map_binary_cross_entropy), loss,
                         x, targets);
}

sb_status sb_binary_cross_entropy_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                           sb_tensor x, sb_tensor targets) {
    return gradient_of_mean(context, "sb_binary_cross_entropy_backward",
                            SB_MAP(map_binary_cross_entropy_backward), dx, d_loss, x, targets);
}

sb_status sb_mean_squared_error(sb_context *context, sb_tensor loss, sb_tensor x,
                                sb_tensor targets) {
    return mean_of_terms(context, "sb_mean_squared_error", SB_MAP(map_squared_error), loss, x,
                         targets);
}

sb_status sb_mean_squared_error_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                         sb_tensor x, sb_tensor targets) {
    return gradient_of_mean(context, "sb_mean_squared_error_backward",
                            SB_MAP(map_squared_error_backward), dx, d_loss, x, targets);
}
