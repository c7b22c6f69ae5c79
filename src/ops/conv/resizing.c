// Resizing with a filter whose weights are computed in float64. samebits/vision.h has the order.
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "ops/conv/resampling.h"

static const double largest_step = 0x1p18;

// Returns the distance at which the filter ends, before it is stretched.
static int radius_of(const sb_resizing *how) {
    return how->filter == SB_FILTER_LANCZOS ? 3 : how->filter == SB_FILTER_CUBIC ? 2 : 1;
}

// Returns the filter's values at distances of up to its radius.
static sb_tensor filter_at(sb_call *call, const sb_resizing *how, sb_tensor d) {
    if (how->filter == SB_FILTER_LINEAR)
        return sb_binary(call, sb_subtract, sb_number(call, SB_FLOAT64, 1), d);
    if (how->filter == SB_FILTER_CUBIC)
        return sb_keys_cubic(call, d, how->antialiases ? -0.5 : -0.75);
    const sb_tensor window = sb_unary(call, sb_sinc, sb_with_number(call, sb_divide, d, 3));
    return sb_binary(call, sb_multiply, sb_unary(call, sb_sinc, d), window);
}

// The distance between two outputs in inputs, of rank 0, and a whole number that is larger.
typedef struct spacing {
    sb_tensor step;
    int64_t bound;
} spacing;

static spacing spacing_of(sb_call *call, const sb_resizing *how, int axis, int64_t inputs,
                          int64_t outputs) {
    const int ends = how->aligns_corners;
    const double given = how->steps[axis];
    if (!sb_is_zero_double(given) || outputs <= ends)
        return (spacing){.step = sb_number(call, SB_FLOAT64, given), .bound = (int64_t)given + 1};
    const sb_tensor length = sb_number(call, SB_FLOAT64, (double)(inputs - ends));
    return (spacing){.step = sb_with_number(call, sb_divide, length, (double)(outputs - ends)),
                     .bound = inputs / (outputs - ends) + 1};
}

// Returns where each output lies, counted so that input i lies at i.
static sb_tensor positions_of(sb_call *call, const sb_resizing *how, sb_tensor step,
                              int64_t outputs) {
    const double shift = how->aligns_corners && !how->antialiases ? 0 : 0.5;
    const sb_tensor centres =
        sb_with_number(call, sb_add, sb_sequence(call, SB_FLOAT64, 0, outputs), shift);
    return sb_with_number(call, sb_subtract, sb_binary(call, sb_multiply, centres, step), shift);
}

static sb_taps taps_of(sb_call *call, const void *options, int axis, int64_t inputs,
                       int64_t outputs) {
    const sb_resizing *how = options;
    const int64_t radius = radius_of(how);
    const spacing s = spacing_of(call, how, axis, inputs, outputs);
    const sb_tensor positions = positions_of(call, how, s.step, outputs);
    const sb_tensor stretch = how->antialiases ? sb_with_number(call, sb_maximum, s.step, 1)
                                               : sb_number(call, SB_FLOAT64, 1);
    const sb_tensor reach = sb_with_number(call, sb_multiply, stretch, (double)radius);
    sb_tensor first = sb_floor_of_positions(call, sb_binary(call, sb_subtract, positions, reach));
    first = sb_with_number(call, sb_add, first, 1);
    first = how->antialiases ? sb_with_number(call, sb_maximum, first, 0) : first;
    const int64_t count =
        how->antialiases ? sb_smaller(2 * radius * s.bound + 1, inputs) : 2 * radius;
    const sb_tensor numbers =
        sb_reshape(sb_sequence(call, SB_FLOAT64, 0, count), SB_SHAPE(1, count, 1));
    sb_tensor indices = sb_binary(call, sb_add, numbers, first);
    sb_tensor d = sb_binary(call, sb_subtract, indices, positions);
    d = sb_unary(call, sb_abs, sb_binary(call, sb_divide, d, stretch));
    sb_tensor weights = filter_at(call, how, d);
    if (how->antialiases) {
        const sb_tensor is_near = sb_compared_with(call, sb_less, d, (double)radius);
        const sb_tensor counts =
            sb_binary(call, sb_logical_and, is_near,
                      sb_compared_with(call, sb_less, indices, (double)inputs));
        indices = sb_chosen_or(call, counts, indices, (double)inputs);
        weights = sb_chosen_or(call, counts, weights, 0);
        weights = sb_binary(call, sb_divide, weights, sb_reduced(call, sb_sum, weights, 1));
    } else {
        indices = sb_with_number(call, sb_maximum, indices, 0);
        indices = sb_with_number(call, sb_minimum, indices, (double)(inputs - 1));
    }
    return (sb_taps){.indices = sb_as_type(call, indices, SB_INT32), .weights = weights};
}

static void check_options(sb_call *call, const sb_resizing *how) {
    sb_require(call, how && how->filter >= SB_FILTER_LINEAR && how->filter <= SB_FILTER_LANCZOS,
               "the options are NULL, or have no sb_filter");
    // As integers, the bits of a negative number or a NaN are above those of the limit.
    for (int d = 0; how && d < SB_MAX_SPATIAL_AXES; d++)
        sb_require(call,
                   sb_double_bits(how->steps[d]) <= sb_double_bits(largest_step) ||
                       sb_is_zero_double(how->steps[d]),
                   "a step is %g, and must be from 0 to 2^18", how->steps[d]);
}

static sb_status resize(sb_context *context, bool backward, sb_tensor to, sb_tensor from,
                        const sb_resizing *how) {
    sb_call call = sb_call_begin(context, backward ? "sb_resize_backward" : "sb_resize");
    const char *to_name = backward ? "dx" : "y", *from_name = backward ? "dy" : "x";
    sb_check(&call, to_name, to, sb_working_type(from), SB_OUT);
    sb_check(&call, from_name, from, sb_working_type(from), SB_IN);
    check_options(&call, how);
    sb_check_resized(&call, backward ? from : to, backward ? to : from);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_check_sampled_axes(&call, to_name, to);
    sb_check_sampled_axes(&call, from_name, from);
    sb_blend_each_axis(&call, backward, to, from, taps_of, how);
    return sb_call_end(&call);
}

sb_status sb_resize(sb_context *context, sb_tensor y, sb_tensor x, const sb_resizing *how) {
    return resize(context, false, y, x, how);
}

sb_status sb_resize_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                             const sb_resizing *how) {
    return resize(context, true, dx, dy, how);
}
