// Layer and RMS normalisation.
#include "ops/norm/normalization.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/reduce/rows.h"

#include <samebits/scalar.h>

void sb_check_epsilon(sb_call *call, float epsilon) {
    sb_require(call, sb_is_finite_and_not_negative(epsilon),
               "epsilon is %g, and must be finite and not negative", (double)epsilon);
}

void sb_run_rstd(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count, float epsilon) {
    sb_map(call, SB_MAP_WITH(map_rstd, .count = sb_scalar_from_int(count), .epsilon = epsilon),
           SB_TENSORS(y, squares));
}

sb_tensor sb_or_constant(sb_call *call, sb_tensor x, uint32_t bits) {
    return sb_is_present(x) ? x : sb_constant(call, bits);
}

// Into float32 [outer, inner], from dense x and its means.
static void sum_squared_deviations(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor means,
                                   sb_reduction shape) {
    sb_run_sum_of_terms(call, y, SB_NONE,
                        (sb_terms){x, .means = means, .strides = {shape.inner, 0, 1}}, shape);
}

// One pass of a layer over dense x[rows, n].
typedef struct layer {
    sb_tensor x, weight;
    sb_reduction shape;
    normalize_rule rule;
    sb_tensor means, inverses; // [rows, 1]
} layer;

static layer layer_of(sb_call *call, sb_tensor x, sb_tensor weight, float epsilon, bool centred) {
    x = sb_rows_view(sb_dense_input(call, x));
    return (layer){x,
                   sb_dense_input(call, weight),
                   {x.shape[0], x.shape[1], 1},
                   {sb_scalar_from_int(x.shape[1]), epsilon, centred}};
}

static sb_tensor column(sb_call *call, const layer *l) {
    return sb_scratch(call, SB_FLOAT32, SB_SHAPE(l->shape.outer, 1));
}

// The mean of each row of x for layer norm, and +0 for RMS norm.
static sb_tensor centre_of(sb_call *call, const layer *l, sb_tensor x) {
    sb_tensor means = column(call, l);
    if (l->rule.centred)
        sb_run_mean(call, means, x, l->shape);
    else
        sb_run_fill(call, means, 0);
    return means;
}

// For rows that sb_launch_rows does not take, here and below.
static void find_statistics_in_steps(sb_call *call, layer *l) {
    l->means = centre_of(call, l, l->x);
    l->inverses = column(call, l);
    sum_squared_deviations(call, l->inverses, l->x, l->means, l->shape);
    sb_run_rstd(call, l->inverses, l->inverses, l->shape.n, l->rule.epsilon);
}

static void normalize_in_steps(sb_call *call, sb_tensor y, layer *l, sb_tensor bias) {
    find_statistics_in_steps(call, l);
    sb_map(call, SB_MAP(map_normalize),
           SB_TENSORS(y, l->x, l->means, l->inverses,
                      sb_or_constant(call, l->weight, sb_float_bits(1)),
                      sb_or_constant(call, bias, SB_MINUS_ZERO)));
}

static void input_gradient_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, layer *l) {
    find_statistics_in_steps(call, l);
    if (!sb_is_present(dx))
        return;
    sb_tensor g = sb_float32_output(call, dx), mean_gz = column(call, l);
    sb_map(call, SB_MAP(map_multiply),
           SB_TENSORS(g, dy, sb_or_constant(call, l->weight, sb_float_bits(1))));
    sb_run_sum_of_terms(call, mean_gz, SB_NONE, (sb_terms){g, l->x, l->means, l->inverses},
                        l->shape);
    sb_run_divide_by(call, mean_gz, mean_gz, l->shape.n);
    sb_map(call, SB_MAP(map_normalize_backward),
           SB_TENSORS(dx, g, l->x, l->means, l->inverses, centre_of(call, l, g), mean_gz,
                      l->inverses));
}

// The operands of these two are dense.
static void normalize(sb_call *call, sb_tensor y, layer *l, sb_tensor bias) {
    if (!sb_launch_rows(call,
                        SB_TASK(normalize_rows, .y = {&y}, .x = {&l->x}, .weight = {&l->weight},
                                .bias = {&bias}, .rule = l->rule),
                        (sb_rows){l->shape}))
        normalize_in_steps(call, sb_rows_view(y), l, bias);
}

// Also finds the layer's statistics.
static void input_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, layer *l) {
    l->means = column(call, l);
    l->inverses = column(call, l);
    if (!sb_launch_rows(call,
                        SB_TASK(normalize_rows_backward, .dx = {&dx}, .means = {&l->means},
                                .inverses = {&l->inverses}, .dy = {&dy}, .x = {&l->x},
                                .weight = {&l->weight}, .rule = l->rule),
                        (sb_rows){l->shape}))
        input_gradient_in_steps(call, sb_is_present(dx) ? sb_rows_view(dx) : dx, dy, l);
}

void sb_run_normalize(sb_call *call, sb_tensor y, sb_tensor x, float epsilon) {
    layer l = layer_of(call, x, SB_NONE, epsilon, true);
    normalize(call, y, &l, SB_NONE);
}

sb_terms sb_run_normalize_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float epsilon) {
    layer l = layer_of(call, x, SB_NONE, epsilon, true);
    input_gradient(call, dx, dy, &l);
    return (sb_terms){.means = l.means, .inverses = l.inverses};
}

static void check_like_rows(sb_call *call, const char *name, sb_tensor t, int flags, sb_tensor x,
                            bool per_column) {
    sb_check(call, name, t, SB_FLOAT32, flags);
    if (sb_call_ok(call))
        sb_check_shape(call, name, t, per_column ? 1 : x.rank,
                       x.shape + (per_column ? x.rank - 1 : 0));
}

static void check_layer(sb_call *call, sb_tensor x, sb_tensor weight, float epsilon) {
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_rank(call, "x", x, 1, SB_MAX_RANK);
    check_like_rows(call, "weight", weight, SB_OPTIONAL, x, true);
    sb_check_epsilon(call, epsilon);
}

static sb_status forward(sb_context *context, const char *op, bool centred, sb_tensor y,
                         sb_tensor x, sb_tensor weight, sb_tensor bias, float epsilon) {
    sb_call call = sb_call_begin_with_halves(context, op);
    check_layer(&call, x, weight, epsilon);
    check_like_rows(&call, "bias", bias, SB_OPTIONAL, x, true);
    check_like_rows(&call, "y", y, SB_OUT, x, false);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    layer l = layer_of(&call, x, weight, epsilon, centred);
    sb_tensor dense = sb_dense_output(&call, y);
    normalize(&call, dense, &l, sb_dense_input(&call, bias));
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

// Both sums run over the rows, and take one pass through dy.
static void parameter_gradients(sb_call *call, sb_tensor d_weight, sb_tensor d_bias, sb_tensor dy,
                                const layer *l) {
    if (!sb_is_present(d_weight)) {
        sb_run_sum_of_rows(call, d_bias, dy, SB_NONE);
        return;
    }
    sb_tensor weights = sb_float32_output(call, d_weight), biases = sb_float32_output(call, d_bias);
    sb_run_sum_of_terms(call, weights, biases,
                        (sb_terms){dy, l->x, l->means, l->inverses, {.n = 1}},
                        (sb_reduction){1, l->shape.outer, l->shape.n});
    sb_commit_output(call, d_weight, weights);
    sb_commit_output(call, d_bias, biases);
}

static sb_status backward(sb_context *context, const char *op, bool centred,
                          const sb_tensor gradients[3], sb_tensor dy, sb_tensor x, sb_tensor weight,
                          float epsilon) {
    static const char *const names[] = {"dx", "d_weight", "d_bias"};
    sb_call call = sb_call_begin_with_halves(context, op);
    check_layer(&call, x, weight, epsilon);
    check_like_rows(&call, "dy", dy, SB_IN, x, false);
    for (int t = 0; t < 3; t++)
        check_like_rows(&call, names[t], gradients[t], SB_OUT | SB_OPTIONAL, x, t > 0);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    layer l = layer_of(&call, x, weight, epsilon, centred);
    dy = sb_rows_view(sb_dense_input(&call, dy));
    sb_tensor dx = sb_dense_output(&call, gradients[0]);
    input_gradient(&call, dx, dy, &l);
    sb_commit_output(&call, gradients[0], dx);
    parameter_gradients(&call, gradients[1], gradients[2], dy, &l);
    return sb_call_end(&call);
}

sb_status sb_layer_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, float epsilon) {
    return forward(context, "sb_layer_norm", true, y, x, weight, bias, epsilon);
}

sb_status sb_rms_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                      float epsilon) {
    return forward(context, "sb_rms_norm", false, y, x, weight, SB_NONE, epsilon);
}

sb_status sb_layer_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 float epsilon) {
    return backward(context, "sb_layer_norm_backward", true, (sb_tensor[]){dx, d_weight, d_bias},
                    dy, x, weight, epsilon);
}

sb_status sb_rms_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight, sb_tensor dy,
                               sb_tensor x, sb_tensor weight, float epsilon) {
    return backward(context, "sb_rms_norm_backward", false, (sb_tensor[]){dx, d_weight, SB_NONE},
                    dy, x, weight, epsilon);
}
