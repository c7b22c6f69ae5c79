// Handles batch norm, on which PyTorch builds instance norm, and the steps of SyncBatchNorm.
#include "torch/handlers/norms.h"

static sb_tensor new_statistic(sb_aten_call *call, sb_tensor x) {
    return sb_aten_new_channels(call, sb_aten_statistic_type(x), x);
}

// These macros read the arguments that all of PyTorch's forms of batch norm name alike.
#define SETTINGS(args, epsilon_, frozen_)                                                          \
    (&(sb_batch_norm_settings){.running_mean = (args)->running_mean.tensor,                        \
                               .running_variance = (args)->running_var.tensor,                     \
                               .momentum = (args)->momentum.real,                                  \
                               .epsilon = (epsilon_),                                              \
                               .frozen = (frozen_)})
#define FORWARD(call, args, training)                                                              \
    forward(call, (args)->input.tensor, (args)->weight.tensor, (args)->bias.tensor,                \
            SETTINGS(args, (args)->eps.real, !(training)))

// ---- A whole batch ----

// A frozen layer returns empty statistics.
static void forward(sb_aten_call *call, sb_tensor x, sb_tensor weight, sb_tensor bias,
                    const sb_batch_norm_settings *settings) {
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    const sb_tensor mean =
        settings->frozen ? sb_aten_new(call, x.dtype, SB_SHAPE(0)) : new_statistic(call, x);
    const sb_tensor invstd = sb_aten_new_shaped(call, mean.dtype, mean);
    SB_ATEN_RUN(call, sb_batch_norm_with_statistics, y, mean, invstd, x, weight, bias, settings);
    sb_aten_return(call, y);
    sb_aten_return(call, mean);
    sb_aten_return(call, invstd);
}

// The newer forms also return a workspace, which only cuDNN uses.
static void return_reserve(sb_aten_call *call) {
    sb_aten_return(call, sb_aten_new(call, SB_UINT8, SB_SHAPE(0)));
}

SB_ATEN_HANDLER(native_batch_norm, input, weight, bias, running_mean, running_var, training,
                momentum, eps) {
    FORWARD(call, args, args->training.integer);
}

SB_ATEN_HANDLER(_native_batch_norm_legit, input, weight, bias, running_mean, running_var, training,
                momentum, eps) {
    FORWARD(call, args, args->training.integer);
}

SB_ATEN_HANDLER(_native_batch_norm_legit_no_training, input, weight, bias, running_mean,
                running_var, momentum, eps) {
    FORWARD(call, args, false);
}

SB_ATEN_HANDLER(_batch_norm_with_update, input, weight, bias, running_mean, running_var, momentum,
                eps) {
    FORWARD(call, args, true);
    return_reserve(call);
}

SB_ATEN_HANDLER(_batch_norm_no_update, input, weight, bias, running_mean, running_var, momentum,
                eps) {
    FORWARD(call, args, false);
    return_reserve(call);
}

typedef struct {
    sb_tensor dy, x, weight, mean, invstd;
    sb_batch_norm_settings settings;
} backward_operands;

static void backward(sb_aten_call *call, const backward_operands *o,
                     const sb_aten_value *output_mask) {
    const sb_aten_norm_gradients d =
        sb_aten_new_channel_gradients(call, output_mask, o->x, o->weight);
    SB_ATEN_RUN(call, sb_batch_norm_backward_from_statistics, d.x, d.weight, d.bias, o->dy, o->x,
                o->weight, o->mean, o->invstd, &o->settings);
    sb_aten_return_gradients(call, &d);
}

#define BACKWARD(call, args, save_invstd, training)                                                \
    backward(call,                                                                                 \
             &(backward_operands){.dy = (args)->grad_out.tensor,                                   \
                                  .x = (args)->input.tensor,                                       \
                                  .weight = (args)->weight.tensor,                                 \
                                  .mean = (args)->save_mean.tensor,                                \
                                  .invstd = (save_invstd),                                         \
                                  .settings = {.running_mean = (args)->running_mean.tensor,        \
                                               .running_variance = (args)->running_var.tensor,     \
                                               .epsilon = (args)->eps.real,                        \
                                               .frozen = !(training)}},                            \
             &(args)->output_mask)

SB_ATEN_HANDLER(native_batch_norm_backward, grad_out, input, weight, running_mean, running_var,
                save_mean, save_invstd, train, eps, output_mask) {
    BACKWARD(call, args, args->save_invstd.tensor, args->train.integer);
}

// Despite its name, save_var is the inverse standard deviation.
SB_ATEN_HANDLER(batch_norm_backward, grad_out, input, weight, running_mean, running_var, save_mean,
                save_var, update, eps, output_mask, reserve) {
    BACKWARD(call, args, args->save_var.tensor, args->update.integer);
}

SB_ATEN_HANDLER(batch_norm_update_stats, input, running_mean, running_var, momentum) {
    const sb_tensor x = args->input.tensor;
    const sb_tensor mean = new_statistic(call, x), variance = new_statistic(call, x);
    SB_ATEN_RUN(call, sb_batch_statistics, mean, SB_NONE, variance, x, SETTINGS(args, 0, false));
    sb_aten_return(call, mean);
    sb_aten_return(call, variance);
}

// ---- A batch that is split between processes ----

SB_ATEN_HANDLER(batch_norm_stats, input, eps) {
    const sb_tensor x = args->input.tensor;
    const sb_tensor mean = new_statistic(call, x), invstd = new_statistic(call, x);
    SB_ATEN_RUN(call, sb_batch_statistics, mean, invstd, SB_NONE, x,
                &(sb_batch_norm_settings){.epsilon = args->eps.real});
    sb_aten_return(call, mean);
    sb_aten_return(call, invstd);
}

// means and invstds are [parts, channels], and counts is [parts].
static void combine(sb_aten_call *call, sb_tensor means, sb_tensor invstds, sb_tensor counts,
                    const sb_batch_norm_settings *settings) {
    const sb_tensor mean = new_statistic(call, means), invstd = new_statistic(call, means);
    SB_ATEN_RUN(call, sb_combine_batch_statistics, mean, invstd, means, invstds, counts, settings);
    sb_aten_return(call, mean);
    sb_aten_return(call, invstd);
}

SB_ATEN_HANDLER(batch_norm_gather_stats, input, mean, invstd, running_mean, running_var, momentum,
                eps, count) {
    const sb_tensor means = args->mean.tensor;
    const sb_tensor counts = sb_aten_new(call, SB_INT64, 1, means.shape);
    sb_aten_fill(call, counts, &args->count);
    combine(call, means, args->invstd.tensor, counts, SETTINGS(args, args->eps.real, false));
}

SB_ATEN_HANDLER(batch_norm_gather_stats_with_counts, input, mean, invstd, running_mean, running_var,
                momentum, eps, counts) {
    combine(call, args->mean.tensor, args->invstd.tensor, args->counts.tensor,
            SETTINGS(args, args->eps.real, false));
}

SB_ATEN_HANDLER(batch_norm_elemt, input, weight, bias, mean, invstd, eps) {
    const sb_tensor x = args->input.tensor, y = sb_aten_new_shaped(call, x.dtype, x);
    SB_ATEN_RUN(call, sb_batch_norm_from_statistics, y, x, args->weight.tensor, args->bias.tensor,
                args->mean.tensor, args->invstd.tensor);
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(batch_norm_backward_reduce, grad_out, input, mean, invstd, weight, input_g,
                weight_g, bias_g) {
    const sb_tensor x = args->input.tensor;
    const sb_dtype dtype = sb_aten_parameter_type(args->weight.tensor, x);
    const sb_tensor sum_dy = args->input_g.integer ? new_statistic(call, x) : SB_NONE;
    const sb_tensor sum_dy_xmu = args->input_g.integer ? new_statistic(call, x) : SB_NONE;
    const sb_tensor d_weight =
        args->weight_g.integer ? sb_aten_new_channels(call, dtype, x) : SB_NONE;
    const sb_tensor d_bias = args->bias_g.integer ? sb_aten_new_channels(call, dtype, x) : SB_NONE;
    SB_ATEN_RUN(call, sb_batch_norm_backward_sums, sum_dy, sum_dy_xmu, d_weight, d_bias,
                args->grad_out.tensor, x, args->mean.tensor, args->invstd.tensor);
    sb_aten_return(call, sum_dy);
    sb_aten_return(call, sum_dy_xmu);
    sb_aten_return(call, d_weight);
    sb_aten_return(call, d_bias);
}

// SyncBatchNorm passes the counts as [parts, 1].
SB_ATEN_HANDLER(batch_norm_backward_elemt, grad_out, input, mean, invstd, weight, sum_dy,
                sum_dy_xmu, count) {
    const sb_tensor x = args->input.tensor, dx = sb_aten_new_shaped(call, x.dtype, x);
    const sb_tensor counts =
        sb_aten_flatten(call, args->count.tensor, 0, args->count.tensor.rank - 1);
    SB_ATEN_RUN(call, sb_batch_norm_backward_from_sums, dx, args->grad_out.tensor, x,
                args->weight.tensor, args->mean.tensor, args->invstd.tensor, args->sum_dy.tensor,
                args->sum_dy_xmu.tensor, counts);
    sb_aten_return(call, dx);
}
