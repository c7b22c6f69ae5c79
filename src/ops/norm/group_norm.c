// Group normalisation: layer normalisation of each group, and then each channel's weight and bias.
#include "schedule/norm/group_norm.h"
#include "ops/conv/geometry.h"
#include "ops/norm/normalization.h"
#include "schedule/elementwise/copy.h"

#include <inttypes.h>

typedef struct layout {
    int64_t batch, groups, channels, plane;
} layout;

// These two return views of a dense tensor that has as many elements as x.
static sb_tensor by_group(sb_tensor x, layout l) {
    return sb_is_present(x)
               ? sb_reshape(x, SB_SHAPE(l.batch * l.groups, l.channels / l.groups * l.plane))
               : x;
}
static sb_tensor by_channel(sb_tensor x, layout l) {
    return sb_reshape(x, SB_SHAPE(l.batch, l.channels, l.plane));
}

// What an entry point says besides its operands.
typedef struct request {
    const char *op;
    int64_t groups;
    double epsilon;
    bool has_statistics;
    sb_norm_statistics statistics;
} request;

static layout check_layer(sb_call *call, const request *r, sb_tensor x, sb_tensor weight,
                          int statistics_flags) {
    sb_check_norm_inputs(call, x, weight, SB_NORM_CHANNELS, r->epsilon);
    sb_require_cause(call, SB_CAUSE_SHAPE, r->groups > 0 && x.shape[1] % r->groups == 0,
                     "x has shape %s, and its channels do not make %" PRId64 " groups",
                     sb_shape_text(x).text, r->groups);
    if (r->has_statistics)
        sb_check_norm_statistics(call, r->statistics, statistics_flags, x,
                                 SB_SHAPE(x.shape[0], r->groups));
    return (layout){.batch = x.shape[0],
                    .groups = r->groups,
                    .channels = x.shape[1],
                    .plane = sb_call_ok(call) ? sb_plane_size(x) : 0};
}

static sb_status forward(sb_context *context, const request *r, sb_tensor y, sb_tensor x,
                         sb_tensor weight, sb_tensor bias) {
    sb_call call = sb_call_begin_with_halves(context, r->op);
    const layout l = check_layer(&call, r, x, weight, SB_OUT);
    if (!sb_check_norm_forward(&call, y, x, bias, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    x = by_channel(sb_dense_input(&call, x), l);
    const sb_groups groups = {.x = x, .weight = weight, .count = l.groups, .epsilon = r->epsilon};
    if (sb_fuses_group_norm(&call, &groups)) {
        sb_launch_group_norm(&call, y, r->statistics, &groups, bias);
        return sb_call_end(&call);
    }
    const bool is_affine = sb_is_present(weight) || sb_is_present(bias);
    const sb_tensor dense = sb_dense_output(&call, y);
    const sb_tensor z = is_affine ? sb_float32_output(&call, dense) : dense;
    sb_run_normalize(&call, by_group(z, l), r->statistics, by_group(x, l), r->epsilon);
    if (is_affine)
        sb_norm_scale_then_shift(&call, by_channel(dense, l), by_channel(z, l),
                                 sb_as_column(weight), sb_as_column(bias));
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

// Returns a group's statistic for each of its channels, as dense [batch, channels, 1].
static sb_tensor for_each_plane(sb_call *call, sb_tensor statistic, layout l) {
    const sb_tensor repeated =
        sb_broadcast(statistic, SB_SHAPE(l.batch * l.groups, l.channels / l.groups));
    return sb_reshape(sb_dense_input(call, repeated), SB_SHAPE(l.batch, l.channels, 1));
}

// Each gradient is one pairwise sum over the batch and the plane. Its tree splits at the planes if
// their size is a power of two. Otherwise a copy must first bring each channel's terms together.
static void sum_channels(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                         sb_norm_statistics s, layout l) {
    if (l.plane > 0 && (l.plane & (l.plane - 1)) == 0) {
        const sb_tensor products = sb_norm_scratch(call, x, SB_SHAPE(l.batch, l.channels)),
                        plain = sb_norm_scratch(call, x, SB_SHAPE(l.batch, l.channels));
        sb_norm_sum(call, products, plain,
                    (sb_terms){.x = dy, .factors = x, .means = s.mean, .inverses = s.inverse},
                    (sb_reduction){l.batch * l.channels, l.plane, 1});
        sb_norm_sum_rows(call, d.weight, products);
        sb_norm_sum_rows(call, d.bias, plain);
        return;
    }
    const sb_reduction shape = {l.channels, l.batch * l.plane, 1};
    dy = sb_dense_input(call, sb_transpose(dy, 0, 1));
    const sb_tensor z = sb_norm_scratch(call, x, 3, dy.shape);
    const sb_tensor sums = sb_norm_scratch(call, x, SB_SHAPE(l.channels));
    sb_norm_output(call, sb_transpose(z, 0, 1), x, s, SB_NONE, SB_NONE);
    sb_norm_sum(call, sums, SB_NONE, (sb_terms){.x = dy, .factors = z}, shape);
    sb_run_copy(call, d.weight, sums);
    sb_norm_sum(call, sums, SB_NONE, (sb_terms){.x = dy}, shape);
    sb_run_copy(call, d.bias, sums);
}

static sb_status backward(sb_context *context, const request *r, sb_norm_gradients d, sb_tensor dy,
                          sb_tensor x, sb_tensor weight) {
    sb_call call = sb_call_begin_with_halves(context, r->op);
    const layout l = check_layer(&call, r, x, weight, SB_IN);
    if (!sb_check_norm_backward(&call, d, dy, x, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    x = by_channel(sb_dense_input(&call, x), l);
    dy = by_channel(sb_dense_input(&call, dy), l);
    const sb_groups groups = {.x = x, .weight = weight, .count = l.groups, .epsilon = r->epsilon};
    if (sb_fuses_group_norm(&call, &groups)) {
        sb_launch_group_norm_backward(&call, d, dy, &groups, r->statistics);
        return sb_call_end(&call);
    }
    const sb_tensor dense = sb_dense_output(&call, d.x);
    sb_tensor dz = dy;
    if (sb_is_present(weight) && sb_is_present(d.x)) {
        dz = by_channel(sb_float32_output(&call, dense), l);
        sb_norm_scale(&call, dz, dy, sb_as_column(weight));
    }
    const sb_norm_statistics rows = sb_run_normalize_backward(
        &call, by_group(dense, l), by_group(dz, l), by_group(x, l), r->statistics, r->epsilon);
    sb_commit_output(&call, d.x, dense);
    if (sb_is_present(d.weight) || sb_is_present(d.bias))
        sum_channels(&call, d, dy, x,
                     (sb_norm_statistics){.mean = for_each_plane(&call, rows.mean, l),
                                          .inverse = for_each_plane(&call, rows.inverse, l)},
                     l);
    return sb_call_end(&call);
}

sb_status sb_group_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, int64_t groups, float epsilon) {
    const request r = {.op = "sb_group_norm", .groups = groups, .epsilon = sb_widened(epsilon)};
    return forward(context, &r, y, x, weight, bias);
}

sb_status sb_group_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 int64_t groups, float epsilon) {
    const request r = {
        .op = "sb_group_norm_backward", .groups = groups, .epsilon = sb_widened(epsilon)};
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    return backward(context, &r, d, dy, x, weight);
}

sb_status sb_group_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor mean,
                                        sb_tensor inverse_deviation, sb_tensor x, sb_tensor weight,
                                        sb_tensor bias, int64_t groups, double epsilon) {
    const request r = {.op = "sb_group_norm_with_statistics",
                       .groups = groups,
                       .epsilon = epsilon,
                       .has_statistics = true,
                       .statistics = {mean, inverse_deviation}};
    return forward(context, &r, y, x, weight, bias);
}

sb_status sb_group_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                 sb_tensor d_weight, sb_tensor d_bias, sb_tensor dy,
                                                 sb_tensor x, sb_tensor weight, sb_tensor mean,
                                                 sb_tensor inverse_deviation, int64_t groups) {
    const request r = {.op = "sb_group_norm_backward_from_statistics",
                       .groups = groups,
                       .has_statistics = true,
                       .statistics = {mean, inverse_deviation}};
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    return backward(context, &r, d, dy, x, weight);
}
