// The reference of grid sampling, and what antialiased resizing shares with it. A case's sizes are
// the batch, the channels, the input's height and width, and the output's. A volume is as deep as
// it is high. The option holds the mode and the flags below.
#pragma once

#include "conformance/reference.h"

enum { GRID_SAMPLE, ANTIALIAS };
enum { X, Y, DY, DX, GRID, D_GRID };
enum { MODE = 3, BORDER = 4, REFLECTION = 8, ALIGNED = 16, DEEP = 32 };

// Multiplies half of the coordinates by 4, so that many points lie outside the image.
static uint64_t four_times(const sb_array *grid, uint64_t bits, uint32_t choice) {
    if (grid->form.dtype == SB_FLOAT64)
        return choice % 2 && (bits >> 52 & 2047) < 2040 ? bits + ((uint64_t)2 << 52) : bits;
    return choice % 2 && (bits >> 23 & 255) < 250 ? bits + (2 << 23) : bits;
}

static int axes_of(const sb_problem *p) {
    return p->spec->option & DEEP ? 3 : 2;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    const int axes = axes_of(p), rank = 2 + axes;
    int64_t x[5] = {size[0], size[1]}, y[5] = {size[0], size[1]}, grid[5] = {size[0]};
    for (int d = 0; d < axes; d++) {
        x[2 + d] = size[d < axes - 1 ? 2 : 3];
        grid[1 + d] = y[2 + d] = size[d < axes - 1 ? 4 : 5];
    }
    grid[rank - 1] = axes;
    declare_both_passes(p, SB_VALUES_SMALL, rank, x, y);
    if (p->spec->op->variant == GRID_SAMPLE) {
        sb_declare_input(p, "grid", SB_VALUES_SMALL, rank, grid)->adjusted = four_times;
        sb_declare_gradient(p, "d_grid", &p->operands[GRID]);
    }
    retype_for_family(p);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const int option = p->spec->option;
    const sb_interpolation resizing = {.mode = (sb_interpolation_mode)(option & MODE),
                                       .aligns_corners = option & ALIGNED};
    const sb_grid_sampling sampling = {.mode = resizing.mode,
                                       .outside = (sb_outside)(option / BORDER % 4),
                                       .aligns_corners = option & ALIGNED};
    if (p->spec->op->variant == ANTIALIAS) {
        TRY(sb_antialias(context, t[Y], t[X], &resizing));
        return sb_antialias_backward(context, t[DX], t[DY], &resizing);
    }
    TRY(sb_grid_sample(context, t[Y], t[X], t[GRID], &sampling));
    return sb_grid_sample_backward(context, t[DX], t[D_GRID], t[DY], t[X], t[GRID], &sampling);
}

static scalar cubic(scalar d, scalar a) {
    return d < 1 ? fma(fma(a + 2, d, -(a + 3)) * d, d, (scalar)1)
                 : fma(fma(d - 5, d, (scalar)8), d, (scalar)-4) * a;
}

static scalar cubic_slope(scalar distance, scalar a) {
    const scalar d = fabs(distance);
    const scalar slope = d < 1 ? fma((a + 2) * 3, d, (a + 3) * -2) * d
                               : fma(fma(d, (scalar)3, (scalar)-10), d, (scalar)8) * a;
    return signbit(distance) ? -slope : slope;
}

static scalar apply_padding(int option, scalar position, scalar size, scalar *slope) {
    if ((option & REFLECTION) && size > 1) {
        const scalar start = option & ALIGNED ? 0 : -0.5F,
                     length = option & ALIGNED ? size - 1 : size;
        const scalar away = fabs(position - start), flips = floor(away / length),
                     rest = fma(-flips, length, away);
        const bool is_odd = (int64_t)flips % 2;
        *slope = is_odd != (signbit(position - start) != 0) ? -*slope : *slope;
        position = (is_odd ? length - rest : rest) + start;
    }
    if (!(option & (BORDER | REFLECTION)) || (position > 0 && position < size - 1))
        return position;
    *slope = 0;
    return position > 0 ? size - 1 : 0;
}

// Returns a tap's weight, or its derivative by the coordinate `slope_axis`. Sets its index, which
// is -1 outside the image.
static scalar weight_of(const sb_problem *p, int64_t point, int64_t tap, int slope_axis,
                        int64_t *index) {
    const int option = p->spec->option, mode = option & MODE, axes = axes_of(p),
              bits = mode == SB_CUBIC ? 2 : mode == SB_LINEAR;
    scalar weight = 1;
    *index = 0;
    for (int axis = axes - 1; axis >= 0; axis--) {
        const int64_t count = p->operands[X].form.shape[1 + axes - axis],
                      axis_tap = (tap >> (bits * axis)) % (1 << bits);
        const scalar size = (scalar)count, farthest = 0x1p21F;
        scalar slope = (option & ALIGNED ? size - 1 : size) / 2, unused = 0;
        scalar position = fma(floats(p, GRID)[point * axes + axis], slope, (size - 1) / 2);
        position = position < -farthest ? -farthest : position < farthest ? position : farthest;
        position = mode == SB_CUBIC ? position : apply_padding(option, position, size, &slope);
        const scalar t = position - (floor(position) + 0), distance = t - (scalar)(axis_tap - 1);
        const scalar at =
            mode == SB_CUBIC
                ? apply_padding(option, floor(position) + (scalar)(axis_tap - 1), size, &unused)
            : mode == SB_LINEAR ? floor(position) + (scalar)axis_tap
                                : rint(position);
        if (axis == slope_axis)
            weight *= (mode == SB_CUBIC ? cubic_slope(distance, -0.75F)
                                        : (scalar)(bits * (2 * axis_tap - 1))) *
                      slope;
        else
            weight *= mode == SB_CUBIC    ? cubic(fabs(distance), -0.75F)
                      : mode != SB_LINEAR ? 1
                      : axis_tap          ? t
                                          : 1 - t;
        *index = *index < 0 || at < 0 || at >= size ? -1 : *index * count + (int64_t)rint(at);
    }
    return weight;
}

static void reference_sampling(sb_problem *p) {
    const int mode = p->spec->option & MODE, axes = axes_of(p);
    const int64_t channels = p->spec->size[1], planes = p->spec->size[0] * channels;
    const int64_t inputs = p->operands[X].count / planes, outputs = p->operands[Y].count / planes;
    const int64_t taps = mode == SB_CUBIC ? 1 << (2 * axes) : mode == SB_LINEAR ? 1 << axes : 1;
    scalar *blend = working(channels, sizeof *blend);
    for (int64_t point = 0, index = 0; point < p->spec->size[0] * outputs; point++) {
        const int64_t first = point / outputs * channels, at = first * outputs + point % outputs;
        for (int axis = -1; axis < axes; axis++) {
            memset(blend, 0, (size_t)channels * sizeof *blend);
            for (int64_t tap = 0; tap < taps; tap++) {
                const scalar weight = weight_of(p, point, tap, axis, &index);
                for (int64_t c = 0; c < channels && index >= 0; c++)
                    blend[c] = fma(weight, floats(p, X)[(first + c) * inputs + index], blend[c]);
            }
            for (int64_t c = 0; c < channels && axis < 0; c++)
                floats(p, Y)[at + c * outputs] = stored(blend[c]);
            if (axis >= 0)
                floats(p, D_GRID)[point * axes + axis] = stored(
                    pairwise((line){blend, 1}, (line){floats(p, DY) + at, outputs}, 0, channels));
        }
    }
    for (int64_t tap = 0, index = 0; tap < taps; tap++) {
        for (int64_t at = 0; at < planes * outputs; at++) {
            const scalar weight =
                weight_of(p, at / outputs / channels * outputs + at % outputs, tap, -1, &index);
            scalar *dx = floats(p, DX) + at / outputs * inputs;
            if (index >= 0)
                dx[index] = stored(dx[index] + floats(p, DY)[at] * weight);
        }
    }
    free(blend);
}
