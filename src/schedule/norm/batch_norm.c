// Launches cl/norm/batch_norm.cl: three kernels forward, and two backward.
#include "schedule/norm/batch_norm.h"
#include "runtime/rounding.h"
#include "schedule/reduce/reduce.h"
#include "schedule/reduce/rows.h"

#include <samebits/scalar.h>

// Each team reads a value for each sample besides its plane, so the batch must not outweigh that.
enum { MOST_SAMPLES_PER_ELEMENT = 4, SMALL_BATCH = 64 };

static sb_rows planes_of(sb_tensor x) {
    return (sb_rows){.shape = {x.shape[0] * x.shape[1], x.shape[2], 1}, .other_length = x.shape[0]};
}

static bool suits_teams(const sb_call *call, sb_tensor x) {
    return sb_call_ok(call) && sb_target_of(call)->gpu && x.dtype != SB_FLOAT64 &&
           sb_element_count(x) > 0 && x.shape[2] > 1 &&
           x.shape[0] <= sb_larger(MOST_SAMPLES_PER_ELEMENT * x.shape[2], SMALL_BATCH);
}

static batch_norm_rule rule_of(sb_tensor x) {
    const int64_t count = x.shape[0] * x.shape[2];
    return (batch_norm_rule){.batch = x.shape[0],
                             .channels = x.shape[1],
                             .count = sb_scalar_from_int(count),
                             .unbiased_count = sb_scalar_from_int(count - 1)};
}

static sb_tensor per_plane(sb_call *call, sb_tensor x) {
    return sb_scratch(call, SB_FLOAT32, 2, x.shape);
}

bool sb_launch_batch_norm(sb_call *call, sb_tensor y, sb_norm_statistics statistics, sb_tensor x,
                          sb_tensor weight, sb_tensor bias,
                          const sb_batch_norm_settings *settings) {
    if (!suits_teams(call, x))
        return false;
    const sb_tensor dense = sb_dense_output(call, y);
    const sb_norm_statistics s = sb_statistics_output(call, statistics, x.shape[1]);
    const sb_tensor running_mean = sb_dense_input(call, settings->running_mean),
                    running_variance = sb_dense_input(call, settings->running_variance);
    const sb_tensor sums = per_plane(call, x), squares = per_plane(call, x);
    weight = sb_dense_input(call, weight);
    bias = sb_dense_input(call, bias);
    batch_norm_args args = {.y = {&dense},
                            .x = {&x},
                            .means = {&s.mean},
                            .inverses = {&s.inverse},
                            .weight = {&weight},
                            .bias = {&bias},
                            .running_mean = {&running_mean},
                            .running_variance = {&running_variance},
                            .sums = {&sums},
                            .squares = {&squares},
                            .rule = rule_of(x)};
    args.rule.epsilon = sb_narrowed(settings->epsilon);
    args.rule.momentum = sb_narrowed(settings->momentum);
    const sb_task deviate = {{SB_KERNEL(batch_norm_squares)}, .args = &args},
                  normalize = {{SB_KERNEL(batch_norm_output)}, .args = &args};
    const sb_rows planes = planes_of(x);
    // A running statistic must change only once, so both kernels must fit before either runs.
    if (!sb_rows_fit(call, deviate, planes) || !sb_rows_fit(call, normalize, planes))
        return false;
    sb_run_sum(call, sums, x, SB_NONE, planes.shape);
    sb_launch_rows(call, deviate, planes);
    sb_launch_rows(call, normalize, planes);
    sb_commit_output(call, y, dense);
    sb_commit_statistics(call, statistics, s);
    sb_commit_output(call, settings->running_mean, running_mean);
    sb_commit_output(call, settings->running_variance, running_variance);
    return true;
}

bool sb_launch_batch_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy, sb_tensor x,
                                   sb_tensor weight, sb_norm_statistics statistics,
                                   bool is_frozen) {
    if (!suits_teams(call, x))
        return false;
    const sb_norm_gradients dense = sb_gradients_output(call, d);
    const sb_norm_statistics s = sb_statistics_input(call, statistics);
    const sb_tensor sums_gz = per_plane(call, x), sums_g = per_plane(call, x);
    weight = sb_dense_input(call, weight);
    const batch_norm_backward_args args = {.dx = {&dense.x},
                                           .d_weight = {&dense.weight},
                                           .d_bias = {&dense.bias},
                                           .dy = {&dy},
                                           .x = {&x},
                                           .weight = {&weight},
                                           .means = {&s.mean},
                                           .inverses = {&s.inverse},
                                           .sums_gz = {&sums_gz},
                                           .sums_g = {&sums_g},
                                           .rule = rule_of(x),
                                           .is_frozen = is_frozen};
    const sb_task sum = {{SB_KERNEL(batch_norm_gradient_sums)}, .args = &args},
                  finish = {{SB_KERNEL(batch_norm_gradients)}, .args = &args};
    if (!sb_launch_rows(call, sum, planes_of(x)) || !sb_launch_rows(call, finish, planes_of(x)))
        return false;
    sb_commit_gradients(call, d, dense);
    return true;
}
