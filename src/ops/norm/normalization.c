// Layer and RMS normalisation. One kernel does each pass. Float64, and rows that sb_launch_rows
// does not take, go through sums and element-wise steps instead, in the same order.
#include "ops/norm/normalization.h"
#include "ops/compose.h"
#include "schedule/elementwise/copy.h"
#include "schedule/reduce/rows.h"

#include <samebits/scalar.h>

void sb_check_norm_operand(sb_call *call, const char *name, sb_tensor operand, int flags,
                           sb_tensor x, int rank, const int64_t *shape) {
    sb_check(call, name, operand, sb_working_type(x), flags);
    sb_check_shape(call, name, operand, rank, shape);
}

void sb_check_norm_statistics(sb_call *call, sb_norm_statistics s, int flags, sb_tensor x, int rank,
                              const int64_t *shape) {
    sb_check_norm_operand(call, "mean", s.mean, flags, x, rank, shape);
    sb_check_norm_operand(call, "inverse_deviation", s.inverse, flags, x, rank, shape);
}

// Checks a weight, a bias or the gradient of one, all of which are optional.
static void check_vector(sb_call *call, const char *name, sb_tensor vector, int flags, sb_tensor x,
                         sb_norm_axis axis) {
    if (sb_call_ok(call))
        sb_check_norm_operand(call, name, vector, flags | SB_OPTIONAL, x, 1,
                              &x.shape[axis == SB_NORM_CHANNELS ? 1 : x.rank - 1]);
}

void sb_check_norm_inputs(sb_call *call, sb_tensor x, sb_tensor weight, sb_norm_axis axis,
                          double epsilon) {
    sb_check(call, "x", x, sb_working_type(x), SB_IN);
    sb_check_rank(call, "x", x, axis == SB_NORM_CHANNELS ? 2 : 1, SB_MAX_RANK);
    check_vector(call, "weight", weight, SB_IN, x, axis);
    sb_require(call, sb_is_finite_and_not_negative(sb_narrowed(epsilon)),
               "epsilon is %g, and must be finite and not negative", epsilon);
}

bool sb_check_norm_forward(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor bias,
                           sb_norm_axis axis) {
    check_vector(call, "bias", bias, SB_IN, x, axis);
    sb_check_norm_operand(call, "y", y, SB_OUT, x, x.rank, x.shape);
    return sb_call_ok(call);
}

bool sb_check_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                            sb_norm_axis axis) {
    sb_check_norm_operand(call, "dy", dy, SB_IN, x, x.rank, x.shape);
    sb_check_norm_operand(call, "dx", d.x, SB_OUT | SB_OPTIONAL, x, x.rank, x.shape);
    check_vector(call, "d_weight", d.weight, SB_OUT, x, axis);
    check_vector(call, "d_bias", d.bias, SB_OUT, x, axis);
    return sb_call_ok(call);
}

sb_tensor sb_norm_scratch(sb_call *call, sb_tensor x, int rank, const int64_t *shape) {
    return sb_scratch(call, sb_working_type(x), rank, shape);
}

sb_tensor sb_as_column(sb_tensor vector) {
    return sb_is_present(vector) ? sb_insert_axis(vector, 1) : vector;
}

typedef enum norm_kind { LAYER_NORM, RMS_NORM } norm_kind;

// One pass of a layer over dense x[rows, n].
typedef struct layer {
    sb_tensor x, weight;
    sb_reduction shape;
    normalize_rule rule;
    double epsilon;
    sb_norm_statistics statistics; // dense [rows, 1], or absent
} layer;

static layer layer_of(sb_call *call, sb_tensor x, sb_tensor weight, double epsilon,
                      norm_kind kind) {
    x = sb_rows_view(sb_dense_input(call, x));
    return (layer){.x = x,
                   .weight = sb_dense_input(call, weight),
                   .shape = {.outer = x.shape[0], .n = x.shape[1], .inner = 1},
                   .rule = {.count = sb_scalar_from_int(x.shape[1]),
                            .epsilon = sb_narrowed(epsilon),
                            .centred = kind == LAYER_NORM},
                   .epsilon = epsilon};
}

static sb_tensor column(sb_call *call, const layer *l) {
    return sb_norm_scratch(call, l->x, SB_SHAPE(l->shape.outer, 1));
}

static sb_tensor by_row(const layer *l, sb_tensor dense) {
    return sb_is_present(dense) ? sb_reshape(dense, SB_SHAPE(l->shape.outer, 1)) : dense;
}

static void allocate_missing_statistics(sb_call *call, layer *l) {
    if (!sb_is_present(l->statistics.mean))
        l->statistics.mean = column(call, l);
    if (!sb_is_present(l->statistics.inverse))
        l->statistics.inverse = column(call, l);
}

// The row kernels write nothing for empty rows, which still have statistics.
static bool launch_rows(sb_call *call, const layer *l, sb_task task) {
    return l->x.dtype != SB_FLOAT64 && l->shape.n > 0 &&
           sb_launch_rows(call, task, (sb_rows){.shape = l->shape});
}

// Writes the mean of each row of x for layer norm, and +0 for RMS norm.
static void find_centres(sb_call *call, sb_tensor centres, const layer *l, sb_tensor x) {
    if (!l->rule.centred) {
        sb_run_fill(call, centres, 0);
        return;
    }
    sb_norm_sum(call, centres, SB_NONE, (sb_terms){.x = x}, l->shape);
    sb_norm_divide(call, centres, centres, l->shape.n);
}

static void find_statistics_in_steps(sb_call *call, layer *l) {
    allocate_missing_statistics(call, l);
    const sb_norm_statistics s = l->statistics;
    find_centres(call, s.mean, l, l->x);
    sb_norm_sum(call, s.inverse, SB_NONE, (sb_terms){.x = l->x, .means = s.mean}, l->shape);
    sb_norm_inverse(call, s.inverse, s.inverse, l->shape.n, l->epsilon);
}

static void input_gradient_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, const layer *l) {
    const sb_norm_statistics s = l->statistics;
    const sb_norm_slopes slopes = {
        .mean_g = column(call, l), .mean_gz = column(call, l), .gain = s.inverse};
    const sb_tensor g = sb_float32_output(call, dx);
    sb_norm_scale(call, g, dy, l->weight);
    sb_norm_sum(call, slopes.mean_gz, SB_NONE,
                (sb_terms){.x = g, .factors = l->x, .means = s.mean, .inverses = s.inverse},
                l->shape);
    sb_norm_divide(call, slopes.mean_gz, slopes.mean_gz, l->shape.n);
    find_centres(call, slopes.mean_g, l, g);
    sb_norm_input_gradient(call, dx, g, l->x, s, slopes);
}

// y and the bias are dense.
static void normalize(sb_call *call, sb_tensor y, sb_norm_statistics outputs, layer *l,
                      sb_tensor bias) {
    const sb_norm_statistics dense = {.mean = sb_float32_output(call, outputs.mean),
                                      .inverse = sb_float32_output(call, outputs.inverse)};
    l->statistics =
        (sb_norm_statistics){.mean = by_row(l, dense.mean), .inverse = by_row(l, dense.inverse)};
    if (!launch_rows(call, l,
                     SB_TASK(normalize_rows, .y = {&y}, .means = {&l->statistics.mean},
                             .inverses = {&l->statistics.inverse}, .x = {&l->x},
                             .weight = {&l->weight}, .bias = {&bias}, .rule = l->rule))) {
        find_statistics_in_steps(call, l);
        sb_norm_output(call, sb_rows_view(y), l->x, l->statistics, l->weight, bias);
    }
    sb_commit_output(call, outputs.mean, dense.mean);
    sb_commit_output(call, outputs.inverse, dense.inverse);
}

// Computes dense dx, which is optional, and leaves both statistics in the layer. It finds them
// unless they are given.
static void input_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_norm_statistics given,
                           layer *l) {
    const bool is_given = sb_is_present(given.inverse);
    l->statistics =
        (sb_norm_statistics){.mean = by_row(l, sb_float32_input(call, given.mean)),
                             .inverse = by_row(l, sb_float32_input(call, given.inverse))};
    allocate_missing_statistics(call, l);
    if (is_given && !l->rule.centred)
        find_centres(call, l->statistics.mean, l, l->x);
    if (is_given && !sb_is_present(dx))
        return;
    if (launch_rows(call, l,
                    sb_with_define(SB_TASK(normalize_rows_backward, .dx = {&dx},
                                           .means = {&l->statistics.mean},
                                           .inverses = {&l->statistics.inverse}, .dy = {&dy},
                                           .x = {&l->x}, .weight = {&l->weight}, .rule = l->rule),
                                   "GIVEN_STATISTICS", is_given)))
        return;
    if (!is_given)
        find_statistics_in_steps(call, l);
    if (sb_is_present(dx))
        input_gradient_in_steps(call, sb_rows_view(dx), dy, l);
}

void sb_run_normalize(sb_call *call, sb_tensor y, sb_norm_statistics statistics, sb_tensor x,
                      double epsilon) {
    layer l = layer_of(call, x, SB_NONE, epsilon, LAYER_NORM);
    normalize(call, y, statistics, &l, SB_NONE);
}

sb_norm_statistics sb_run_normalize_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                             sb_norm_statistics statistics, double epsilon) {
    layer l = layer_of(call, x, SB_NONE, epsilon, LAYER_NORM);
    input_gradient(call, dx, dy, statistics, &l);
    return l.statistics;
}

// What an entry point says besides its operands. Only the ops that are named for the statistics
// have them.
typedef struct request {
    const char *op;
    norm_kind kind;
    double epsilon;
    const sb_norm_statistics *statistics;
} request;

// Returns the request's statistics, which are absent if it has none.
static sb_norm_statistics check_statistics(sb_call *call, const request *r, int flags,
                                           sb_tensor x) {
    if (!r->statistics || !sb_call_ok(call))
        return (sb_norm_statistics){0};
    const sb_norm_statistics s = *r->statistics;
    if (r->kind == LAYER_NORM)
        sb_check_norm_operand(call, "mean", s.mean, flags, x, x.rank - 1, x.shape);
    sb_check_norm_operand(call, "inverse_deviation", s.inverse, flags, x, x.rank - 1, x.shape);
    return s;
}

static sb_status forward(sb_context *context, const request *r, sb_tensor y, sb_tensor x,
                         sb_tensor weight, sb_tensor bias) {
    sb_call call = sb_call_begin_with_halves(context, r->op);
    sb_check_norm_inputs(&call, x, weight, SB_NORM_LAST_AXIS, r->epsilon);
    const sb_norm_statistics statistics = check_statistics(&call, r, SB_OUT, x);
    if (!sb_check_norm_forward(&call, y, x, bias, SB_NORM_LAST_AXIS))
        return sb_call_end(&call);
    layer l = layer_of(&call, x, weight, r->epsilon, r->kind);
    sb_tensor dense = sb_dense_output(&call, y);
    normalize(&call, dense, statistics, &l, sb_dense_input(&call, bias));
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

// Both sums run over the rows, and take one pass through dy.
static void parameter_gradients(sb_call *call, sb_tensor d_weight, sb_tensor d_bias, sb_tensor dy,
                                const layer *l) {
    if (!sb_is_present(d_weight)) {
        sb_norm_sum_rows(call, d_bias, dy);
        return;
    }
    sb_tensor weights = sb_float32_output(call, d_weight), biases = sb_float32_output(call, d_bias);
    sb_norm_sum(call, weights, biases,
                (sb_terms){.x = dy,
                           .factors = l->x,
                           .means = l->statistics.mean,
                           .inverses = l->statistics.inverse,
                           .strides.n = 1},
                (sb_reduction){1, l->shape.outer, l->shape.n});
    sb_commit_output(call, d_weight, weights);
    sb_commit_output(call, d_bias, biases);
}

static sb_status backward(sb_context *context, const request *r, sb_norm_gradients d, sb_tensor dy,
                          sb_tensor x, sb_tensor weight) {
    sb_call call = sb_call_begin_with_halves(context, r->op);
    sb_check_norm_inputs(&call, x, weight, SB_NORM_LAST_AXIS, r->epsilon);
    const sb_norm_statistics statistics = check_statistics(&call, r, SB_IN, x);
    if (!sb_check_norm_backward(&call, d, dy, x, SB_NORM_LAST_AXIS))
        return sb_call_end(&call);
    layer l = layer_of(&call, x, weight, r->epsilon, r->kind);
    dy = sb_rows_view(sb_dense_input(&call, dy));
    sb_tensor dx = sb_dense_output(&call, d.x);
    input_gradient(&call, dx, dy, statistics, &l);
    sb_commit_output(&call, d.x, dx);
    parameter_gradients(&call, d.weight, d.bias, dy, &l);
    return sb_call_end(&call);
}

sb_status sb_layer_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, float epsilon) {
    const request r = {.op = "sb_layer_norm", .kind = LAYER_NORM, .epsilon = sb_widened(epsilon)};
    return forward(context, &r, y, x, weight, bias);
}

sb_status sb_rms_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                      float epsilon) {
    const request r = {.op = "sb_rms_norm", .kind = RMS_NORM, .epsilon = sb_widened(epsilon)};
    return forward(context, &r, y, x, weight, SB_NONE);
}

sb_status sb_layer_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 float epsilon) {
    const request r = {
        .op = "sb_layer_norm_backward", .kind = LAYER_NORM, .epsilon = sb_widened(epsilon)};
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    return backward(context, &r, d, dy, x, weight);
}

sb_status sb_rms_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight, sb_tensor dy,
                               sb_tensor x, sb_tensor weight, float epsilon) {
    const request r = {
        .op = "sb_rms_norm_backward", .kind = RMS_NORM, .epsilon = sb_widened(epsilon)};
    return backward(context, &r, (sb_norm_gradients){.x = dx, .weight = d_weight}, dy, x, weight);
}

sb_status sb_layer_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor mean,
                                        sb_tensor inverse_deviation, sb_tensor x, sb_tensor weight,
                                        sb_tensor bias, double epsilon) {
    const request r = {.op = "sb_layer_norm_with_statistics",
                       .kind = LAYER_NORM,
                       .epsilon = epsilon,
                       .statistics = &(sb_norm_statistics){mean, inverse_deviation}};
    return forward(context, &r, y, x, weight, bias);
}

sb_status sb_rms_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor inverse_deviation,
                                      sb_tensor x, sb_tensor weight, double epsilon) {
    const request r = {.op = "sb_rms_norm_with_statistics",
                       .kind = RMS_NORM,
                       .epsilon = epsilon,
                       .statistics = &(sb_norm_statistics){.inverse = inverse_deviation}};
    return forward(context, &r, y, x, weight, SB_NONE);
}

sb_status sb_layer_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                 sb_tensor d_weight, sb_tensor d_bias, sb_tensor dy,
                                                 sb_tensor x, sb_tensor weight, sb_tensor mean,
                                                 sb_tensor inverse_deviation) {
    const request r = {.op = "sb_layer_norm_backward_from_statistics",
                       .kind = LAYER_NORM,
                       .statistics = &(sb_norm_statistics){mean, inverse_deviation}};
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    return backward(context, &r, d, dy, x, weight);
}

sb_status sb_rms_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                               sb_tensor d_weight, sb_tensor dy, sb_tensor x,
                                               sb_tensor weight, sb_tensor inverse_deviation) {
    const request r = {.op = "sb_rms_norm_backward_from_statistics",
                       .kind = RMS_NORM,
                       .statistics = &(sb_norm_statistics){.inverse = inverse_deviation}};
    return backward(context, &r, (sb_norm_gradients){.x = dx, .weight = d_weight}, dy, x, weight);
}
