// Nearest, linear and cubic interpolation, an axis at a time, with cl/conv/interpolation.cl.
#include "ops/conv/interpolation.h"
#include "ops/compose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

#include <inttypes.h>
#include <samebits/scalar.h>
#include <stdlib.h>

enum { MAX_AXIS_SIZE = 1 << 30, SEARCH_ITERATIONS = 32 };

// The tables of one axis, which taps_args describes.
typedef struct axis_tables {
    sampled_axis sizes;
    float step;
    sb_tensor indices, weights, starts;
} axis_tables;

static int taps_of(const sb_interpolation *options) {
    return options->mode == SB_CUBIC    ? CUBIC_TAPS
           : options->mode == SB_LINEAR ? LINEAR_TAPS
                                        : NEAREST_TAPS;
}

static bool check_options(sb_call *call, const sb_interpolation *options) {
    sb_require(call, options && options->mode >= SB_NEAREST && options->mode <= SB_CUBIC,
               "the options are NULL, or have no sb_interpolation_mode");
    if (!options || !sb_call_ok(call))
        return false;
    sb_require(call, !options->aligns_corners || options->mode >= SB_LINEAR,
               "the nearest modes cannot align corners");
    for (int d = 0; d < SB_MAX_SPATIAL_AXES; d++)
        sb_require(call, sb_is_finite_and_not_negative(options->steps[d]),
                   "a step is %g, and must be finite and not negative", (double)options->steps[d]);
    return sb_call_ok(call);
}

static void check_sizes(sb_call *call, int64_t inputs, int64_t outputs) {
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     inputs > 0 && inputs <= MAX_AXIS_SIZE && outputs <= MAX_AXIS_SIZE,
                     "an axis has %" PRId64 " inputs and %" PRId64
                     " outputs, and must have an input, and at most 2^30 of each",
                     inputs, outputs);
}

static void check_shapes(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_check_resized(call, y, x);
    for (int d = 2; d < x.rank && sb_call_ok(call); d++)
        check_sizes(call, x.shape[d], y.shape[d]);
}

bool sb_check_interpolation(sb_call *call, sb_tensor y, sb_tensor x,
                            const sb_interpolation *options) {
    check_shapes(call, y, x);
    return check_options(call, options);
}

float sb_interpolation_step(const sb_interpolation *options, int axis, int64_t inputs,
                            int64_t outputs) {
    const int ends = options->aligns_corners;
    if (!sb_is_zero(options->steps[axis]) || outputs <= ends)
        return options->steps[axis];
    return sb_scalar_divide(sb_scalar_from_int(inputs - ends), sb_scalar_from_int(outputs - ends));
}

static axis_tables find_taps(sb_call *call, const sb_interpolation *options, int axis,
                             int64_t inputs, int64_t outputs, bool with_starts) {
    const int taps = taps_of(options);
    const axis_tables t = {
        .sizes = {.inputs = (int32_t)inputs, .outputs = (int32_t)outputs, .taps = taps},
        .step = sb_interpolation_step(options, axis, inputs, outputs),
        .indices = sb_scratch(call, SB_INT32, SB_SHAPE(taps, outputs)),
        .weights = sb_scratch(call, SB_FLOAT32, SB_SHAPE(taps, outputs)),
        .starts = with_starts ? sb_scratch(call, SB_INT32, SB_SHAPE(taps, inputs + 1)) : SB_NONE};
    const bool is_centred = !options->aligns_corners && options->mode != SB_NEAREST;
    sb_launch_grid(
        call,
        SB_TASK(find_taps, .indices = {&t.indices}, .weights = {&t.weights}, .starts = {&t.starts},
                .inputs = (int32_t)inputs, .outputs = (int32_t)outputs, .taps = taps,
                .step = t.step, .before = is_centred ? 0.5F : 0,
                .after = is_centred && options->mode >= SB_LINEAR ? 0.5F : 0),
        (sb_grid){taps, sb_larger(outputs, with_starts ? inputs + 1 : 0), SEARCH_ITERATIONS});
    return t;
}

sb_status sb_interpolation_taps(sb_context *context, sb_tensor places, sb_tensor weights,
                                int64_t inputs, const sb_interpolation *how) {
    sb_call call = sb_call_begin(context, "sb_interpolation_taps");
    if (!check_options(&call, how))
        return sb_call_end(&call);
    sb_check_indices(&call, "places", places, SB_OUT);
    sb_check_shape(&call, "places", places, SB_SHAPE(taps_of(how), places.shape[1]));
    sb_check_floats(&call, "weights", weights, SB_OUT, 2, places.shape);
    check_sizes(&call, inputs, places.shape[1]);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const axis_tables t = find_taps(&call, how, 0, inputs, places.shape[1], false);
    sb_run_copy(&call, places, t.indices);
    sb_run_copy(&call, weights, t.weights);
    return sb_call_end(&call);
}

// Rounds toward zero. The values must fit int32.
static void truncate_in_place(sb_call *call, sb_tensor x) {
    sb_run_cast(call, x, sb_as_type(call, x, SB_INT32));
}

// Rounds an axis's weights, halves away from zero, to the 15 fractional bits of an int16; or to 14
// if one of them would become 1. Their sums over bytes are then exact in float32.
static void round_to_fixed_point(sb_call *call, sb_tensor weights) {
    const sb_tensor all = sb_reshape(weights, SB_SHAPE(sb_element_count(weights)));
    const sb_tensor reaches_one =
        sb_compared_with(call, sb_greater_equal, sb_reduced(call, sb_max, all, 0), 1 - 0x1p-16);
    const sb_tensor scale =
        sb_chosen_or(call, reaches_one, sb_number(call, SB_FLOAT32, 0x1p14), 0x1p15);
    SB_STEP(call, sb_fma, all, all, scale,
            sb_with_number(call, sb_multiply, sb_signs(call, all), 0.5));
    truncate_in_place(call, all);
    SB_STEP(call, sb_divide, all, all, scale);
}

static void round_to_bytes(sb_call *call, sb_tensor x) {
    sb_run_affine(call, x, x, 1, 0.5F);
    SB_STEP(call, sb_clamp, x, x, 0, UINT8_MAX);
    truncate_in_place(call, x);
}

// Taking one axis at a time, from the last, gives the roundings of the nested formula.
sb_status sb_interpolate(sb_context *context, sb_tensor y, sb_tensor x,
                         const sb_interpolation *how) {
    sb_call call = sb_call_begin(context, "sb_interpolate");
    if (!check_options(&call, how))
        return sb_call_end(&call);
    const bool has_bytes = x.dtype == SB_UINT8 && how->mode == SB_CUBIC;
    sb_check(&call, "x", x, has_bytes ? SB_UINT8 : SB_FLOAT32, SB_IN);
    sb_check(&call, "y", y, x.dtype, SB_OUT);
    check_shapes(&call, y, x);
    if (!sb_call_ok(&call) || sb_element_count(y) == 0)
        return sb_call_end(&call);
    x = sb_dense_input(&call, sb_as_type(&call, x, SB_FLOAT32));
    int64_t inner = 1;
    for (int d = x.rank - 1; d >= 2 && sb_call_ok(&call); d--) {
        const axis_tables t = find_taps(&call, how, d - 2, x.shape[d], y.shape[d], false);
        if (has_bytes)
            round_to_fixed_point(&call, t.weights);
        sb_tensor next = x;
        next.shape[d] = y.shape[d];
        next = d == 2 && !has_bytes ? sb_dense_output(&call, y)
                                    : sb_scratch(&call, SB_FLOAT32, x.rank, next.shape);
        const int64_t columns = inner == 1 ? y.shape[d] : inner;
        sb_launch_grid(
            &call,
            SB_TASK(resample, .y = {&next}, .x = {&x}, .indices = {&t.indices},
                    .weights = {&t.weights}, .inputs = x.shape[d], .outputs = y.shape[d],
                    .inner = inner, .taps = t.sizes.taps),
            (sb_grid){sb_element_count(next) / columns, columns, (int64_t)2 * t.sizes.taps});
        if (has_bytes)
            round_to_bytes(&call, next);
        inner *= y.shape[d];
        x = next;
    }
    sb_commit_output(&call, y, x);
    return sb_call_end(&call);
}

// Returns an upper bound on the outputs whose tap reads one input, such as an edge.
static int64_t longest_run(const axis_tables *t) {
    const double outputs = (double)t->sizes.outputs, step = t->step;
    if (step * outputs <= (double)t->sizes.taps)
        return t->sizes.outputs;
    const double beyond = outputs - (double)t->sizes.inputs / step;
    return sb_smaller(t->sizes.outputs,
                      (int64_t)((double)t->sizes.taps / step + (beyond > 0 ? beyond : 0)) + 2);
}

// Holds what the shares of one gradient have in common. Axes that dy lacks come first.
typedef struct gradient {
    sb_tensor dy;
    axis_tables axes[SB_MAX_SPATIAL_AXES];
    int64_t iterations;
} gradient;

static int64_t combination_count(const sb_interpolation *options, int rank) {
    int64_t count = 1;
    for (int d = 2; d < rank; d++)
        count *= taps_of(options);
    return count;
}

// dy keeps its strides where it can, since it is often many times larger than x.
static gradient prepare_gradient(sb_call *call, sb_tensor x, sb_tensor dy,
                                 const sb_interpolation *options) {
    const axis_tables missing = {.sizes = {.inputs = 1, .outputs = 1, .taps = NEAREST_TAPS},
                                 .step = 1};
    const int last = dy.rank - 1;
    const bool rows_fit = llabs(dy.strides[last]) <= INT32_MAX / sb_larger(dy.shape[last], 1);
    gradient g = {.dy = rows_fit ? dy : sb_dense_input(call, dy),
                  .axes = {missing, missing, missing},
                  .iterations = 2};
    for (int d = 2; d < dy.rank; d++) {
        axis_tables *axis = &g.axes[SB_MAX_SPATIAL_AXES - dy.rank + d];
        *axis = find_taps(call, options, d - 2, x.shape[d], dy.shape[d], true);
        axis->sizes.stride = g.dy.strides[d];
        g.iterations *= sb_larger(longest_run(axis), 1);
    }
    return g;
}

// Writes one share to dense dx, or adds it.
static void gather_share(sb_call *call, sb_tensor dx, gradient *g, int64_t combination, bool adds) {
    axis_tables *t = g->axes;
    for (int d = SB_MAX_SPATIAL_AXES - 1; d >= 0; combination /= t[d--].sizes.taps)
        t[d].sizes.tap = (int32_t)(combination % t[d].sizes.taps);
    const int64_t columns = t[2].sizes.inputs;
    sb_launch_grid(call,
                   SB_TASK(gather_share, .dx = {&dx}, .dy = {&g->dy},
                           .depth_starts = {&t[0].starts}, .row_starts = {&t[1].starts},
                           .column_starts = {&t[2].starts}, .depth_weights = {&t[0].weights},
                           .row_weights = {&t[1].weights}, .column_weights = {&t[2].weights},
                           .channels = dx.shape[1], .batch_stride = g->dy.strides[0],
                           .channel_stride = g->dy.strides[1], .depth = t[0].sizes,
                           .row = t[1].sizes, .column = t[2].sizes, .adds = adds),
                   (sb_grid){sb_element_count(dx) / columns, columns, g->iterations});
}

sb_status sb_interpolate_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                  const sb_interpolation *how) {
    sb_call call = sb_call_begin_with_halves(context, "sb_interpolate_backward");
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    const bool returns_shares = dx.rank == dy.rank + 1 && dx.shape[0] > 0;
    const sb_tensor x = returns_shares ? sb_select(dx, 0, 0) : dx;
    check_shapes(&call, dy, x);
    if (!check_options(&call, how))
        return sb_call_end(&call);
    const int64_t count = combination_count(how, x.rank);
    if (returns_shares) {
        sb_tensor all_shares = dx;
        all_shares.shape[0] = count;
        sb_check_shape(&call, "dx", dx, all_shares.rank, all_shares.shape);
    }
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor dense = sb_float32_output(&call, dx);
    gradient g = prepare_gradient(&call, x, dy, how);
    for (int64_t combination = count - 1; combination >= 0 && sb_call_ok(&call); combination--)
        gather_share(&call, returns_shares ? sb_select(dense, 0, combination) : dense, &g,
                     combination, !returns_shares && combination < count - 1);
    sb_commit_output(&call, dx, dense);
    return sb_call_end(&call);
}

sb_status sb_interpolate_backward_share(sb_context *context, sb_tensor share, sb_tensor dy,
                                        int64_t combination, const sb_interpolation *how) {
    sb_call call = sb_call_begin(context, "sb_interpolate_backward_share");
    sb_check(&call, "share", share, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    check_shapes(&call, dy, share);
    if (!check_options(&call, how))
        return sb_call_end(&call);
    const int64_t count = combination_count(how, share.rank);
    sb_require(&call, combination >= 0 && combination < count,
               "the combination of taps is %" PRId64 ", and must be from 0 to %" PRId64,
               combination, count - 1);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor dense = sb_dense_output(&call, share);
    gradient g = prepare_gradient(&call, share, dy, how);
    gather_share(&call, dense, &g, combination, false);
    sb_commit_output(&call, share, dense);
    return sb_call_end(&call);
}
