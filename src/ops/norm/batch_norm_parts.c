// Batch normalisation of a batch that lies in parts, such as one in each process. The caller
// exchanges each part's statistics and sums between these ops.
#include "ops/compose.h"
#include "ops/norm/batch_norm.h"

// Checks counts[parts], and returns them in the type in which a normalisation of x computes.
static sb_tensor check_counts(sb_call *call, sb_tensor counts, sb_tensor x) {
    sb_check_kind(call, "counts", counts, SB_INTEGERS | TYPE_KIND_FLOAT, SB_IN);
    sb_check_rank(call, "counts", counts, 1, 1);
    return sb_call_ok(call) ? sb_as_type(call, counts, sb_working_type(x)) : SB_NONE;
}

// Returns the sum of terms[parts, channels] times counts[parts, 1], as [channels]. An empty part
// adds +0, whatever its terms are.
static sb_tensor weighted_sum(sb_call *call, sb_tensor terms, sb_tensor counts) {
    const sb_tensor products = sb_chosen_or(call, sb_compared_with(call, sb_greater, counts, 0),
                                            sb_binary(call, sb_multiply, terms, counts), 0);
    return sb_select(sb_reduced(call, sb_sum, products, 0), 0, 0);
}

sb_status sb_combine_batch_statistics(sb_context *context, sb_tensor mean,
                                      sb_tensor inverse_deviation, sb_tensor means,
                                      sb_tensor inverse_deviations, sb_tensor counts,
                                      const sb_batch_norm_settings *settings) {
    sb_call call = sb_call_begin_with_halves(context, "sb_combine_batch_statistics");
    sb_check_rank(&call, "means", means, 2, 2);
    if (!sb_check_batch_norm(&call, means, SB_NONE, settings, SB_OUT))
        return sb_call_end(&call);
    sb_require(&call, !settings->frozen, "a frozen layer has no statistics of the batch");
    sb_check_norm_operand(&call, "inverse_deviations", inverse_deviations, SB_IN, means, 2,
                          means.shape);
    sb_check_norm_statistics(&call, (sb_norm_statistics){mean, inverse_deviation}, SB_OUT, means, 1,
                             means.shape + 1);
    sb_check_shape(&call, "counts", counts, 1, means.shape);
    counts = check_counts(&call, counts, means);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_dtype dtype = sb_working_type(means);
    const sb_tensor total = sb_reduced(&call, sb_sum, counts, 0), weights = sb_as_column(counts);
    means = sb_as_type(&call, means, dtype);
    const sb_tensor centre =
        sb_binary(&call, sb_divide, weighted_sum(&call, means, weights), total);

    // A part's squared deviations from the centre average to its variance, plus its own mean's.
    const sb_tensor inverses = sb_as_type(&call, inverse_deviations, dtype);
    const sb_tensor padded = sb_binary(&call, sb_divide, sb_number(&call, dtype, 1),
                                       sb_binary(&call, sb_multiply, inverses, inverses));
    const sb_tensor spreads = sb_with_number(
        &call, sb_maximum, sb_with_number(&call, sb_subtract, padded, settings->epsilon), 0);
    const sb_tensor offsets = sb_binary(&call, sb_subtract, means, centre);
    SB_STEP(&call, sb_fma, spreads, offsets, offsets, spreads);
    const sb_tensor squares = weighted_sum(&call, spreads, weights);

    sb_store(&call, mean, centre);
    sb_norm_inverse(&call, inverse_deviation, sb_binary(&call, sb_divide, squares, total), 1,
                    settings->epsilon);
    sb_norm_update(&call, settings->running_mean, centre, 1, settings->momentum);
    const sb_tensor unbiased =
        sb_binary(&call, sb_divide, squares, sb_with_number(&call, sb_subtract, total, 1));
    sb_norm_update(&call, settings->running_variance, unbiased, 1, settings->momentum);
    return sb_call_end(&call);
}

static void check_part(sb_call *call, sb_tensor x, sb_tensor weight, sb_norm_statistics s) {
    sb_check_norm_inputs(call, x, weight, SB_NORM_CHANNELS, 0);
    sb_check_norm_statistics(call, s, SB_IN, x, 1, x.shape + 1);
}

sb_status sb_batch_norm_from_statistics(sb_context *context, sb_tensor y, sb_tensor x,
                                        sb_tensor weight, sb_tensor bias, sb_tensor mean,
                                        sb_tensor inverse_deviation) {
    sb_call call = sb_call_begin_with_halves(context, "sb_batch_norm_from_statistics");
    const sb_norm_statistics s = {mean, inverse_deviation};
    check_part(&call, x, weight, s);
    if (sb_check_norm_forward(&call, y, x, bias, SB_NORM_CHANNELS))
        sb_run_batch_norm_output(&call, y, sb_by_channel(sb_dense_input(&call, x)), s, weight,
                                 bias);
    return sb_call_end(&call);
}

sb_status sb_batch_norm_backward_sums(sb_context *context, sb_tensor sum_dy,
                                      sb_tensor sum_dy_centred, sb_tensor d_weight,
                                      sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor mean,
                                      sb_tensor inverse_deviation) {
    sb_call call = sb_call_begin_with_halves(context, "sb_batch_norm_backward_sums");
    check_part(&call, x, SB_NONE, (sb_norm_statistics){mean, inverse_deviation});
    sb_check_channels(&call, "sum_dy", sum_dy, SB_OUT | SB_OPTIONAL, x);
    sb_check_channels(&call, "sum_dy_centred", sum_dy_centred, SB_OUT | SB_OPTIONAL, x);
    const sb_norm_gradients d = {.weight = d_weight, .bias = d_bias};
    if (!sb_check_norm_backward(&call, d, dy, x, SB_NORM_CHANNELS))
        return sb_call_end(&call);
    const sb_tensor centred = sb_norm_scratch(&call, x, 1, x.shape + 1),
                    plain = sb_norm_scratch(&call, x, 1, x.shape + 1);
    const sb_norm_statistics unscaled = {.mean = mean,
                                         .inverse = sb_number(&call, sb_working_type(x), 1)};
    sb_run_gradient_sums(&call, centred, plain, sb_by_channel(sb_dense_input(&call, dy)),
                         sb_by_channel(sb_dense_input(&call, x)), unscaled);
    sb_store(&call, sum_dy, plain);
    sb_store(&call, sum_dy_centred, centred);
    sb_store(&call, d_bias, plain);
    if (sb_is_present(d_weight))
        sb_norm_scale(&call, d_weight, centred, inverse_deviation);
    return sb_call_end(&call);
}

sb_status sb_batch_norm_backward_from_sums(sb_context *context, sb_tensor dx, sb_tensor dy,
                                           sb_tensor x, sb_tensor weight, sb_tensor mean,
                                           sb_tensor inverse_deviation, sb_tensor sum_dy,
                                           sb_tensor sum_dy_centred, sb_tensor counts) {
    sb_call call = sb_call_begin_with_halves(context, "sb_batch_norm_backward_from_sums");
    const sb_norm_statistics s = {mean, inverse_deviation};
    check_part(&call, x, weight, s);
    sb_check_channels(&call, "sum_dy", sum_dy, SB_IN, x);
    sb_check_channels(&call, "sum_dy_centred", sum_dy_centred, SB_IN, x);
    sb_require(&call, sb_is_present(dx), "dx is absent");
    sb_check_norm_backward(&call, (sb_norm_gradients){.x = dx}, dy, x, SB_NORM_CHANNELS);
    counts = check_counts(&call, counts, x);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor total = sb_reduced(&call, sb_sum, counts, 0);
    const sb_norm_slopes slopes = {.mean_g = sb_norm_scratch(&call, x, 1, x.shape + 1),
                                   .mean_gz = sb_norm_scratch(&call, x, 1, x.shape + 1),
                                   .gain = sb_norm_scratch(&call, x, 1, x.shape + 1)};
    SB_STEP(&call, sb_divide, slopes.mean_g, sum_dy, total);
    sb_norm_scale(&call, slopes.mean_gz, sum_dy_centred, inverse_deviation);
    SB_STEP(&call, sb_divide, slopes.mean_gz, slopes.mean_gz, total);
    sb_norm_scale(&call, slopes.gain, inverse_deviation, weight);
    sb_run_batch_norm_gradient(&call, dx, sb_by_channel(sb_dense_input(&call, dy)),
                               sb_by_channel(sb_dense_input(&call, x)), s, slopes);
    return sb_call_end(&call);
}
