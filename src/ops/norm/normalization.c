// Layer and RMS normalisation. One kernel does each pass. Rows that sb_launch_rows does not take go
// through sums and element-wise steps instead, which give the same bits.
#include "ops/norm/normalization.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/reduce/rows.h"

#include <samebits/scalar.h>

// Checks a weight, a bias or the gradient of one, all of which are optional.
static void check_vector(sb_call *call, const char *name, sb_tensor vector, int flags, sb_tensor x,
                         sb_norm_axis axis) {
    if (sb_call_ok(call))
        sb_check_floats(call, name, vector, flags | SB_OPTIONAL, 1,
                        &x.shape[axis == SB_NORM_CHANNELS ? 1 : x.rank - 1]);
}

void sb_check_norm_inputs(sb_call *call, sb_tensor x, sb_tensor weight, sb_norm_axis axis,
                          float epsilon) {
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_rank(call, "x", x, axis == SB_NORM_CHANNELS ? 2 : 1, SB_MAX_RANK);
    check_vector(call, "weight", weight, SB_IN, x, axis);
    sb_require(call, sb_is_finite_and_not_negative(epsilon),
               "epsilon is %g, and must be finite and not negative", (double)epsilon);
}

bool sb_check_norm_forward(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor bias,
                           sb_norm_axis axis) {
    check_vector(call, "bias", bias, SB_IN, x, axis);
    sb_check_floats(call, "y", y, SB_OUT, x.rank, x.shape);
    return sb_call_ok(call);
}

bool sb_check_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                            sb_norm_axis axis) {
    sb_check_floats(call, "dy", dy, SB_IN, x.rank, x.shape);
    sb_check_floats(call, "dx", d.x, SB_OUT | SB_OPTIONAL, x.rank, x.shape);
    check_vector(call, "d_weight", d.weight, SB_OUT, x, axis);
    check_vector(call, "d_bias", d.bias, SB_OUT, x, axis);
    return sb_call_ok(call);
}

void sb_run_rstd(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count, float epsilon) {
    sb_map(call, SB_MAP_WITH(map_rstd, .count = sb_scalar_from_int(count), .epsilon = epsilon),
           SB_TENSORS(y, squares));
}

sb_tensor sb_or_one(sb_call *call, sb_tensor x) {
    return sb_is_present(x) ? x : sb_constant(call, sb_float_bits(1));
}

sb_tensor sb_or_minus_zero(sb_call *call, sb_tensor x) {
    return sb_is_present(x) ? x : sb_constant(call, SB_MINUS_ZERO);
}

typedef enum norm_kind { LAYER_NORM, RMS_NORM } norm_kind;

// One pass of a layer over dense x[rows, n].
typedef struct layer {
    sb_tensor x, weight;
    sb_reduction shape;
    normalize_rule rule;
    sb_tensor means, inverses; // [rows, 1]
} layer;

static layer layer_of(sb_call *call, sb_tensor x, sb_tensor weight, float epsilon, norm_kind kind) {
    x = sb_rows_view(sb_dense_input(call, x));
    return (layer){.x = x,
                   .weight = sb_dense_input(call, weight),
                   .shape = {.outer = x.shape[0], .n = x.shape[1], .inner = 1},
                   .rule = {.count = sb_scalar_from_int(x.shape[1]),
                            .epsilon = epsilon,
                            .centred = kind == LAYER_NORM}};
}

static sb_tensor column(sb_call *call, const layer *l) {
    return sb_scratch(call, SB_FLOAT32, SB_SHAPE(l->shape.outer, 1));
}

// Returns the mean of each row of x for layer norm, and +0 for RMS norm.
static sb_tensor centre_of(sb_call *call, const layer *l, sb_tensor x) {
    sb_tensor means = column(call, l);
    if (l->rule.centred)
        sb_run_mean(call, means, x, l->shape);
    else
        sb_run_fill(call, means, 0);
    return means;
}

static void find_statistics_in_steps(sb_call *call, layer *l) {
    l->means = centre_of(call, l, l->x);
    l->inverses = column(call, l);
    const sb_terms squares = {.x = l->x, .means = l->means, .strides = {.outer = 1, .inner = 1}};
    sb_run_sum_of_terms(call, l->inverses, SB_NONE, squares, l->shape);
    sb_run_rstd(call, l->inverses, l->inverses, l->shape.n, l->rule.epsilon);
}

static void input_gradient_in_steps(sb_call *call, sb_tensor dx, sb_tensor dy, layer *l) {
    find_statistics_in_steps(call, l);
    if (!sb_is_present(dx))
        return;
    sb_tensor g = sb_float32_output(call, dx), mean_gz = column(call, l);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(g, dy, sb_or_one(call, l->weight)));
    sb_run_sum_of_terms(
        call, mean_gz, SB_NONE,
        (sb_terms){.x = g, .factors = l->x, .means = l->means, .inverses = l->inverses}, l->shape);
    sb_run_divide_by(call, mean_gz, mean_gz, l->shape.n);
    sb_map(call, SB_MAP(map_normalize_backward),
           SB_TENSORS(dx, g, l->x, l->means, l->inverses, centre_of(call, l, g), mean_gz,
                      l->inverses));
}

// The operands are dense.
static void normalize(sb_call *call, sb_tensor y, layer *l, sb_tensor bias) {
    if (sb_launch_rows(call,
                       SB_TASK(normalize_rows, .y = {&y}, .x = {&l->x}, .weight = {&l->weight},
                               .bias = {&bias}, .rule = l->rule),
                       (sb_rows){.shape = l->shape}))
        return;
    find_statistics_in_steps(call, l);
    sb_map(call, SB_MAP(map_normalize),
           SB_TENSORS(sb_rows_view(y), l->x, l->means, l->inverses, sb_or_one(call, l->weight),
                      sb_or_minus_zero(call, bias)));
}

// Computes dense dx, which is optional, and leaves the statistics in the layer.
static void input_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, layer *l) {
    l->means = column(call, l);
    l->inverses = column(call, l);
    if (!sb_launch_rows(call,
                        SB_TASK(normalize_rows_backward, .dx = {&dx}, .means = {&l->means},
                                .inverses = {&l->inverses}, .dy = {&dy}, .x = {&l->x},
                                .weight = {&l->weight}, .rule = l->rule),
                        (sb_rows){.shape = l->shape}))
        input_gradient_in_steps(call, sb_is_present(dx) ? sb_rows_view(dx) : dx, dy, l);
}

void sb_run_normalize(sb_call *call, sb_tensor y, sb_tensor x, float epsilon) {
    layer l = layer_of(call, x, SB_NONE, epsilon, LAYER_NORM);
    normalize(call, y, &l, SB_NONE);
}

sb_terms sb_run_normalize_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                   float epsilon) {
    layer l = layer_of(call, x, SB_NONE, epsilon, LAYER_NORM);
    input_gradient(call, dx, dy, &l);
    return (sb_terms){.means = l.means, .inverses = l.inverses};
}

static sb_status forward(sb_context *context, const char *op, norm_kind kind, sb_tensor y,
                         sb_tensor x, sb_tensor weight, sb_tensor bias, float epsilon) {
    sb_call call = sb_call_begin_with_halves(context, op);
    sb_check_norm_inputs(&call, x, weight, SB_NORM_LAST_AXIS, epsilon);
    if (!sb_check_norm_forward(&call, y, x, bias, SB_NORM_LAST_AXIS))
        return sb_call_end(&call);
    layer l = layer_of(&call, x, weight, epsilon, kind);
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
    sb_run_sum_of_terms(
        call, weights, biases,
        (sb_terms){
            .x = dy, .factors = l->x, .means = l->means, .inverses = l->inverses, .strides.n = 1},
        (sb_reduction){1, l->shape.outer, l->shape.n});
    sb_commit_output(call, d_weight, weights);
    sb_commit_output(call, d_bias, biases);
}

static sb_status backward(sb_context *context, const char *op, norm_kind kind, sb_norm_gradients d,
                          sb_tensor dy, sb_tensor x, sb_tensor weight, float epsilon) {
    sb_call call = sb_call_begin_with_halves(context, op);
    sb_check_norm_inputs(&call, x, weight, SB_NORM_LAST_AXIS, epsilon);
    if (!sb_check_norm_backward(&call, d, dy, x, SB_NORM_LAST_AXIS))
        return sb_call_end(&call);
    layer l = layer_of(&call, x, weight, epsilon, kind);
    dy = sb_rows_view(sb_dense_input(&call, dy));
    sb_tensor dx = sb_dense_output(&call, d.x);
    input_gradient(&call, dx, dy, &l);
    sb_commit_output(&call, d.x, dx);
    parameter_gradients(&call, d.weight, d.bias, dy, &l);
    return sb_call_end(&call);
}

sb_status sb_layer_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, float epsilon) {
    return forward(context, "sb_layer_norm", LAYER_NORM, y, x, weight, bias, epsilon);
}

sb_status sb_rms_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                      float epsilon) {
    return forward(context, "sb_rms_norm", RMS_NORM, y, x, weight, SB_NONE, epsilon);
}

sb_status sb_layer_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 float epsilon) {
    return backward(context, "sb_layer_norm_backward", LAYER_NORM,
                    (sb_norm_gradients){.x = dx, .weight = d_weight, .bias = d_bias}, dy, x, weight,
                    epsilon);
}

sb_status sb_rms_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight, sb_tensor dy,
                               sb_tensor x, sb_tensor weight, float epsilon) {
    return backward(context, "sb_rms_norm_backward", RMS_NORM,
                    (sb_norm_gradients){.x = dx, .weight = d_weight}, dy, x, weight, epsilon);
}
