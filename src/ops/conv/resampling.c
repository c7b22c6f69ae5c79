// Sampling at a grid of points, and antialiased resizing, with cl/conv/resampling.cl.
#include "ops/conv/resampling.h"
#include "ops/compose.h"
#include "ops/conv/interpolation.h"
#include "ops/index/indexing.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce.h"

#include <samebits/scalar.h>

sb_taps sb_new_taps(sb_call *call, int64_t batch, int64_t count, int64_t outputs) {
    return (sb_taps){.indices = sb_scratch(call, SB_INT32, SB_SHAPE(batch, count, outputs)),
                     .weights = sb_scratch(call, SB_FLOAT32, SB_SHAPE(batch, count, outputs))};
}

static sb_tensor tap_numbers(sb_call *call, sb_taps t) {
    return sb_insert_axis(sb_iota(call, t.indices.shape[1]), 1);
}

sb_tensor sb_blend(sb_call *call, sb_tensor x, sb_taps t) {
    if (x.dtype == SB_FLOAT64)
        return sb_float64_blend(call, x, t);
    const int64_t count = t.indices.shape[1], outputs = t.indices.shape[2];
    const sb_tensor y = sb_scratch(call, SB_FLOAT32, SB_SHAPE(x.shape[0], x.shape[1], outputs));
    sb_launch_grid(call,
                   SB_TASK(blend_taps, .y = {&y}, .x = {&x}, .indices = {&t.indices},
                           .weights = {&t.weights}, .channels = x.shape[1], .inputs = x.shape[2],
                           .taps = count),
                   (sb_grid){x.shape[0] * x.shape[1], outputs, 2 * count + 1});
    return y;
}

// The taps that are left out go to one spare input.
sb_tensor sb_blend_backward(sb_call *call, sb_tensor dy, sb_taps t, int64_t inputs) {
    const int64_t batch = dy.shape[0], channels = dy.shape[1], count = t.indices.shape[1];
    // With the channels innermost, a tap adds to neighbouring elements.
    const sb_tensor dx = sb_scratch(call, dy.dtype, SB_SHAPE(batch, inputs + 1, channels));
    const sb_tensor indices = sb_transpose(t.indices, 1, 2),
                    weights = sb_transpose(t.weights, 1, 2);
    dy = sb_dense_input(call, sb_transpose(dy, 1, 2));
    const sb_tensor terms = sb_scratch(call, dy.dtype, 3, dy.shape);
    sb_run_fill(call, dx, 0);
    for (int64_t tap = 0; tap < count && sb_call_ok(call); tap++) {
        SB_STEP(call, sb_multiply, terms, dy, sb_slice(weights, 2, tap, 1));
        sb_run_scatter_along(call, dx, sb_broadcast(sb_slice(indices, 2, tap, 1), 3, dy.shape),
                             terms, 1, SB_INDEX_ADD);
    }
    return sb_dense_input(call, sb_transpose(sb_slice(dx, 1, 0, inputs), 1, 2));
}

static sb_tensor as_planes(sb_call *call, sb_tensor x) {
    return sb_reshape(sb_dense_input(call, x), SB_SHAPE(x.shape[0], x.shape[1], sb_plane_size(x)));
}

// Copies dense [batch, channels, plane] into y, which may have any strides.
static void store_planes(sb_call *call, sb_tensor y, sb_tensor planes) {
    sb_run_copy(call, y, sb_reshape(planes, y.rank, y.shape));
}

void sb_check_sampled_axes(sb_call *call, const char *name, sb_tensor x) {
    for (int d = 2; d < x.rank; d++)
        sb_require_cause(
            call, SB_CAUSE_SHAPE,
            x.shape[d] > 0 && x.shape[d] <= SB_MAX_SAMPLED_AXIS && sb_plane_size(x) < INT32_MAX,
            "%s has shape %s, and must have 1 to 2^20 elements along an axis, and fewer than "
            "2^31 - 1 in a channel",
            name, sb_shape_text(x).text);
}

// Checks that an operand has the type and the shape of the form.
static void check_operand(sb_call *call, const char *name, sb_tensor x, int flags, sb_tensor form) {
    sb_check(call, name, x, sb_working_type(form), flags);
    sb_check_shape(call, name, x, form.rank, form.shape);
}

static grid_scalars check_sampling(sb_call *call, const char *y_name, sb_tensor y, int y_flags,
                                   sb_tensor x, sb_tensor grid,
                                   const sb_grid_sampling *options_or_null) {
    const sb_grid_sampling options =
        options_or_null ? *options_or_null : (sb_grid_sampling){.mode = SB_LINEAR};
    sb_check(call, "x", x, sb_working_type(x), SB_IN);
    sb_check_rank(call, "x", x, 4, 5);
    sb_require(
        call,
        (options.mode == SB_NEAREST || options.mode == SB_LINEAR || options.mode == SB_CUBIC) &&
            options.outside >= SB_OUTSIDE_ZEROS && options.outside <= SB_OUTSIDE_REFLECTION,
        "the mode must be nearest, linear or cubic, and `outside` an sb_outside");
    if (!sb_call_ok(call))
        return (grid_scalars){0};
    sb_check_sampled_axes(call, "x", x);
    sb_tensor points = grid, outputs = x;
    points.dtype = x.dtype;
    points.rank = x.rank;
    points.shape[0] = x.shape[0];
    points.shape[x.rank - 1] = x.rank - 2;
    memcpy(outputs.shape + 2, grid.shape + 1, (size_t)(x.rank - 2) * sizeof *grid.shape);
    check_operand(call, "grid", grid, SB_IN, points);
    check_operand(call, y_name, y, y_flags, outputs);
    return (grid_scalars){.width = (int32_t)x.shape[x.rank - 1],
                          .height = (int32_t)x.shape[x.rank - 2],
                          .depth = x.rank == 5 ? (int32_t)x.shape[2] : 0,
                          .tap_bits = options.mode == SB_CUBIC ? 2 : options.mode == SB_LINEAR,
                          .outside = (int32_t)options.outside,
                          .aligns_corners = options.aligns_corners,
                          .slope_axis = -1};
}

// Returns the grid as dense [batch, axes, outputs].
static sb_tensor coordinates_of(sb_call *call, sb_tensor grid) {
    for (int d = grid.rank - 1; d > 1; d--)
        grid = sb_transpose(grid, d - 1, d);
    return as_planes(call, grid);
}

static sb_taps grid_taps(sb_call *call, sb_tensor points, grid_scalars s) {
    if (points.dtype == SB_FLOAT64)
        return sb_float64_grid_taps(call, points, s);
    const int64_t axes = points.shape[1];
    const sb_taps t =
        sb_new_taps(call, points.shape[0], (int64_t)1 << (axes * s.tap_bits), points.shape[2]);
    sb_map(call, (sb_task){{SB_KERNEL(map_grid_tap)}, .scalars = &s},
           SB_TENSORS(t.indices, t.weights, sb_slice(points, 1, 0, 1), sb_slice(points, 1, 1, 1),
                      sb_slice(points, 1, axes - 1, 1), tap_numbers(call, t)));
    return t;
}

sb_status sb_grid_sample(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor grid,
                         const sb_grid_sampling *how) {
    sb_call call = sb_call_begin(context, "sb_grid_sample");
    const grid_scalars s = check_sampling(&call, "y", y, SB_OUT, x, grid, how);
    if (sb_call_ok(&call) && sb_element_count(y) > 0)
        store_planes(
            &call, y,
            sb_blend(&call, as_planes(&call, x), grid_taps(&call, coordinates_of(&call, grid), s)));
    return sb_call_end(&call);
}

sb_status sb_grid_sample_backward(sb_context *context, sb_tensor dx, sb_tensor d_grid, sb_tensor dy,
                                  sb_tensor x, sb_tensor grid, const sb_grid_sampling *how) {
    sb_call call = sb_call_begin(context, "sb_grid_sample_backward");
    grid_scalars s = check_sampling(&call, "dy", dy, SB_IN, x, grid, how);
    check_operand(&call, "dx", dx, SB_OUT | SB_OPTIONAL, x);
    check_operand(&call, "d_grid", d_grid, SB_OUT | SB_OPTIONAL, grid);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor points = coordinates_of(&call, grid);
    dy = as_planes(&call, dy);
    x = as_planes(&call, x);
    if (sb_is_present(dx))
        store_planes(&call, dx,
                     sb_blend_backward(&call, dy, grid_taps(&call, points, s), x.shape[2]));
    const sb_tensor sums = sb_scratch(&call, x.dtype, grid.rank - 1, grid.shape);
    for (s.slope_axis = 0; s.slope_axis < grid.rank - 2 && sb_element_count(d_grid) > 0;
         s.slope_axis++) {
        const uint64_t mark = sb_scratch_mark(&call);
        const sb_tensor slopes = sb_blend(&call, x, grid_taps(&call, points, s));
        if (x.dtype == SB_FLOAT64)
            SB_STEP(&call, sb_sum, sb_reshape(sums, SB_SHAPE(dy.shape[0], dy.shape[2])),
                    sb_binary(&call, sb_multiply, slopes, dy), 1);
        else
            sb_run_sum(&call, sums, slopes, dy,
                       (sb_reduction){dy.shape[0], dy.shape[1], dy.shape[2]});
        sb_run_copy(&call, sb_select(d_grid, -1, s.slope_axis), sums);
        sb_scratch_release(&call, mark);
    }
    return sb_call_end(&call);
}

static void blend_planes(sb_call *call, bool backward, sb_tensor to, sb_tensor from,
                         sb_axis_filter *filter, const void *options) {
    for (int i = 2; i < to.rank && sb_call_ok(call); i++) {
        const int d = backward ? i : to.rank + 1 - i;
        const int64_t before = from.shape[d], after = to.shape[d];
        sb_taps t =
            filter(call, options, d - 2, backward ? after : before, backward ? before : after);
        t.weights = sb_as_type(call, t.weights, from.dtype);
        sb_tensor axis_last = sb_transpose(from, d, -1);
        const sb_tensor lines = sb_reshape(sb_dense_input(call, axis_last),
                                           SB_SHAPE(1, sb_element_count(from) / before, before));
        axis_last.shape[axis_last.rank - 1] = after;
        from = sb_dense_input(call, backward ? sb_blend_backward(call, lines, t, after)
                                             : sb_blend(call, lines, t));
        from = sb_transpose(sb_reshape(from, axis_last.rank, axis_last.shape), d, -1);
    }
    sb_run_copy(call, to, from);
}

// A gradient's terms take many times its memory, so a large one goes a few planes at a time.
void sb_blend_each_axis(sb_call *call, bool backward, sb_tensor to, sb_tensor from,
                        sb_axis_filter *filter, const void *options) {
    enum { MOST_PARTS = 32, FEWEST_IN_A_PART = 1 << 13 };
    if (!sb_call_ok(call) || sb_element_count(to) == 0)
        return;
    const int64_t images = to.shape[0], channels = to.shape[1];
    const int64_t parts =
        backward ? sb_clamped(sb_element_count(to) / FEWEST_IN_A_PART, 1, MOST_PARTS) : 1;
    const int64_t planes = sb_blocks_of(images * channels, parts);
    const int64_t image_step = sb_larger(planes / channels, 1);
    for (int64_t image = 0; image < images; image += image_step)
        for (int64_t channel = 0; channel < channels; channel += planes) {
            sb_tensor part[] = {to, from};
            for (size_t i = 0; i < SB_COUNT_OF(part); i++) {
                part[i] = sb_slice(part[i], 0, image, sb_smaller(image_step, images - image));
                part[i] = sb_slice(part[i], 1, channel, sb_smaller(planes, channels - channel));
            }
            const uint64_t mark = sb_scratch_mark(call);
            blend_planes(call, backward, part[0], part[1], filter, options);
            sb_scratch_release(call, mark);
        }
}

// Returns the antialiasing filter of one axis, whose weights add up to 1 for each output.
static sb_taps filter_taps(sb_call *call, const void *how, int axis, int64_t inputs,
                           int64_t outputs) {
    const sb_interpolation *options = how;
    filter_scalars s = {.step = sb_interpolation_step(options, axis, inputs, outputs),
                        .inputs = (int32_t)inputs,
                        .is_cubic = options->mode == SB_CUBIC};
    s.stretch = s.step > 1 ? s.step : 1;
    s.reach = sb_scalar_multiply(s.stretch, s.is_cubic ? 2 : 1);
    const sb_taps t = sb_new_taps(call, 1, sb_smaller(2 * (int64_t)s.reach + 3, inputs), outputs);
    const sb_tensor totals = sb_scratch(call, SB_FLOAT32, SB_SHAPE(outputs));
    sb_map(call, (sb_task){{SB_KERNEL(map_filter_tap)}, .scalars = &s},
           SB_TENSORS(t.indices, t.weights, sb_iota(call, outputs), tap_numbers(call, t)));
    sb_run_sum(call, totals, t.weights, SB_NONE, (sb_reduction){1, t.indices.shape[1], outputs});
    sb_map(call, SB_MAP(map_divide), SB_TENSORS(t.weights, t.weights, totals));
    return t;
}

static void check_resizing(sb_call *call, sb_tensor to, sb_tensor from,
                           const sb_interpolation *options) {
    if (!sb_check_interpolation(call, to, from, options))
        return;
    sb_require(call, options->mode >= SB_LINEAR,
               "only the linear and the cubic mode are antialiased");
    for (int d = 2; d < to.rank; d++)
        sb_require(call, options->steps[d - 2] <= SB_MAX_SAMPLED_AXIS / 4.0F,
                   "a step must be at most 2^18");
}

typedef enum direction { FORWARD, BACKWARD } direction;

static sb_status resize(sb_context *context, direction pass, sb_tensor to, sb_tensor from,
                        const sb_interpolation *options) {
    const bool backward = pass == BACKWARD;
    sb_call call = sb_call_begin(context, backward ? "sb_antialias_backward" : "sb_antialias");
    sb_check(&call, backward ? "dx" : "y", to, SB_FLOAT32, SB_OUT);
    sb_check(&call, backward ? "dy" : "x", from, SB_FLOAT32, SB_IN);
    check_resizing(&call, to, from, options);
    sb_check_sampled_axes(&call, backward ? "dx" : "y", to);
    sb_check_sampled_axes(&call, backward ? "dy" : "x", from);
    sb_blend_each_axis(&call, backward, to, from, filter_taps, options);
    return sb_call_end(&call);
}

sb_status sb_antialias(sb_context *context, sb_tensor y, sb_tensor x, const sb_interpolation *how) {
    return resize(context, FORWARD, y, x, how);
}

sb_status sb_antialias_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                const sb_interpolation *how) {
    return resize(context, BACKWARD, dx, dy, how);
}
