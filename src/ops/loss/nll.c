// The negative log-likelihood, with cl/loss/nll.cl. Inside, x is [outer, classes, inner].
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "ops/index/indices.h"
#include "ops/norm/normalization.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce.h"

// Checks either pass. The loss and the total have the flags SB_OUT forward, and SB_IN backward.
static sb_reduction check_operands(sb_call *call, sb_tensor loss, sb_tensor total_weight, int flags,
                                   sb_tensor x, sb_tensor labels, sb_tensor class_weights,
                                   sb_loss_reduction reduction) {
    sb_require(call, reduction >= SB_EACH_TERM && reduction <= SB_SUM_OF_TERMS,
               "the reduction is %d, which is no sb_loss_reduction", (int)reduction);
    sb_check_rank(call, flags ? "x" : "dx", x, 2, SB_MAX_RANK);
    if (!sb_call_ok(call))
        return (sb_reduction){0};
    const sb_tensor terms = sb_reduction_shape(x, 1);
    const sb_reduction shape = {.outer = x.shape[0], .n = x.shape[1], .inner = sb_plane_size(x)};
    sb_check_indices(call, "labels", labels, SB_IN);
    sb_check_shape(call, "labels", labels, x.rank - 1, terms.shape);
    const char *loss_name = flags ? "loss" : "d_loss";
    sb_check(call, "class_weights", class_weights, x.dtype, SB_OPTIONAL);
    sb_check_shape(call, "class_weights", class_weights, 1, &shape.n);
    sb_check(call, loss_name, loss, x.dtype, flags);
    sb_check_shape(call, loss_name, loss, reduction == SB_EACH_TERM ? x.rank - 1 : 0, terms.shape);
    sb_check(call, "total_weight", total_weight, x.dtype, flags);
    sb_check_shape(call, "total_weight", total_weight, 0, NULL);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     shape.n * shape.inner <= INT32_MAX &&
                         (shape.n > 0 || shape.outer * shape.inner == 0),
                     "x has shape %s, and must have a class, and fewer than 2^31 elements in a row",
                     sb_shape_text(x).text);
    return shape;
}

static int32_t ignored_class(int64_t ignore, sb_reduction shape) {
    return ignore >= 0 && ignore < shape.n ? (int32_t)ignore : -1;
}

// Returns a view of values[classes] that broadcasts against x.
static sb_tensor along_classes(sb_tensor values, sb_tensor x) {
    for (int d = 2; d < x.rank; d++)
        values = sb_insert_axis(values, -1);
    return values;
}

// ---- Float64, as formulas of other ops ----

// Both have the shape [outer, 1, ...], and so broadcast against x.
typedef struct chosen_classes {
    sb_tensor is_counted; // false for a label that is ignored or out of range
    sb_tensor classes;    // the label, or 0 where it is not counted
} chosen_classes;

static chosen_classes choose_classes(sb_call *call, sb_tensor labels, sb_reduction shape,
                                     int64_t ignore) {
    labels = sb_insert_axis(sb_indices_input(call, labels, shape.n, ignore), 1);
    const sb_tensor is_counted =
        sb_compared_with(call, sb_not_equal, labels, ignored_class(ignore, shape));
    SB_STEP(call, sb_logical_and, is_counted, is_counted,
            sb_compared_with(call, sb_greater_equal, labels, 0));
    SB_STEP(call, sb_logical_and, is_counted, is_counted,
            sb_compared_with(call, sb_less, labels, (double)shape.n));
    return (chosen_classes){is_counted, sb_chosen_or(call, is_counted, labels, 0)};
}

// Returns a view of the class weights, or of 1, in the shape of x.
static sb_tensor float64_weights(sb_call *call, sb_tensor class_weights, sb_tensor x) {
    const sb_tensor weights = sb_is_present(class_weights) ? along_classes(class_weights, x)
                                                           : sb_number(call, SB_FLOAT64, 1);
    return sb_broadcast(weights, x.rank, x.shape);
}

static sb_tensor at_classes(sb_call *call, sb_tensor x, chosen_classes chosen) {
    const sb_tensor y = sb_scratch(call, x.dtype, chosen.classes.rank, chosen.classes.shape);
    SB_STEP(call, sb_gather_along, y, x, chosen.classes, 1, 0);
    return y;
}

static void run_float64_loss(sb_call *call, sb_tensor loss, sb_tensor total_weight, sb_tensor x,
                             chosen_classes chosen, sb_tensor class_weights,
                             sb_loss_reduction reduction) {
    const sb_tensor weights = at_classes(call, float64_weights(call, class_weights, x), chosen);
    const sb_tensor products = sb_binary(call, sb_multiply, at_classes(call, x, chosen), weights);
    const sb_tensor terms =
        sb_chosen_or(call, chosen.is_counted, sb_unary(call, sb_negate, products), 0);
    SB_STEP(call, sb_sum, total_weight, sb_chosen_or(call, chosen.is_counted, weights, 0),
            SB_ALL_AXES);
    if (reduction == SB_EACH_TERM)
        sb_store(call, sb_insert_axis(loss, 1), terms);
    else
        SB_STEP(call, sb_sum, loss, terms, SB_ALL_AXES);
    if (reduction == SB_MEAN_OF_TERMS)
        SB_STEP(call, sb_divide, loss, loss, total_weight);
}

static void run_float64_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, chosen_classes chosen,
                                 sb_tensor class_weights) {
    const sb_tensor weighted =
        sb_binary(call, sb_multiply, dy, float64_weights(call, class_weights, dx));
    const sb_tensor is_chosen =
        sb_compared(call, sb_equal, along_classes(sb_iota(call, dx.shape[1]), dx), chosen.classes);
    const sb_tensor signs = sb_chosen_or(call, is_chosen, sb_number(call, SB_FLOAT64, -1), 0);
    SB_STEP(call, sb_multiply, dx, sb_chosen_or(call, chosen.is_counted, weighted, 0), signs);
}

// ---- The ops, and their float32 kernels ----

// Without class weights the total is an integer count, which is rounded once.
static void sum_weights(sb_call *call, sb_tensor total, sb_tensor weights) {
    const sb_reduction all = {1, sb_element_count(weights), 1};
    if (weights.dtype == SB_FLOAT32) {
        sb_run_sum(call, total, weights, SB_NONE, all);
        return;
    }
    sb_tensor count = sb_scratch(call, SB_INT64, 0, NULL);
    sb_run_typed_reduce(call, count, SB_NONE, weights, all, REDUCE_SUM);
    sb_run_cast(call, total, count);
}

sb_status sb_nll_loss(sb_context *context, sb_tensor loss, sb_tensor total_weight, sb_tensor x,
                      sb_tensor labels, sb_tensor class_weights, int64_t ignore,
                      sb_loss_reduction reduction) {
    sb_call call = sb_call_begin(context, "sb_nll_loss");
    sb_check(&call, "x", x, sb_working_type(x), SB_IN);
    const sb_reduction shape =
        check_operands(&call, loss, total_weight, SB_OUT, x, labels, class_weights, reduction);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    if (x.dtype == SB_FLOAT64) {
        const chosen_classes chosen = choose_classes(&call, labels, shape, ignore);
        run_float64_loss(&call, loss, total_weight, x, chosen, class_weights, reduction);
        return sb_call_end(&call);
    }
    sb_tensor terms = reduction == SB_EACH_TERM
                          ? sb_dense_output(&call, loss)
                          : sb_scratch(&call, SB_FLOAT32, labels.rank, labels.shape);
    sb_tensor weights = sb_scratch(&call, sb_is_present(class_weights) ? SB_FLOAT32 : SB_INT32,
                                   labels.rank, labels.shape);
    x = sb_dense_input(&call, x);
    labels = sb_indices_input(&call, labels, shape.n, ignore);
    class_weights = sb_dense_input(&call, class_weights);
    sb_launch_grid(&call,
                   SB_TASK(nll_terms, .terms = {&terms}, .term_weights = {&weights}, .x = {&x},
                           .labels = {&labels}, .weights = {&class_weights}, .inner = shape.inner,
                           .classes = (int32_t)shape.n,
                           .ignored_label = ignored_class(ignore, shape)),
                   (sb_grid){shape.outer, shape.inner});
    sum_weights(&call, total_weight, weights);
    if (reduction == SB_EACH_TERM)
        sb_commit_output(&call, loss, terms);
    else
        sb_run_sum(&call, loss, terms, SB_NONE, (sb_reduction){1, shape.outer * shape.inner, 1});
    if (reduction == SB_MEAN_OF_TERMS)
        sb_map(&call, SB_MAP(map_divide), SB_TENSORS(loss, loss, total_weight));
    return sb_call_end(&call);
}

sb_status sb_nll_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                               sb_tensor total_weight, sb_tensor labels, sb_tensor class_weights,
                               int64_t ignore, sb_loss_reduction reduction) {
    sb_call call = sb_call_begin(context, "sb_nll_loss_backward");
    sb_check(&call, "dx", dx, sb_working_type(dx), SB_OUT);
    const sb_reduction shape =
        check_operands(&call, d_loss, total_weight, SB_IN, dx, labels, class_weights, reduction);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor dy = reduction == SB_EACH_TERM ? sb_insert_axis(d_loss, 1) : d_loss;
    if (reduction == SB_MEAN_OF_TERMS)
        dy = sb_binary(&call, sb_divide, d_loss, total_weight);
    if (dx.dtype == SB_FLOAT64) {
        const chosen_classes chosen = choose_classes(&call, labels, shape, ignore);
        run_float64_gradient(&call, dx, dy, chosen, class_weights);
        return sb_call_end(&call);
    }
    sb_map(&call,
           SB_MAP_WITH(map_nll_gradient, .classes = (int32_t)shape.n,
                       .ignored_label = ignored_class(ignore, shape)),
           SB_TENSORS(dx, dy, along_classes(sb_or_one(&call, class_weights), dx),
                      sb_insert_axis(sb_indices_input(&call, labels, shape.n, ignore), 1),
                      along_classes(sb_iota(&call, shape.n), dx)));
    return sb_call_end(&call);
}
