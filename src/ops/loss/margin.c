// The hinge losses over classes, with one label for each row or with several.
#include "ops/compose.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"

// Checks x[rows, classes], and returns it in that type.
static sb_tensor check_scores(sb_call *call, sb_tensor x, sb_dtype type) {
    sb_check_any_float(call, "x", x, SB_IN, 2, x.shape);
    sb_require_cause(call, SB_CAUSE_SHAPE, x.shape[1] > 0, "x has shape %s, and no class",
                     sb_shape_text(x).text);
    return sb_call_ok(call) ? sb_as_type(call, x, type) : x;
}

static sb_tensor gathered(sb_call *call, sb_tensor x, sb_tensor labels) {
    const sb_tensor y = sb_scratch(call, x.dtype, labels.rank, labels.shape);
    SB_STEP(call, sb_gather_along, y, x, labels, 1, 0);
    return y;
}

static sb_tensor divided_by_classes(sb_call *call, sb_tensor x, sb_tensor scores) {
    return sb_with_number(call, sb_divide, x, (double)scores.shape[1]);
}

// ---- One label ----

typedef struct hinges {
    sb_tensor excess;  // [rows, classes], with +0 at the label
    sb_tensor labels;  // [rows, 1]
    sb_tensor weights; // [rows, 1] for the labels' classes, or a single 1
} hinges;

static hinges hinges_of(sb_call *call, sb_dtype type, sb_tensor x, sb_tensor labels,
                        sb_tensor class_weights, double margin) {
    x = check_scores(call, x, type);
    sb_check_indices(call, "labels", labels, SB_IN);
    sb_check_shape(call, "labels", labels, 1, &x.shape[0]);
    sb_check_any_float(call, "class_weights", class_weights, SB_OPTIONAL, 1, &x.shape[1]);
    if (!sb_call_ok(call))
        return (hinges){0};
    hinges h = {.labels = sb_insert_axis(labels, 1), .weights = sb_number(call, type, 1)};
    if (sb_is_present(class_weights))
        h.weights = gathered(call, sb_broadcast(sb_as_type(call, class_weights, type), 2, x.shape),
                             h.labels);
    const sb_tensor label_scores = gathered(call, x, h.labels);
    h.excess = sb_binary(call, sb_add, x,
                         sb_binary(call, sb_subtract, sb_number(call, type, margin), label_scores));
    SB_STEP(call, sb_relu, h.excess, h.excess);
    SB_STEP(call, sb_scatter_along, h.excess, h.labels, sb_number(call, type, 0), 1, 0);
    return h;
}

sb_status sb_margin_loss(sb_context *context, sb_tensor losses, sb_tensor x, sb_tensor labels,
                         sb_tensor class_weights, double margin, bool is_squared) {
    sb_call call = sb_call_begin(context, "sb_margin_loss");
    sb_check_any_float(&call, "losses", losses, SB_OUT, 1, x.shape);
    const hinges h = hinges_of(&call, sb_working_type(losses), x, labels, class_weights, margin);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    if (is_squared)
        SB_STEP(&call, sb_multiply, h.excess, h.excess, h.excess);
    const sb_tensor sums = sb_reduced(&call, sb_sum, h.excess, 1);
    SB_STEP(&call, sb_multiply, sb_insert_axis(losses, 1), divided_by_classes(&call, sums, x),
            h.weights);
    return sb_call_end(&call);
}

sb_status sb_margin_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_losses,
                                  sb_tensor x, sb_tensor labels, sb_tensor class_weights,
                                  double margin, bool is_squared) {
    sb_call call = sb_call_begin(context, "sb_margin_loss_backward");
    const sb_dtype type = sb_working_type(dx);
    sb_check_any_float(&call, "dx", dx, SB_OUT, 2, x.shape);
    sb_check_any_float(&call, "d_losses", d_losses, SB_IN, 1, x.shape);
    const hinges h = hinges_of(&call, type, x, labels, class_weights, margin);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor slopes =
        is_squared ? sb_binary(&call, sb_add, h.excess, h.excess) : sb_signs(&call, h.excess);
    const sb_tensor of_label = sb_unary(&call, sb_negate, sb_reduced(&call, sb_sum, slopes, 1));
    SB_STEP(&call, sb_scatter_along, slopes, h.labels, of_label, 1, 0);
    const sb_tensor factors = sb_binary(
        &call, sb_multiply, sb_as_type(&call, sb_insert_axis(d_losses, 1), type), h.weights);
    SB_STEP(&call, sb_multiply, dx, slopes, divided_by_classes(&call, factors, x));
    return sb_call_end(&call);
}

// ---- Several labels ----

typedef struct label_sets {
    sb_tensor x, is_other; // [rows, classes]; is_other marks the classes that are not labels
    sb_tensor is_valid;   // [rows, max labels]: whether a label comes before the first negative one
    sb_tensor labels;     // [rows, max labels], with 0 for those that are not valid
    sb_tensor shortfalls; // [rows, max labels]: 1 minus the label's score
} label_sets;

static label_sets label_sets_of(sb_call *call, sb_dtype type, sb_tensor x, sb_tensor labels) {
    label_sets s = {.x = check_scores(call, x, type)};
    sb_check_indices(call, "labels", labels, SB_IN);
    sb_check_shape(call, "labels", labels, SB_SHAPE(x.shape[0], labels.shape[1]));
    if (!sb_call_ok(call))
        return s;
    const sb_tensor running_min = sb_scratch(call, labels.dtype, 2, labels.shape);
    SB_STEP(call, sb_cumulative_min, running_min, labels, 1);
    s.is_valid = sb_compared_with(call, sb_greater_equal, running_min, 0);
    s.labels = sb_chosen_or(call, s.is_valid, labels, 0);
    const sb_tensor mentions = sb_scratch(call, type, 2, x.shape);
    sb_run_fill(call, mentions, 0);
    SB_STEP(call, sb_scatter_along, mentions, s.labels, sb_as_type(call, s.is_valid, type), 1,
            SB_INDEX_ADD);
    s.is_other = sb_compared_with(call, sb_equal, mentions, 0);
    const sb_tensor label_scores = gathered(call, s.x, s.labels);
    s.shortfalls = sb_binary(call, sb_subtract, sb_number(call, type, 1), label_scores);
    return s;
}

// Returns [rows, classes]: the hinges of each row's label number k against the other classes.
static sb_tensor excess_over(sb_call *call, const label_sets *s, int64_t k) {
    const sb_tensor excess = sb_binary(call, sb_add, s->x, sb_slice(s->shortfalls, 1, k, 1));
    SB_STEP(call, sb_relu, excess, excess);
    return sb_chosen_or(
        call, sb_binary(call, sb_logical_and, s->is_other, sb_slice(s->is_valid, 1, k, 1)), excess,
        0);
}

sb_status sb_multilabel_margin_loss(sb_context *context, sb_tensor losses, sb_tensor x,
                                    sb_tensor labels) {
    sb_call call = sb_call_begin(context, "sb_multilabel_margin_loss");
    sb_check_any_float(&call, "losses", losses, SB_OUT, 1, x.shape);
    const label_sets s = label_sets_of(&call, sb_working_type(losses), x, labels);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor sums = sb_scratch(&call, s.x.dtype, 2, labels.shape);
    for (int64_t k = 0; k < labels.shape[1] && sb_call_ok(&call); k++) {
        const uint64_t mark = sb_scratch_mark(&call);
        SB_STEP(&call, sb_sum, sb_select(sums, 1, k), excess_over(&call, &s, k), 1);
        sb_scratch_release(&call, mark);
    }
    sb_store(&call, sb_insert_axis(losses, 1),
             divided_by_classes(&call, sb_reduced(&call, sb_sum, sums, 1), x));
    return sb_call_end(&call);
}

sb_status sb_multilabel_margin_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_losses,
                                             sb_tensor x, sb_tensor labels) {
    sb_call call = sb_call_begin(context, "sb_multilabel_margin_loss_backward");
    const sb_dtype type = sb_working_type(dx);
    sb_check_any_float(&call, "dx", dx, SB_OUT, 2, x.shape);
    sb_check_any_float(&call, "d_losses", d_losses, SB_IN, 1, x.shape);
    const label_sets s = label_sets_of(&call, type, x, labels);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    // The slopes are whole numbers: how many hinges raise each class, less those that lower it.
    const sb_tensor slopes = sb_scratch(&call, type, 2, x.shape);
    const sb_tensor lowered = sb_scratch(&call, type, 2, labels.shape);
    sb_run_fill(&call, slopes, 0);
    for (int64_t k = 0; k < labels.shape[1] && sb_call_ok(&call); k++) {
        const uint64_t mark = sb_scratch_mark(&call);
        const sb_tensor active = sb_as_type(
            &call, sb_compared_with(&call, sb_greater, excess_over(&call, &s, k), 0), type);
        SB_STEP(&call, sb_add, slopes, slopes, active);
        SB_STEP(&call, sb_sum, sb_select(lowered, 1, k), active, 1);
        sb_scratch_release(&call, mark);
    }
    SB_STEP(&call, sb_scatter_along, slopes, s.labels, sb_unary(&call, sb_negate, lowered), 1,
            SB_INDEX_ADD);
    SB_STEP(&call, sb_multiply, dx, slopes,
            divided_by_classes(&call, sb_as_type(&call, sb_insert_axis(d_losses, 1), type), x));
    return sb_call_end(&call);
}
