// Batch normalisation, from sums and element-wise ops unless the schedule fuses them. Inside, x is
// [batch, channels, plane].
#include "ops/norm/batch_norm.h"
#include "ops/conv/geometry.h"
#include "ops/random/random.h"
#include "schedule/elementwise/copy.h"
#include "schedule/norm/batch_norm.h"

sb_tensor sb_by_channel(sb_tensor dense) {
    return sb_reshape(dense, SB_SHAPE(dense.shape[0], dense.shape[1], sb_plane_size(dense)));
}

static sb_tensor per_channel(sb_call *call, sb_tensor x) {
    return sb_norm_scratch(call, x, 1, x.shape + 1);
}

// Returns an output, or scratch if it is absent.
static sb_tensor or_per_channel(sb_call *call, sb_tensor vector, sb_tensor x) {
    return sb_is_present(vector) ? vector : per_channel(call, x);
}

static sb_norm_statistics as_columns(sb_norm_statistics s) {
    return (sb_norm_statistics){.mean = sb_as_column(s.mean), .inverse = sb_as_column(s.inverse)};
}

// A sum over planes reads a value for each plane, so a statistic is then stored once for each
// sample of the batch.
static int64_t copies_of_statistic(sb_tensor x) {
    return x.shape[2] == 1 ? 1 : sb_larger(x.shape[0], 1);
}

static sb_tensor repeated(sb_call *call, sb_tensor statistic, sb_tensor x) {
    return sb_float32_input(call,
                            sb_broadcast(statistic, SB_SHAPE(copies_of_statistic(x), x.shape[1])));
}

void sb_run_channel_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms) {
    const sb_tensor x = terms.x;
    const sb_reduction over_batch = {1, x.shape[0], x.shape[1]};
    if (sb_plane_size(x) == 1) {
        terms.strides.inner = 1;
        sb_norm_sum(call, y, plain_sums, terms, over_batch);
        return;
    }
    sb_tensor planes = sb_norm_scratch(call, x, 2, x.shape),
              plain = sb_is_present(plain_sums) ? sb_norm_scratch(call, x, 2, x.shape) : SB_NONE;
    sb_norm_sum(call, planes, plain, terms,
                (sb_reduction){x.shape[0] * x.shape[1], sb_plane_size(x), 1});
    sb_norm_sum(call, y, plain_sums, sb_terms_of_sums(planes, plain), over_batch);
}

// Returns the statistics in float32 or float64, and stores them in the optional outputs. It also
// updates the running statistics, and leaves the sums of the squared deviations in `squares`.
static sb_norm_statistics batch_statistics(sb_call *call, sb_norm_statistics outputs,
                                           sb_tensor squares, sb_tensor x,
                                           const sb_batch_norm_settings *settings) {
    const int64_t count = x.shape[0] * x.shape[2];
    const sb_tensor sum = per_channel(call, x),
                    inverse = sb_float32_output(call, or_per_channel(call, outputs.inverse, x)),
                    means = sb_norm_scratch(call, x, SB_SHAPE(copies_of_statistic(x), x.shape[1]));
    sb_run_channel_sum(call, sum, SB_NONE, (sb_terms){.x = x});
    sb_norm_update(call, settings->running_mean, sum, count, settings->momentum);
    sb_norm_divide(call, means, sum, count);
    sb_run_channel_sum(call, squares, SB_NONE, (sb_terms){.x = x, .means = means});
    sb_norm_update(call, settings->running_variance, squares, count - 1, settings->momentum);
    sb_norm_inverse(call, inverse, squares, count, settings->epsilon);
    const sb_norm_statistics s = {.mean = sb_select(means, 0, 0), .inverse = inverse};
    sb_commit_output(call, outputs.mean, s.mean);
    sb_commit_output(call, outputs.inverse, s.inverse);
    return s;
}

static sb_norm_statistics frozen_statistics(sb_call *call, sb_tensor x,
                                            const sb_batch_norm_settings *settings) {
    const sb_norm_statistics s = {.mean = sb_float32_input(call, settings->running_mean),
                                  .inverse = per_channel(call, x)};
    sb_norm_inverse(call, s.inverse, settings->running_variance, 1, settings->epsilon);
    return s;
}

void sb_run_gradient_sums(sb_call *call, sb_tensor sum_gz, sb_tensor sum_g, sb_tensor dy,
                          sb_tensor x, sb_norm_statistics statistics) {
    sb_run_channel_sum(call, sum_gz, sum_g,
                       (sb_terms){.x = dy,
                                  .factors = x,
                                  .means = repeated(call, statistics.mean, x),
                                  .inverses = repeated(call, statistics.inverse, x)});
}

void sb_run_batch_norm_output(sb_call *call, sb_tensor y, sb_tensor x,
                              sb_norm_statistics statistics, sb_tensor weight, sb_tensor bias) {
    const sb_tensor dense = sb_dense_output(call, y);
    sb_norm_output(call, sb_by_channel(dense), x, as_columns(statistics), sb_as_column(weight),
                   sb_as_column(bias));
    sb_commit_output(call, y, dense);
}

void sb_run_batch_norm_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                sb_norm_statistics statistics, sb_norm_slopes slopes) {
    const sb_tensor dense = sb_dense_output(call, dx), gain = sb_as_column(slopes.gain);
    if (sb_is_present(slopes.mean_g))
        sb_norm_input_gradient(call, sb_by_channel(dense), dy, x, as_columns(statistics),
                               (sb_norm_slopes){.mean_g = sb_as_column(slopes.mean_g),
                                                .mean_gz = sb_as_column(slopes.mean_gz),
                                                .gain = gain});
    else
        sb_norm_scale(call, sb_by_channel(dense), dy, gain);
    sb_commit_output(call, dx, dense);
}

void sb_check_channels(sb_call *call, const char *name, sb_tensor vector, int flags, sb_tensor x) {
    sb_check_norm_operand(call, name, vector, flags, x, 1, x.shape + 1);
}

bool sb_check_batch_norm(sb_call *call, sb_tensor x, sb_tensor weight,
                         const sb_batch_norm_settings *settings, int running_flags) {
    sb_require(call, settings != NULL, "the options are NULL");
    if (!settings)
        return false;
    sb_check_norm_inputs(call, x, weight, SB_NORM_CHANNELS, settings->epsilon);
    const int flags = settings->frozen ? SB_IN : SB_OPTIONAL | running_flags;
    sb_check_channels(call, "running_mean", settings->running_mean, flags, x);
    sb_check_channels(call, "running_variance", settings->running_variance, flags, x);
    sb_check_probability(call, "the momentum", sb_narrowed(settings->momentum));
    return sb_call_ok(call);
}

// Checks that a layer which is not frozen has at least that many values in each channel.
static void check_count(sb_call *call, sb_tensor x, const sb_batch_norm_settings *settings,
                        int64_t fewest) {
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     settings->frozen || x.shape[0] * sb_plane_size(x) >= fewest,
                     "x has shape %s, and training needs %s value in each channel",
                     sb_shape_text(x).text, fewest > 1 ? "more than one" : "a");
}

// What an entry point says besides its operands. Only the ops that are named for the statistics
// have them.
typedef struct request {
    const char *op;
    const sb_batch_norm_settings *settings;
    bool has_statistics;
    sb_norm_statistics statistics;
} request;

// `flags` say whether this pass reads or writes statistics.
static bool check_layer(sb_call *call, const request *r, sb_tensor x, sb_tensor weight, int flags) {
    if (!sb_check_batch_norm(call, x, weight, r->settings, flags))
        return false;
    check_count(call, x, r->settings, r->has_statistics ? 1 : 2);
    if (r->has_statistics && !r->settings->frozen)
        sb_check_norm_statistics(call, r->statistics, flags, x, 1, x.shape + 1);
    return sb_call_ok(call);
}

static sb_status forward(sb_context *context, const request *r, sb_tensor y, sb_tensor x,
                         sb_tensor weight, sb_tensor bias) {
    sb_call call = sb_call_begin_with_halves(context, r->op);
    if (!check_layer(&call, r, x, weight, SB_OUT) ||
        !sb_check_norm_forward(&call, y, x, bias, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    x = sb_by_channel(sb_dense_input(&call, x));
    if (!r->settings->frozen &&
        sb_launch_batch_norm(&call, y, r->statistics, x, weight, bias, r->settings))
        return sb_call_end(&call);
    const sb_norm_statistics s =
        r->settings->frozen
            ? frozen_statistics(&call, x, r->settings)
            : batch_statistics(&call, r->statistics, per_channel(&call, x), x, r->settings);
    sb_run_batch_norm_output(&call, y, x, s, weight, bias);
    return sb_call_end(&call);
}

static sb_norm_statistics statistics_of_forward_pass(sb_call *call, const request *r, sb_tensor x) {
    if (r->settings->frozen)
        return frozen_statistics(call, x, r->settings);
    if (r->has_statistics)
        return r->statistics;
    const sb_batch_norm_settings without_updates = {.epsilon = r->settings->epsilon};
    return batch_statistics(call, r->statistics, per_channel(call, x), x, &without_updates);
}

static sb_status backward(sb_context *context, const request *r, sb_norm_gradients d, sb_tensor dy,
                          sb_tensor x, sb_tensor weight) {
    sb_call call = sb_call_begin_with_halves(context, r->op);
    if (!check_layer(&call, r, x, weight, SB_IN) ||
        !sb_check_norm_backward(&call, d, dy, x, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    x = sb_by_channel(sb_dense_input(&call, x));
    dy = sb_by_channel(sb_dense_input(&call, dy));
    const sb_norm_statistics s = statistics_of_forward_pass(&call, r, x);
    if (sb_launch_batch_norm_backward(&call, d, dy, x, weight, s, r->settings->frozen))
        return sb_call_end(&call);
    const sb_norm_slopes slopes = {.mean_g = per_channel(&call, x),
                                   .mean_gz = per_channel(&call, x),
                                   .gain = per_channel(&call, x)};
    sb_run_gradient_sums(&call, slopes.mean_gz, slopes.mean_g, dy, x, s);
    sb_norm_channel_gradients(&call, or_per_channel(&call, d.weight, x),
                              or_per_channel(&call, d.bias, x), slopes, s.inverse, weight,
                              x.shape[0] * x.shape[2]);
    if (sb_is_present(d.x))
        sb_run_batch_norm_gradient(&call, d.x, dy, x, s,
                                   r->settings->frozen ? (sb_norm_slopes){.gain = slopes.gain}
                                                       : slopes);
    return sb_call_end(&call);
}

// Returns `settings`, filled from the options, or NULL if those are NULL.
static const sb_batch_norm_settings *from_options(sb_batch_norm_settings *settings,
                                                  const sb_batch_norm_options *options) {
    if (!options)
        return NULL;
    *settings = (sb_batch_norm_settings){.running_mean = options->running_mean,
                                         .running_variance = options->running_variance,
                                         .momentum = sb_widened(options->momentum),
                                         .epsilon = sb_widened(options->epsilon),
                                         .frozen = options->frozen};
    return settings;
}

sb_status sb_batch_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                        sb_tensor bias, const sb_batch_norm_options *options) {
    sb_batch_norm_settings settings;
    const request r = {.op = "sb_batch_norm", .settings = from_options(&settings, options)};
    return forward(context, &r, y, x, weight, bias);
}

sb_status sb_batch_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                 sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight,
                                 const sb_batch_norm_options *options) {
    sb_batch_norm_settings settings;
    const request r = {.op = "sb_batch_norm_backward",
                       .settings = from_options(&settings, options)};
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    return backward(context, &r, d, dy, x, weight);
}

sb_status sb_batch_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor mean,
                                        sb_tensor inverse_deviation, sb_tensor x, sb_tensor weight,
                                        sb_tensor bias, const sb_batch_norm_settings *settings) {
    const request r = {.op = "sb_batch_norm_with_statistics",
                       .settings = settings,
                       .has_statistics = true,
                       .statistics = {mean, inverse_deviation}};
    return forward(context, &r, y, x, weight, bias);
}

sb_status sb_batch_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                 sb_tensor d_weight, sb_tensor d_bias, sb_tensor dy,
                                                 sb_tensor x, sb_tensor weight, sb_tensor mean,
                                                 sb_tensor inverse_deviation,
                                                 const sb_batch_norm_settings *settings) {
    const request r = {.op = "sb_batch_norm_backward_from_statistics",
                       .settings = settings,
                       .has_statistics = true,
                       .statistics = {mean, inverse_deviation}};
    const sb_norm_gradients d = {.x = dx, .weight = d_weight, .bias = d_bias};
    return backward(context, &r, d, dy, x, weight);
}

sb_status sb_batch_statistics(sb_context *context, sb_tensor mean, sb_tensor inverse_deviation,
                              sb_tensor variance, sb_tensor x,
                              const sb_batch_norm_settings *settings) {
    sb_call call = sb_call_begin_with_halves(context, "sb_batch_statistics");
    const sb_norm_statistics outputs = {mean, inverse_deviation};
    if (!sb_check_batch_norm(&call, x, SB_NONE, settings, SB_OUT))
        return sb_call_end(&call);
    sb_require(&call, !settings->frozen, "a frozen layer has no statistics of the batch");
    check_count(&call, x, settings, 1);
    sb_check_norm_statistics(&call, outputs, SB_OUT | SB_OPTIONAL, x, 1, x.shape + 1);
    sb_check_channels(&call, "variance", variance, SB_OUT | SB_OPTIONAL, x);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    x = sb_by_channel(sb_dense_input(&call, x));
    const sb_tensor squares = per_channel(&call, x);
    batch_statistics(&call, outputs, squares, x, settings);
    if (sb_is_present(variance))
        sb_norm_divide(&call, variance, squares, x.shape[0] * x.shape[2]);
    return sb_call_end(&call);
}
