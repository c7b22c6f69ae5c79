// Batch normalisation, from sums and element-wise ops. Inside, x is [batch, channels, plane] and a
// value for each channel is [channels, 1].
#include "ops/norm/batch_norm.h"
#include "ops/conv/geometry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/norm/normalization.h"
#include "ops/random/random.h"
#include "schedule/elementwise/copy.h"

#include <samebits/scalar.h>

static sb_tensor by_channel(sb_tensor dense) {
    return sb_reshape(dense, SB_SHAPE(dense.shape[0], dense.shape[1], sb_plane_size(dense)));
}

static sb_tensor per_channel(sb_call *call, sb_tensor x) {
    return sb_scratch(call, SB_FLOAT32, SB_SHAPE(x.shape[1], 1));
}

static sb_tensor column_of(sb_tensor vector) {
    return sb_is_present(vector) ? sb_insert_axis(vector, 1) : vector;
}

// Returns scratch [copies, channels]. A sum over planes reads a value for each plane, so the
// statistic is then stored once for each sample of the batch.
static sb_tensor statistic_of(sb_call *call, sb_tensor x) {
    const int64_t copies = sb_plane_size(x) == 1 ? 1 : sb_larger(x.shape[0], 1);
    return sb_scratch(call, SB_FLOAT32, SB_SHAPE(copies, x.shape[1]));
}

static sb_tensor first_copy(sb_tensor statistic) {
    return column_of(sb_select(statistic, 0, 0));
}

void sb_run_channel_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms) {
    const sb_tensor x = terms.x;
    const sb_reduction over_batch = {1, x.shape[0], x.shape[1]};
    if (sb_plane_size(x) == 1) {
        terms.strides.inner = 1;
        sb_run_sum_of_terms(call, y, plain_sums, terms, over_batch);
        return;
    }
    sb_tensor planes = sb_scratch(call, SB_FLOAT32, 2, x.shape),
              plain =
                  sb_is_present(plain_sums) ? sb_scratch(call, SB_FLOAT32, 2, x.shape) : SB_NONE;
    sb_run_sum_of_terms(call, planes, plain, terms,
                        (sb_reduction){x.shape[0] * x.shape[1], sb_plane_size(x), 1});
    sb_run_sum(call, y, planes, SB_NONE, over_batch);
    if (sb_is_present(plain_sums))
        sb_run_sum(call, plain_sums, plain, SB_NONE, over_batch);
}

static void update_running(sb_call *call, sb_tensor running, sb_tensor sum, int64_t count,
                           float momentum) {
    if (!sb_is_present(running))
        return;
    sb_map(
        call,
        SB_MAP_WITH(map_update_running, .count = sb_scalar_from_int(count), .momentum = momentum),
        SB_TENSORS(running, sum));
}

// The mean and the inverse standard deviation, in the shape that statistic_of gives.
typedef struct statistics {
    sb_tensor mean, inverse;
} statistics;

// Also updates those running statistics that the options have, unless they are frozen.
static statistics find_statistics(sb_call *call, sb_tensor x, const sb_batch_norm_options *o) {
    const statistics s = {.mean = statistic_of(call, x), .inverse = statistic_of(call, x)};
    if (o->frozen) {
        sb_run_copy(call, s.mean, o->running_mean);
        sb_run_rstd(call, s.inverse, o->running_variance, 1, o->epsilon);
        return s;
    }
    const int64_t count = x.shape[0] * x.shape[2];
    const sb_tensor sum = sb_scratch(call, SB_FLOAT32, 1, x.shape + 1);
    sb_run_channel_sum(call, sum, SB_NONE, (sb_terms){.x = x});
    update_running(call, o->running_mean, sum, count, o->momentum);
    sb_run_divide_by(call, s.mean, sum, count);
    sb_run_channel_sum(call, sum, SB_NONE, (sb_terms){.x = x, .means = s.mean});
    update_running(call, o->running_variance, sum, count - 1, o->momentum);
    sb_run_rstd(call, s.inverse, sum, count, o->epsilon);
    return s;
}

// Returns an output as a column, or scratch if it is absent.
static sb_tensor channel_output(sb_call *call, sb_tensor vector, sb_tensor x) {
    return sb_is_present(vector) ? column_of(vector) : per_channel(call, x);
}

// `running_flags` say whether this pass reads or writes running statistics that are not frozen.
static bool check_layer(sb_call *call, sb_tensor x, sb_tensor weight,
                        const sb_batch_norm_options *o, int running_flags) {
    sb_require(call, o != NULL, "the options are NULL");
    if (!o)
        return false;
    sb_check_norm_inputs(call, x, weight, SB_NORM_CHANNELS, o->epsilon);
    const int flags = o->frozen ? SB_IN : SB_OPTIONAL | running_flags;
    sb_check_floats(call, "running_mean", o->running_mean, flags, 1, x.shape + 1);
    sb_check_floats(call, "running_variance", o->running_variance, flags, 1, x.shape + 1);
    sb_check_probability(call, "the momentum", o->momentum);
    sb_require_cause(call, SB_CAUSE_SHAPE, o->frozen || x.shape[0] * sb_plane_size(x) > 1,
                     "x has shape %s, and training needs more than one value in each channel",
                     sb_shape_text(x).text);
    return sb_call_ok(call);
}

sb_status sb_batch_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, const sb_batch_norm_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_batch_norm");
    if (!check_layer(&call, x, weight, options, SB_OUT) ||
        !sb_check_norm_forward(&call, y, x, bias, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    sb_tensor dense = sb_dense_output(&call, y);
    x = by_channel(sb_dense_input(&call, x));
    const statistics s = find_statistics(&call, x, options);
    sb_map(&call, SB_MAP(map_normalize),
           SB_TENSORS(by_channel(dense), x, first_copy(s.mean), first_copy(s.inverse),
                      sb_or_one(&call, column_of(weight)),
                      sb_or_minus_zero(&call, column_of(bias))));
    sb_commit_output(&call, y, dense);
    return sb_call_end(&call);
}

sb_status sb_batch_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 const sb_batch_norm_options *options) {
    sb_call call = sb_call_begin_with_halves(context, "sb_batch_norm_backward");
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    if (!check_layer(&call, x, weight, options, SB_IN) ||
        !sb_check_norm_backward(&call, d, dy, x, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    x = by_channel(sb_dense_input(&call, x));
    dy = by_channel(sb_dense_input(&call, dy));
    const sb_batch_norm_options without_updates = {.epsilon = options->epsilon};
    const statistics s = find_statistics(&call, x, options->frozen ? options : &without_updates);
    // With z for the normalised x, these are the sums of dy * z and of dy, and then their means.
    const sb_tensor gz = per_channel(&call, x), g = per_channel(&call, x),
                    gain = per_channel(&call, x), inverse = first_copy(s.inverse);
    sb_run_channel_sum(&call, gz, g,
                       (sb_terms){.x = dy, .factors = x, .means = s.mean, .inverses = s.inverse});
    sb_map(&call,
           SB_MAP_WITH(map_channel_gradients, .value = sb_scalar_from_int(x.shape[0] * x.shape[2])),
           SB_TENSORS(channel_output(&call, d_weight, x), channel_output(&call, d_bias, x), gain,
                      gz, g, inverse, sb_or_one(&call, column_of(weight))));
    if (!sb_is_present(dx))
        return sb_call_end(&call);

    const sb_tensor dense = sb_dense_output(&call, dx);
    if (options->frozen)
        sb_map(&call, SB_MAP(map_multiply), SB_TENSORS(by_channel(dense), dy, gain));
    else
        sb_map(&call, SB_MAP(map_normalize_backward),
               SB_TENSORS(by_channel(dense), dy, x, first_copy(s.mean), inverse, g, gz, gain));
    sb_commit_output(&call, dx, dense);
    return sb_call_end(&call);
}
