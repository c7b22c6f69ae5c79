// Launches cl/norm/group_norm.cl.
#include "schedule/norm/group_norm.h"
#include "runtime/rounding.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce.h"

#include <samebits/scalar.h>

enum {
    MOST_VECTORS = 1 << 18,     // in one sum, which the levels of cl/cpu/sums.h can hold
    ITERATIONS_PER_VECTOR = 8,  // over all of a kernel's passes
    VECTORS_PER_PLANE = 4,      // what starting a plane is worth
    FEWEST_SUMMED_VECTORS = 16, // A smaller plane is not worth a sum of its own.
    MOST_FOR_ONE_CORE = 1 << 16,
};

static int64_t iterations_for(const sb_call *call, int64_t planes, int64_t plane) {
    return planes * (plane / sb_target_of(call)->lanes + VECTORS_PER_PLANE) * ITERATIONS_PER_VECTOR;
}

static group_norm_args sizes_of(const sb_groups *groups) {
    const int64_t *shape = groups->x.shape, planes = shape[1] / groups->count;
    return (group_norm_args){.x = {&groups->x},
                             .batch = shape[0],
                             .channels = shape[1],
                             .plane = shape[2],
                             .planes = planes,
                             .count = sb_scalar_from_int(planes * shape[2]),
                             .epsilon = sb_narrowed(groups->epsilon)};
}

bool sb_fuses_group_norm(const sb_call *call, const sb_groups *groups) {
    const int64_t elements = sb_element_count(groups->x);
    if (!sb_call_ok(call) || sb_target_of(call)->gpu || groups->x.dtype == SB_FLOAT64 ||
        elements == 0)
        return false;
    const sb_target *target = sb_target_of(call);
    const group_norm_args s = sizes_of(groups);
    const int64_t iterations = iterations_for(call, sb_larger(s.planes, s.batch), s.plane);
    const bool fills_cores = 2 * s.batch * groups->count > target->compute_units;
    return 2 * s.plane >= target->lanes && (fills_cores || elements <= MOST_FOR_ONE_CORE) &&
           iterations <= (int64_t)MOST_VECTORS * ITERATIONS_PER_VECTOR &&
           iterations * (target->lanes + 1) <= sb_iteration_budget(call);
}

static void launch_rows(sb_call *call, const sb_kernel *kernel, const group_norm_args *args) {
    sb_launch_grid(call, (sb_task){{kernel}, .args = args},
                   (sb_grid){.rows = args->batch * args->channels / args->planes,
                             .columns = 1,
                             .iterations = iterations_for(call, args->planes, args->plane)});
}

// Returns the statistics as dense float32. y is optional.
static sb_norm_statistics normalize(sb_call *call, sb_tensor y, sb_norm_statistics outputs,
                                    const sb_groups *groups, sb_tensor bias) {
    const int64_t rows = groups->x.shape[0] * groups->count;
    const sb_norm_statistics s = sb_statistics_output(call, outputs, rows);
    const sb_tensor dense = sb_dense_output(call, y), weight = sb_dense_input(call, groups->weight);
    bias = sb_dense_input(call, bias);
    group_norm_args args = sizes_of(groups);
    args.y.tensor = &dense;
    args.weight.tensor = &weight;
    args.bias.tensor = &bias;
    args.means.tensor = &s.mean;
    args.inverses.tensor = &s.inverse;
    launch_rows(call, SB_KERNEL(group_norm_rows), &args);
    sb_commit_output(call, y, dense);
    sb_commit_statistics(call, outputs, s);
    return s;
}

void sb_launch_group_norm(sb_call *call, sb_tensor y, sb_norm_statistics statistics,
                          const sb_groups *groups, sb_tensor bias) {
    normalize(call, y, statistics, groups, bias);
}

void sb_launch_group_norm_backward(sb_call *call, sb_norm_gradients d, sb_tensor dy,
                                   const sb_groups *groups, sb_norm_statistics statistics) {
    const sb_norm_statistics s = sb_is_present(statistics.mean)
                                     ? sb_statistics_input(call, statistics)
                                     : normalize(call, SB_NONE, statistics, groups, SB_NONE);
    const sb_norm_gradients dense = sb_gradients_output(call, d);
    const sb_tensor weight = sb_dense_input(call, groups->weight);
    group_norm_args args = sizes_of(groups);
    args.dx.tensor = &dense.x;
    args.d_weight.tensor = &dense.weight;
    args.d_bias.tensor = &dense.bias;
    args.dy.tensor = &dy;
    args.weight.tensor = &weight;
    args.means.tensor = &s.mean;
    args.inverses.tensor = &s.inverse;
    // A channel's tree splits at the planes if their size is a power of two.
    const bool sums_planes =
        sb_is_present(d.x) && d.weight.dtype == SB_FLOAT32 && d.bias.dtype == SB_FLOAT32 &&
        (args.plane & (args.plane - 1)) == 0 &&
        args.plane >= (int64_t)FEWEST_SUMMED_VECTORS * sb_target_of(call)->lanes;
    const sb_tensor sums_gz = sums_planes ? sb_scratch(call, SB_FLOAT32, 2, dy.shape) : SB_NONE;
    const sb_tensor sums_g = sums_planes ? sb_scratch(call, SB_FLOAT32, 2, dy.shape) : SB_NONE;
    args.sums_gz.tensor = &sums_gz;
    args.sums_g.tensor = &sums_g;
    if (sb_is_present(d.x))
        launch_rows(call, SB_KERNEL(group_norm_rows_backward), &args);
    if (sums_planes)
        sb_run_sum_of_terms(call, dense.weight, dense.bias, sb_terms_of_sums(sums_gz, sums_g),
                            (sb_reduction){1, args.batch, args.channels});
    else if (sb_is_present(d.weight) || sb_is_present(d.bias))
        sb_launch_grid(call, (sb_task){{SB_KERNEL(group_norm_channels)}, .args = &args},
                       (sb_grid){.rows = args.channels,
                                 .columns = 1,
                                 .iterations = iterations_for(call, args.batch, args.plane)});
    sb_commit_gradients(call, d, dense);
}
