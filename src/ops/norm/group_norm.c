// Group normalisation: layer normalisation of each group, and then each channel's weight and bias.
#include "ops/conv/geometry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/norm/normalization.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/map.h"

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

static layout check_layer(sb_call *call, sb_tensor x, sb_tensor weight, int64_t groups,
                          float epsilon) {
    sb_check_norm_inputs(call, x, weight, SB_NORM_CHANNELS, epsilon);
    sb_require_cause(call, SB_CAUSE_SHAPE, groups > 0 && x.shape[1] % groups == 0,
                     "x has shape %s, and its channels do not make %" PRId64 " groups",
                     sb_shape_text(x).text, groups);
    return (layout){.batch = x.shape[0],
                    .groups = groups,
                    .channels = x.shape[1],
                    .plane = sb_call_ok(call) ? sb_plane_size(x) : 0};
}

sb_status sb_group_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, int64_t groups, float epsilon) {
    sb_call call = sb_call_begin(context, "sb_group_norm");
    const layout l = check_layer(&call, x, weight, groups, epsilon);
    if (!sb_check_norm_forward(&call, y, x, bias, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    const sb_tensor dense = sb_dense_output(&call, y), z = by_channel(dense, l);
    sb_run_normalize(&call, dense, by_group(sb_dense_input(&call, x), l), epsilon);
    if (sb_is_present(weight) || sb_is_present(bias))
        sb_run_multiply_then_add(&call, z, z, sb_insert_axis(sb_or_one(&call, weight), -1),
                                 sb_insert_axis(sb_or_minus_zero(&call, bias), -1));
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
static void sum_channels(sb_call *call, sb_tensor d_weight, sb_tensor d_bias, sb_terms terms,
                         layout l) {
    if (l.plane > 0 && (l.plane & (l.plane - 1)) == 0) {
        const sb_tensor products = sb_scratch(call, SB_FLOAT32, SB_SHAPE(l.batch, l.channels)),
                        plain = sb_scratch(call, SB_FLOAT32, SB_SHAPE(l.batch, l.channels));
        sb_run_sum_of_terms(call, products, plain, terms,
                            (sb_reduction){l.batch * l.channels, l.plane, 1});
        sb_run_sum_of_rows(call, d_weight, products, SB_NONE);
        sb_run_sum_of_rows(call, d_bias, plain, SB_NONE);
        return;
    }
    const sb_reduction shape = {l.channels, l.batch * l.plane, 1};
    const sb_tensor dy = sb_dense_input(call, sb_transpose(terms.x, 0, 1));
    const sb_tensor z = sb_scratch(call, SB_FLOAT32, 3, dy.shape);
    const sb_tensor sums = sb_scratch(call, SB_FLOAT32, SB_SHAPE(l.channels));
    sb_map(call, SB_MAP(map_normalize),
           SB_TENSORS(sb_transpose(z, 0, 1), terms.factors, terms.means, terms.inverses,
                      sb_or_one(call, SB_NONE), sb_or_minus_zero(call, SB_NONE)));
    sb_run_sum(call, sums, dy, z, shape);
    sb_run_copy(call, d_weight, sums);
    sb_run_sum(call, sums, dy, SB_NONE, shape);
    sb_run_copy(call, d_bias, sums);
}

sb_status sb_group_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 int64_t groups, float epsilon) {
    sb_call call = sb_call_begin(context, "sb_group_norm_backward");
    const layout l = check_layer(&call, x, weight, groups, epsilon);
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    if (!sb_check_norm_backward(&call, d, dy, x, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    x = by_channel(sb_dense_input(&call, x), l);
    dy = by_channel(sb_dense_input(&call, dy), l);
    sb_tensor dz = dy, dense = sb_dense_output(&call, dx);
    if (sb_is_present(weight)) {
        dz = sb_is_present(dx) ? by_channel(dense, l) : sb_scratch(&call, SB_FLOAT32, 3, dy.shape);
        sb_map(&call, SB_MAP(map_multiply), SB_TENSORS(dz, dy, sb_insert_axis(weight, -1)));
    }
    const sb_terms rows =
        sb_run_normalize_backward(&call, dense, by_group(dz, l), by_group(x, l), epsilon);
    sb_commit_output(&call, dx, dense);
    if (sb_is_present(d_weight) || sb_is_present(d_bias))
        sum_channels(&call, d_weight, d_bias,
                     (sb_terms){.x = dy,
                                .factors = x,
                                .means = for_each_plane(&call, rows.means, l),
                                .inverses = for_each_plane(&call, rows.inverses, l)},
                     l);
    return sb_call_end(&call);
}
