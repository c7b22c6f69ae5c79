// Decides when a depthwise convolution runs on cl/conv/depthwise.cl, and sizes its bands of rows.
#include "schedule/conv/depthwise.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

#include <stdlib.h>

enum {
    MAX_WINDOW_ROWS = 7,
    MAX_STRIDE_ACROSS = 2,
    MIN_ROW_PIXELS = 8, // below it, a lane for each channel is quicker
    SPARE_VECTORS = 2,  // that a load or a store may reach beyond a row of the band
    MIN_CHANNELS = 2,
};

static int64_t window_reach(const depthwise_axis *axis) {
    return llabs(axis->dilation * sb_larger(axis->taps - 1, 0)) + 1;
}

static int64_t pitch_of(const sb_call *call, int64_t columns) {
    const int64_t lanes = sb_target_of(call)->lanes;
    return (sb_blocks_of(columns, lanes) + SPARE_VECTORS) * lanes;
}

// Returns an upper estimate, which includes the filling of the bands.
static int64_t iterations_per_plane(const sb_call *call, const sb_depthwise *d, int64_t across) {
    return (d->down.pixels * d->down.stride + window_reach(&d->down)) *
           (across * (d->down.taps * d->across.taps + 1) +
            window_reach(&d->down) * pitch_of(call, d->across.inputs) / sb_target_of(call)->lanes);
}

bool sb_suits_depthwise(const sb_call *call, const sb_depthwise *d) {
    const sb_target *target = sb_target_of(call);
    const depthwise_axis *down = &d->down, *across = &d->across;
    if (target->gpu || target->lanes == 1 || across->pixels < MIN_ROW_PIXELS ||
        d->image.shape[1] < sb_larger(target->compute_units, MIN_CHANNELS) ||
        down->taps > MAX_WINDOW_ROWS || window_reach(across) > target->lanes ||
        across->stride > MAX_STRIDE_ACROSS || sb_element_count(d->image) == 0)
        return false;
    // This bound also covers the bands of the input's gradient.
    const int64_t widest =
        sb_larger(across->inputs, across->pixels * across->stride) + window_reach(across);
    return widest <= BAND_ELEMENTS &&
           window_reach(down) * pitch_of(call, widest) <= BAND_ELEMENTS &&
           iterations_per_plane(call, d, widest) <=
               sb_iteration_budget(call) / (target->lanes + 1) / d->image.shape[0];
}

static depthwise_args args_of(const sb_call *call, const sb_depthwise *d) {
    const int64_t *step = d->pixels.strides;
    const int64_t pitch =
        pitch_of(call, (d->across.pixels - 1) * d->across.stride + window_reach(&d->across));
    const int64_t rows = (BAND_ELEMENTS / pitch - window_reach(&d->down)) / d->down.stride + 1;
    return (depthwise_args){.pixels = {&d->pixels},
                            .image = {&d->image},
                            .weights = {&d->weights},
                            .batch = d->image.shape[0],
                            .channels = d->image.shape[1],
                            .pixel_strides = {step[0], step[1], step[2], step[3]},
                            .down = d->down,
                            .across = d->across,
                            .band_pixels = sb_smaller(rows, d->down.pixels),
                            .pitch = pitch};
}

void sb_run_depthwise(sb_call *call, sb_depthwise d, sb_tensor bias) {
    if (!sb_call_ok(call))
        return;
    d.weights = sb_float32_input(call, d.weights);
    bias = sb_float32_input(call, bias);
    depthwise_args args = args_of(call, &d);
    args.bias.tensor = &bias;
    const sb_task task = {{SB_KERNEL(convolve_planes)}, .args = &args};
    const int64_t vectors = sb_blocks_of(d.across.pixels, sb_target_of(call)->lanes);
    sb_launch_grid(
        call, sb_with_define(task, "STRIDE_ACROSS", (int)d.across.stride),
        (sb_grid){args.batch * args.channels, 1, iterations_per_plane(call, &d, vectors)});
}

void sb_run_depthwise_weight_gradient(sb_call *call, sb_depthwise d) {
    if (!sb_call_ok(call))
        return;
    const sb_tensor d_weights = d.weights;
    d.weights = sb_float32_output(call, d_weights);
    const depthwise_args args = args_of(call, &d);
    const sb_task task = {{SB_KERNEL(correlate_planes)}, .args = &args};
    sb_launch_grid(
        call, sb_with_define(task, "WINDOW_ROWS", (int)d.down.taps),
        (sb_grid){args.channels, 1, args.batch * iterations_per_plane(call, &d, d.across.pixels)});
    sb_commit_output(call, d_weights, d.weights);
}
