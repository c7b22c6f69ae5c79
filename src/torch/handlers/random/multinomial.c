// Handles multinomial. Without replacement it takes one integer from the generator, as a seed. With
// replacement it takes one for each sample.
#include "torch/tensors.h"

#include <math.h>

// Returns whether each row of weights[rows, classes] is finite, not negative, and not all zero.
static bool are_valid(sb_aten_call *call, sb_tensor weights) {
    const int64_t rows = weights.shape[0];
    const sb_tensor found = sb_aten_new(call, SB_FLOAT32, SB_SHAPE(2, rows));
    SB_ATEN_RUN(call, sb_min, sb_select(found, 0, 0), weights, 1);
    SB_ATEN_RUN(call, sb_max, sb_select(found, 0, 1), weights, 1);
    struct {
        float lowest, lowest_maximum, highest;
    } ends = {0};
    const sb_tensor of_all = sb_aten_new(call, SB_FLOAT32, SB_SHAPE(3));
    SB_ATEN_RUN(call, sb_min, sb_slice(of_all, 0, 0, 2), found, 1);
    SB_ATEN_RUN(call, sb_max, sb_select(of_all, 0, 2), sb_select(found, 0, 1), 0);
    SB_ATEN_RUN(call, sb_read, &ends, sizeof ends, of_all);
    return ends.lowest >= 0 && ends.lowest_maximum > 0 && isfinite(ends.highest);
}

static int64_t fewest_nonzeros(sb_aten_call *call, sb_tensor weights) {
    const sb_tensor counts = sb_aten_new(call, SB_INT64, SB_SHAPE(weights.shape[0]));
    const sb_tensor lowest = sb_aten_new(call, SB_INT64, 0, NULL);
    SB_ATEN_RUN(call, sb_sum, counts, sb_aten_cast(call, weights, SB_BOOL), 1);
    SB_ATEN_RUN(call, sb_min, lowest, counts, 0);
    int64_t fewest = 0;
    SB_ATEN_RUN(call, sb_read, &fewest, sizeof fewest, lowest);
    return fewest;
}

static void sample_with_replacement(sb_aten_call *call, sb_tensor y, sb_tensor weights) {
    const int64_t count = sb_element_count(y), classes = weights.shape[1];
    int64_t *integers = sb_aten_allocate(call, (size_t)count, sizeof *integers);
    for (int64_t i = 0; integers && i < count; i++)
        integers[i] = (int64_t)sb_aten_random(call).seed;
    const sb_tensor points = sb_aten_new_shaped(call, SB_INT64, y);
    const sb_tensor ends = sb_aten_new_shaped(call, SB_INT64, weights);
    SB_ATEN_RUN(call, sb_write, points, integers, (size_t)count * sizeof *integers);
    SB_ATEN_RUN(call, sb_cumulative_weights, ends, weights);
    SB_ATEN_RUN(call, sb_floor_remainder, points, points, sb_slice(ends, 1, classes - 1, 1));
    SB_ATEN_RUN(call, sb_search_sorted, y, ends, points, true);
}

// Weights in float64, as those of WeightedRandomSampler are, are rounded to float32.
SB_ATEN_HANDLER(multinomial, self, num_samples, replacement) {
    const sb_tensor x = args->self.tensor;
    const int64_t samples = args->num_samples.integer;
    const bool replaces = args->replacement.integer;
    if (!sb_aten_require(call, x.rank > 0 && x.shape[x.rank - 1] > 0, SB_CAUSE_SHAPE,
                         "the weights must have a last axis that is not empty"))
        return;
    sb_tensor shape = x;
    shape.shape[x.rank - 1] = samples;
    const sb_tensor y = sb_aten_new_shaped(call, SB_INT64, shape);
    const int64_t classes = x.shape[x.rank - 1], rows = sb_element_count(x) / classes;
    const sb_tensor chosen = sb_aten_reshape(call, y, SB_SHAPE(rows, samples));
    const sb_tensor weights =
        sb_aten_reshape(call, sb_aten_cast(call, x, SB_FLOAT32), SB_SHAPE(rows, classes));
    const bool can_draw =
        rows == 0 || (are_valid(call, weights) &&
                      (replaces || samples <= 1 || fewest_nonzeros(call, weights) >= samples));
    if (!sb_aten_require(call, can_draw, SB_CAUSE_VALUE,
                         "the weights must be finite and not negative, and enough above zero"))
        return;
    if (!replaces)
        SB_ATEN_RUN(call, sb_random_choice, chosen, weights, sb_aten_random(call));
    else if (sb_element_count(y) > 0)
        sample_with_replacement(call, chosen, weights);
    sb_aten_return(call, y);
}
