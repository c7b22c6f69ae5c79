// Random samples whose parameters or weights are tensors.
#include "ops/compose.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"

#include <float.h>

enum { ATTEMPT_ITERATIONS = 160 };

sb_status sb_random_sample(sb_context *context, sb_tensor y, sb_distribution distribution,
                           sb_tensor a, sb_tensor b, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_sample");
    const bool has_b = distribution < SB_EXPONENTIAL || distribution == SB_BINOMIAL;
    sb_require(&call, distribution >= SB_UNIFORM && distribution <= SB_BINOMIAL,
               "the distribution is %d, which is no sb_distribution", (int)distribution);
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_kind(&call, "a", a, TYPE_KIND_FLOAT, SB_IN);
    a = sb_check_broadcast(&call, "a", a, y.rank, y.shape);
    if (has_b) {
        sb_check_kind(&call, "b", b, TYPE_KIND_FLOAT, SB_IN);
        b = sb_check_broadcast(&call, "b", b, y.rank, y.shape);
    }
    sb_require(&call, source.offset <= UINT64_MAX / SAMPLE_ATTEMPTS - (uint64_t)sb_element_count(y),
               "the offset and the count of elements must add up to less than 2^58");
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor samples = sb_float64_copy(&call, a);
    b = has_b ? sb_float64_copy(&call, b) : SB_NONE;
    const sb_task task =
        SB_TASK(sample_float64, .y = {&samples}, .b = {&b}, .seed = source.seed,
                .stream = source.stream, .offset = source.offset, .operation = distribution);
    const int64_t attempts = distribution < SB_GAMMA ? 1 : SAMPLE_ATTEMPTS;
    sb_launch_grid(&call, sb_for_float64_operation(&call, task, distribution),
                   (sb_grid){.rows = 1,
                             .columns = sb_element_count(y),
                             .iterations = attempts * ATTEMPT_ITERATIONS});
    sb_run_float_cast(&call, y, samples);
    return sb_call_end(&call);
}

sb_status sb_random_dirichlet(sb_context *context, sb_tensor y, sb_tensor shapes,
                              sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_dirichlet");
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_any_float(&call, "shapes", shapes, SB_IN, y.rank, y.shape);
    sb_check_axis(&call, "y", y, -1);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor samples = sb_scratch(&call, SB_FLOAT64, y.rank, y.shape);
    SB_STEP(&call, sb_random_sample, samples, SB_GAMMA, shapes, SB_NONE, source);
    SB_STEP(&call, sb_maximum, samples, samples, sb_number(&call, SB_FLOAT64, DBL_MIN));
    sb_store(&call, y,
             sb_binary(&call, sb_divide, samples, sb_reduced(&call, sb_sum, samples, -1)));
    return sb_call_end(&call);
}

// The largest quotients of a weight and an exponential sample are a sample without replacement.
sb_status sb_random_choice(sb_context *context, sb_tensor places, sb_tensor weights,
                           sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_choice");
    sb_check_indices(&call, "places", places, SB_OUT);
    sb_check(&call, "weights", weights, SB_FLOAT32, SB_IN);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor scores = sb_scratch(&call, SB_FLOAT32, weights.rank, weights.shape);
    SB_STEP(&call, sb_random_exponential, scores, 1, source);
    SB_STEP(&call, sb_divide, scores, weights, scores);
    SB_STEP(&call, sb_top_k, SB_NONE, places, scores, -1, false);
    return sb_call_end(&call);
}

sb_status sb_cumulative_weights(sb_context *context, sb_tensor ends, sb_tensor weights) {
    sb_call call = sb_call_begin(context, "sb_cumulative_weights");
    sb_check(&call, "ends", ends, SB_INT64, SB_OUT);
    sb_check_floats(&call, "weights", weights, SB_IN, ends.rank, ends.shape);
    sb_check_axis(&call, "weights", weights, -1);
    if (!sb_call_ok(&call) || sb_element_count(ends) == 0)
        return sb_call_end(&call);
    // The weights become integers whose sum is at most 2^52, which a float64 holds exactly.
    const int64_t largest = ((int64_t)1 << 52) / sb_size_of(weights, -1);
    const sb_tensor shares =
        sb_binary(&call, sb_divide, weights, sb_reduced(&call, sb_max, weights, -1));
    SB_STEP(&call, sb_multiply, shares, shares, sb_number(&call, SB_FLOAT32, (double)largest));
    SB_STEP(&call, sb_cumulative_sum, ends, sb_as_type(&call, shares, SB_INT64), -1);
    return sb_call_end(&call);
}
