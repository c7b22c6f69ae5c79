// Non-maximum suppression, and the pooling of regions of interest. samebits/vision.h has the
// orders.
#include "schedule/conv/detection.h"
#include "ops/compose.h"
#include "ops/conv/resampling.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/index/sort.h"
#include "schedule/layout.h"

enum { MAX_BINS = 1 << 12, MAX_SAMPLES = 1 << 12 };

// Returns a float32 that a ratio of areas, which is never below zero, exceeds just if it exceeds
// the threshold. Cutting off bits rounds down whatever the caller's rounding mode is.
static float rounded_down(double threshold) {
    const uint64_t bits = sb_double_bits(threshold), hidden_bit = (uint64_t)1 << 52;
    const int64_t exponent = (int64_t)(bits >> 52 & 0x7ff) - 1023 + 127;
    if (bits >> 63 && !sb_is_zero_double(threshold))
        return -1;
    if (exponent >= 255)
        return sb_float_from_bits(0x7f800000U);
    const uint64_t fraction = bits % hidden_bit;
    return sb_float_from_bits(
        (uint32_t)(exponent > 0 ? (uint64_t)exponent << 23 | fraction >> 29
                                : (hidden_bit | fraction) >> sb_smaller(30 - exponent, 63)));
}

sb_status sb_nms(sb_context *context, sb_tensor indices, sb_tensor count, sb_tensor boxes,
                 sb_tensor scores, double threshold) {
    sb_call call = sb_call_begin_with_halves(context, "sb_nms");
    sb_check_indices(&call, "indices", indices, SB_OUT);
    sb_check_indices(&call, "count", count, SB_OUT);
    sb_check(&call, "scores", scores, SB_FLOAT32, SB_IN);
    sb_check_rank(&call, "scores", scores, 1, 1);
    const int64_t n = scores.shape[0];
    sb_check_floats(&call, "boxes", boxes, SB_IN, SB_SHAPE(n, 4));
    sb_check_shape(&call, "indices", indices, SB_SHAPE(n));
    sb_check_rank(&call, "count", count, 0, 0);
    sb_require(&call, sb_double_bits(threshold) << 1 <= (uint64_t)0x7ff << 53,
               "the threshold is NaN");
    if (!sb_call_ok(&call) || n == 0) {
        SB_STEP(&call, sb_fill_int64, count, 0);
        return sb_call_end(&call);
    }
    const sb_tensor order = sb_scratch(&call, SB_INT32, SB_SHAPE(n));
    const sb_tensor corners = sb_scratch(&call, SB_FLOAT32, SB_SHAPE(4, n));
    // Adding +0 makes both zeros one score.
    SB_STEP(&call, sb_sort, SB_NONE, order,
            sb_with_number(&call, sb_add, sb_float32_input(&call, scores), 0), 0, true);
    SB_STEP(&call, sb_index, sb_transpose(corners, 0, 1), sb_float32_input(&call, boxes), &order, 1,
            0);
    const sb_tensor suppressed = sb_run_suppression(&call, corners, rounded_down(threshold));
    const sb_tensor losses = sb_select(sb_reduced(&call, sb_sum, suppressed, 0), 0, 0);
    sb_run_copy(&call, count,
                sb_binary(&call, sb_subtract, sb_number(&call, SB_INT32, (double)n), losses));
    sb_run_copy(&call, indices, sb_run_sort(&call, suppressed, order, 1).payload);
    return sb_call_end(&call);
}

// Returns x[batch, channels, height, width] as the view [batch, height, width, channels].
static sb_tensor channels_last(sb_tensor x) {
    return sb_transpose(sb_transpose(x, 1, 2), 2, 3);
}

typedef enum direction { FORWARD, BACKWARD } direction;

// Checks an op on regions, and returns its kernel's arguments without the tensors. In the backward
// pass, x and y are the gradients.
static region_args check_regions(sb_call *call, direction pass, sb_tensor y, sb_tensor x,
                                 sb_tensor regions) {
    const char *x_name = pass == BACKWARD ? "dx" : "x", *y_name = pass == BACKWARD ? "dy" : "y";
    sb_check(call, y_name, y, SB_FLOAT32, pass == BACKWARD ? SB_IN : SB_OUT);
    sb_check(call, x_name, x, SB_FLOAT32, pass == BACKWARD ? SB_OUT : SB_IN);
    sb_check_rank(call, x_name, x, 4, 4);
    sb_check_rank(call, y_name, y, 4, 4);
    sb_check_floats(call, "regions", regions, SB_IN, SB_SHAPE(y.shape[0], 5));
    sb_check_shape(call, y_name, y, SB_SHAPE(y.shape[0], x.shape[1], y.shape[2], y.shape[3]));
    if (!sb_call_ok(call))
        return (region_args){0};
    sb_check_sampled_axes(call, x_name, x);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     sb_larger(y.shape[2], y.shape[3]) <= MAX_BINS &&
                         sb_larger(x.shape[0], y.shape[0]) < INT32_MAX,
                     "%s has shape %s, and there may be at most %d bins along an axis, and fewer "
                     "than 2^31 - 1 regions and images",
                     y_name, sb_shape_text(y).text, MAX_BINS);
    return (region_args){.down = {.pixels = (int32_t)x.shape[2], .bins = (int32_t)y.shape[2]},
                         .across = {.pixels = (int32_t)x.shape[3], .bins = (int32_t)y.shape[3]},
                         .batch = (int32_t)x.shape[0]};
}

// Returns each region's index in the batch as dense int32, and reports one that is out of range.
static sb_tensor images_of(sb_call *call, sb_tensor regions, int64_t batch) {
    return sb_indices_input(call, sb_as_type(call, sb_select(regions, 1, 0), SB_INT32), batch,
                            SB_IGNORE_NOTHING);
}

static sb_status align(sb_context *context, direction pass, sb_tensor y, sb_tensor x,
                       sb_tensor regions, const sb_roi_align_options *options) {
    const bool backward = pass == BACKWARD;
    sb_call call =
        sb_call_begin_with_halves(context, backward ? "sb_roi_align_backward" : "sb_roi_align");
    region_args args = check_regions(&call, pass, y, x, regions);
    sb_require(&call, options && options->samples >= 0 && options->samples <= MAX_SAMPLES,
               "the options are NULL, or their samples are not from 0 to %d", MAX_SAMPLES);
    if (!sb_call_ok(&call) || !options)
        return sb_call_end(&call);
    regions = sb_float32_input(&call, regions);
    const sb_tensor images = images_of(&call, regions, x.shape[0]);
    const sb_tensor output = channels_last(backward ? x : y);
    const sb_tensor dense = sb_float32_output(&call, output);
    const sb_tensor input = backward ? sb_float32_input(&call, channels_last(y)) : channels_last(x);
    args.x.tensor = backward ? &dense : &input;
    args.y.tensor = backward ? &input : &dense;
    args.regions.tensor = &regions;
    args.images.tensor = &images;
    args.scale = options->scale;
    args.samples = options->samples;
    args.aligned = options->aligned;
    (backward ? sb_run_roi_align_backward : sb_run_regions)(&call, args);
    sb_commit_output(&call, output, dense);
    return sb_call_end(&call);
}

sb_status sb_roi_align(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor regions,
                       const sb_roi_align_options *options) {
    return align(context, FORWARD, y, x, regions, options);
}

sb_status sb_roi_align_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor regions,
                                const sb_roi_align_options *options) {
    return align(context, BACKWARD, dy, dx, regions, options);
}

sb_status sb_roi_pool(sb_context *context, sb_tensor y, sb_tensor indices, sb_tensor x,
                      sb_tensor regions, float scale) {
    sb_call call = sb_call_begin_with_halves(context, "sb_roi_pool");
    region_args args = check_regions(&call, FORWARD, y, x, regions);
    sb_check_indices(&call, "indices", indices, SB_OUT);
    sb_check_shape(&call, "indices", indices, y.rank, y.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    regions = sb_float32_input(&call, regions);
    const sb_tensor images = images_of(&call, regions, x.shape[0]);
    x = channels_last(x);
    y = channels_last(y);
    indices = channels_last(indices);
    const sb_tensor maxima = sb_float32_output(&call, y);
    const sb_tensor dense_indices = sb_indices_output(&call, indices);
    args.x.tensor = &x;
    args.y.tensor = &maxima;
    args.indices.tensor = &dense_indices;
    args.regions.tensor = &regions;
    args.images.tensor = &images;
    args.scale = scale;
    sb_run_regions(&call, args);
    sb_commit_output(&call, y, maxima);
    sb_commit_output(&call, indices, dense_indices);
    return sb_call_end(&call);
}

// Returns a vector as the view [n, 1, ...] of that rank.
static sb_tensor as_first_axis(sb_tensor vector, int rank) {
    while (vector.rank < rank && !vector.flaw)
        vector = sb_insert_axis(vector, vector.rank);
    return vector;
}

sb_status sb_roi_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor indices,
                               sb_tensor regions) {
    sb_call call = sb_call_begin_with_halves(context, "sb_roi_pool_backward");
    check_regions(&call, BACKWARD, dy, dx, regions);
    sb_check_indices(&call, "indices", indices, SB_IN);
    sb_check_shape(&call, "indices", indices, dy.rank, dy.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    // Each channel of the sums starts with a spare pixel, for the bins whose index is -1.
    const int64_t *size = dx.shape;
    const sb_tensor sums =
        sb_scratch(&call, SB_FLOAT32, SB_SHAPE(size[0], size[1], 1 + size[2] * size[3]));
    const sb_tensor targets[] = {
        as_first_axis(images_of(&call, sb_float32_input(&call, regions), size[0]), 4),
        as_first_axis(sb_iota(&call, size[1]), 3), sb_with_number(&call, sb_add, indices, 1)};
    sb_run_fill(&call, sums, 0);
    SB_STEP(&call, sb_index_put, sums, targets, 3, sb_float32_input(&call, dy), SB_INDEX_ADD);
    sb_run_copy(
        &call, dx,
        sb_strided(sums, 1, 4, size, SB_STRIDES(sums.strides[0], sums.strides[1], size[3], 1)));
    return sb_call_end(&call);
}
