// Handles multinomial. Without replacement it takes one integer from the generator, as a seed. With
// replacement it takes one for each sample.
#include "torch/tensors.h"

#include <math.h>

// Up to these sizes, comparing each sample with every class is quicker than a binary search.
enum { FEW_SAMPLES = 4, FEW_COMPARISONS = 1 << 18 };

// Returns whether each row of weights[rows, classes] is finite, not negative, and not all zero.
static bool are_valid(sb_aten_call *call, sb_tensor weights) {
    const int64_t rows = weights.shape[0];
    const sb_tensor found = sb_aten_new(call, SB_FLOAT32, SB_SHAPE(2, rows));
    SB_ATEN_RUN(call, sb_min, sb_select(found, 0, 0), weights, 1);
    SB_ATEN_RUN(call, sb_max, sb_select(found, 0, 1), weights, 1);
    float *extremes = sb_aten_allocate(call, 2 * (size_t)rows, sizeof *extremes);
    SB_ATEN_RUN(call, sb_read, extremes, 2 * (size_t)rows * sizeof *extremes, found);
    bool valid = extremes != NULL;
    for (int64_t row = 0; valid && row < rows; row++)
        valid = extremes[row] >= 0 && extremes[rows + row] > 0 && isfinite(extremes[rows + row]);
    return valid;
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

// These two give y[rows, samples] the number of rising ends[rows, classes] that do not exceed each
// of points[rows, samples]. The last end exceeds every point.
static void search_linearly(sb_aten_call *call, sb_tensor y, sb_tensor ends, sb_tensor points) {
    const sb_tensor is_passed =
        sb_aten_new(call, SB_BOOL, SB_SHAPE(y.shape[0], y.shape[1], ends.shape[1]));
    SB_ATEN_RUN(call, sb_less_equal, is_passed, sb_insert_axis(ends, 1), sb_insert_axis(points, 2));
    SB_ATEN_RUN(call, sb_sum, y, is_passed, 2);
}

static void search_by_halves(sb_aten_call *call, sb_tensor y, sb_tensor ends, sb_tensor points) {
    const sb_tensor probes = sb_aten_new_shaped(call, SB_INT64, y);
    const sb_tensor found = sb_aten_new_shaped(call, SB_INT64, y);
    const sb_tensor is_passed = sb_aten_new_shaped(call, SB_BOOL, y);
    // Until the last step, y is the index of an end that is passed, or -1.
    SB_ATEN_RUN(call, sb_fill_int64, y, -1);
    for (int64_t candidates = ends.shape[1]; candidates > 1; candidates -= candidates / 2) {
        SB_ATEN_RUN(call, sb_add, probes, y, sb_aten_integer(call, SB_INT64, candidates / 2));
        SB_ATEN_RUN(call, sb_gather_along, found, ends, probes, 1, 0);
        SB_ATEN_RUN(call, sb_less_equal, is_passed, found, points);
        SB_ATEN_RUN(call, sb_where, y, is_passed, probes, y);
    }
    SB_ATEN_RUN(call, sb_add, y, y, sb_aten_integer(call, SB_INT64, 1));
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
    if (y.shape[1] <= FEW_SAMPLES || count <= FEW_COMPARISONS / classes)
        search_linearly(call, y, ends, points);
    else
        search_by_halves(call, y, ends, points);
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
