// roi_align and roi_pool. The channels are innermost and lie across the lanes, so all lanes hold
// the same geometry, which a CPU's work-item computes once for its whole strip of channels.
//
// A forward pass gives each bin to a work-item. The backward pass gives it a row of dx, which takes
// its terms region by region, so it needs no atomics. Running results stay in memory, so that a
// long loop can be cut into several launches.
#include "../args/detection.h"
#include "../lib/grid.h"
#include "positions.h"

enum { LEFT = 1, TOP, RIGHT, BOTTOM, REGION_FIELDS };

INLINE vreal real_of(int i) {
    return v_from_int((vi32)(i));
}

INLINE vreal scaled(global const real *region, int field, real scale) {
    return v_mul((vreal)(region[field]), (vreal)(scale));
}

// Returns whether all corners are numbers within 2^20 pixels of the origin.
INLINE bool is_in_range(global const real *region, real scale) {
    const vi32 farthest = v_larger(
        v_larger(v_magnitude(scaled(region, LEFT, scale)), v_magnitude(scaled(region, TOP, scale))),
        v_larger(v_magnitude(scaled(region, RIGHT, scale)),
                 v_magnitude(scaled(region, BOTTOM, scale))));
    return first_lane(farthest) <= first_lane(v_magnitude(V(0x1p20f)));
}

// The samples, or the pixels, that a bin visits along one axis.
typedef struct {
    int first, end;
} interval;

// Returns the part of a bin's rows that a launch takes.
INLINE interval rows_of_launch(interval rows, long first, long end) {
    const interval part = {rows.first + (int)first, smaller(rows.end, rows.first + (int)end)};
    return part;
}

// ---- roi_align ----

// How a region lies along one axis.
typedef struct {
    vreal start, length, bin_size;
    vreal samples; // of one bin
} extent;

INLINE extent extent_of(global const real *region, int low, int high, int bins, real scale,
                        int samples, int aligned) {
    const vreal shift = aligned ? HALF : ZERO, start = v_sub(scaled(region, low, scale), shift);
    const vreal exact = v_sub(v_sub(scaled(region, high, scale), shift), start);
    const vreal length = aligned ? exact : v_maximum(exact, ONE);
    const vreal bin_size = v_div(length, real_of(bins));
    const extent e = {start, length, bin_size,
                      samples > 0 ? real_of(samples)
                                  : v_from_int(v_larger(ceiling_int(bin_size), (vi32)(0)))};
    return e;
}
#define EXTENT(region, low, high, axis)                                                            \
    extent_of(region, low, high, args.axis.bins, args.scale, args.samples, args.aligned)

INLINE vreal start_of_bin(extent e, int bin) {
    return v_add(e.start, v_mul(real_of(bin), e.bin_size));
}

// Returns the samples of a bin that may lie in the image. Where the region decides their number,
// they are at most a pixel apart, and the margins cover the roundings of their positions.
INLINE interval samples_of_bin(extent e, int bin, int pixels, int fixed_samples) {
    const int count = first_lane(nearest_int(e.samples));
    interval visited = {0, count};
    if (fixed_samples <= 0 && count > SPARE_SAMPLES) {
        const vreal density = v_div(e.samples, e.bin_size), start = start_of_bin(e, bin);
        const int before = first_lane(floor_int(v_mul(v_negate(start), density)));
        const int within = first_lane(floor_int(v_mul(v_sub(real_of(pixels), start), density)));
        visited.first = larger(before - 5, 0);
        visited.end = smaller(smaller(within + 5, count), visited.first + pixels + SPARE_SAMPLES);
    }
    return visited;
}

// A sample lies between two pixels, with this weight for the second.
typedef struct {
    vreal weight;
    int low, high, is_inside;
} sample;

INLINE sample sample_of(extent e, int bin, int i, int pixels) {
    const vreal position =
        v_add(start_of_bin(e, bin), v_div(v_mul(v_add(real_of(i), HALF), e.bin_size), e.samples));
    const vreal clamped = v_clamped(position, ZERO, real_of(pixels - 1));
    const int low = first_lane(floor_int(clamped));
    const vi32 is_inside = v_at_most(V(-1.0f), position) & v_at_most(position, real_of(pixels));
    const sample s = {v_sub(clamped, real_of(low)), low, smaller(low + 1, pixels - 1),
                      first_lane(is_inside)};
    return s;
}

INLINE vreal sample_count(extent down, extent across) {
    return v_maximum(v_mul(down.samples, across.samples), ONE);
}

// The grid is [regions * bins, channels].
KERNEL align_regions(region_args args, TENSOR(real, y), TENSOR(const real, x),
                     TENSOR(const real, regions), TENSOR(const int, images)) {
    const patch mine = my_patch(args.plan);
    const long channels = args.plan.columns, step = args.strides.channel;
    FOR_EACH_ROW (i, mine) {
        const index_pair column = split_index(i, args.across.bins);
        const index_pair row = split_index(column.outer, args.down.bins);
        global const real *region = DATA(regions) + row.outer * REGION_FIELDS;
        global real *sums = DATA(y) + i * channels;
        const int image = DATA(images)[row.outer];
        const bool is_valid = is_in_range(region, args.scale);
        if (args.first == 0)
            FOR_EACH_SPAN (j, mine)
                store_span(sums + j, channels - j, is_valid ? ZERO : V_NAN);
        if (!is_valid || image < 0 || image >= args.batch)
            continue;
        const extent down = EXTENT(region, TOP, BOTTOM, down);
        const extent across = EXTENT(region, LEFT, RIGHT, across);
        const interval rows =
            rows_of_launch(samples_of_bin(down, (int)row.inner, args.down.pixels, args.samples),
                           args.first, args.end);
        const interval columns =
            samples_of_bin(across, (int)column.inner, args.across.pixels, args.samples);
        global const real *x = DATA(x) + image * args.strides.batch;
        for (int r = rows.first; r < rows.end; r++) {
            const sample v = sample_of(down, (int)row.inner, r, args.down.pixels);
            global const real *upper = x + v.low * args.strides.row;
            global const real *lower = x + v.high * args.strides.row;
            IN_ORDER
            for (int c = columns.first; c < columns.end; c++) {
                const sample h = sample_of(across, (int)column.inner, c, args.across.pixels);
                if (!v.is_inside || !h.is_inside)
                    continue;
                const long left = h.low * args.strides.column, right = h.high * args.strides.column;
                const vreal v_rest = v_sub(ONE, v.weight), h_rest = v_sub(ONE, h.weight);
                FOR_EACH_SPAN (j, mine) {
#define PIXEL(p) load_strided_span(p + j * step, step, channels - j)
                    vreal value = v_mul(v_mul(v_rest, h_rest), PIXEL(upper + left));
                    value = v_fma(v_mul(v_rest, h.weight), PIXEL(upper + right), value);
                    value = v_fma(v_mul(v.weight, h_rest), PIXEL(lower + left), value);
                    value = v_fma(v_mul(v.weight, h.weight), PIXEL(lower + right), value);
                    store_span(sums + j, channels - j,
                               v_add(load_span(sums + j, channels - j), value));
                }
            }
        }
        if (args.is_last)
            FOR_EACH_SPAN (j, mine)
                store_result(sums + j, channels - j,
                             v_div(load_span(sums + j, channels - j), sample_count(down, across)));
    }
}

// Returns the first position from `first` to `end` whose sorted key is at least that one.
INLINE long lower_bound(global const int *keys, long first, long end, int key) {
    while (first < end) {
        const long middle = (first + end) >> 1;
        const bool is_below = keys[middle] < key;
        first = is_below ? middle + 1 : first;
        end = is_below ? end : middle;
    }
    return first;
}

// Returns whether a row of pixels is near enough to a region that a sample may read it.
INLINE bool may_reach(extent down, int row) {
    const int start = first_lane(nearest_int(down.start));
    const int end = first_lane(nearest_int(v_add(down.start, down.length)));
    return row >= smaller(start, end) - 3 && row <= larger(start, end) + 3;
}

// Adds up the weights that a bin's rows of samples give to one row of pixels.
INLINE vreal weight_of_row(extent down, int bin, int row, int pixels, int fixed_samples) {
    const interval samples = samples_of_bin(down, bin, pixels, fixed_samples);
    vreal total = ZERO;
    IN_ORDER
    for (int i = samples.first; i < samples.end; i++) {
        const sample s = sample_of(down, bin, i, pixels);
        if (s.is_inside && (s.low == row || s.high == row))
            total = v_add(total, s.low == row ? v_sub(ONE, s.weight) : s.weight);
    }
    return total;
}

INLINE void add_share(global real *dx, long count, vreal weight, vreal dy) {
    store_result(dx, count, v_fma(weight, dy, load_span(dx, count)));
}

// Adds to dx, which starts as zeros. The grid is [batch * height, channels].
KERNEL align_regions_backward(region_args args, TENSOR(real, x), TENSOR(const real, y),
                              TENSOR(const real, regions), TENSOR(const int, images),
                              TENSOR(const int, positions)) {
    const patch mine = my_patch(args.plan);
    const long channels = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, args.down.pixels);
        const int image = (int)at.outer, row = (int)at.inner;
        global real *dx = DATA(x) + i * args.across.pixels * channels;
        const long end = lower_bound(DATA(images), args.first, args.end, image + 1);
        for (long k = lower_bound(DATA(images), args.first, end, image); k < end; k++) {
            const long number = DATA(positions)[k];
            global const real *region = DATA(regions) + number * REGION_FIELDS;
            const extent down = EXTENT(region, TOP, BOTTOM, down);
            if (!is_in_range(region, args.scale) || !may_reach(down, row))
                continue;
            const extent across = EXTENT(region, LEFT, RIGHT, across);
            for (int r = 0; r < args.down.bins; r++) {
                const vreal weight = weight_of_row(down, r, row, args.down.pixels, args.samples);
                if (first_lane(v_magnitude(weight)) == 0)
                    continue;
                const vreal share = v_div(weight, sample_count(down, across));
                for (int c = 0; c < args.across.bins; c++) {
                    global const real *dy =
                        DATA(y) + ((number * args.down.bins + r) * args.across.bins + c) * channels;
                    const interval samples =
                        samples_of_bin(across, c, args.across.pixels, args.samples);
                    IN_ORDER
                    for (int s = samples.first; s < samples.end; s++) {
                        const sample h = sample_of(across, c, s, args.across.pixels);
                        if (!h.is_inside)
                            continue;
                        FOR_EACH_SPAN (j, mine) {
                            const vreal gradient = load_span(dy + j, channels - j);
                            add_share(dx + h.low * channels + j, channels - j,
                                      v_mul(share, v_sub(ONE, h.weight)), gradient);
                            add_share(dx + h.high * channels + j, channels - j,
                                      v_mul(share, h.weight), gradient);
                        }
                    }
                }
            }
        }
    }
}

// ---- roi_pool ----

// Rounds to the nearest integer, and a half away from zero.
INLINE int nearest_pixel(vreal x) {
    const vi32 whole = floor_int(v_abs(x));
    const int size =
        first_lane(whole) + (first_lane(v_less(v_sub(v_abs(x), v_from_int(whole)), HALF)) == 0);
    return first_lane(v_sign(x)) != 0U ? -size : size;
}

INLINE interval pixels_of_bin(vreal low, vreal high, int bin, region_axis axis) {
    const int start = nearest_pixel(low), length = larger(nearest_pixel(high) - start + 1, 1);
    const vreal bin_size = v_div(real_of(length), real_of(axis.bins));
    const int first = start + first_lane(floor_int(v_mul(real_of(bin), bin_size)));
    const int end = start + first_lane(ceiling_int(v_mul(real_of(bin + 1), bin_size)));
    const interval pixels = {larger(first, 0), smaller(end, axis.pixels)};
    return pixels;
}

// The grid is [regions * bins, channels].
KERNEL pool_regions(region_args args, TENSOR(real, y), TENSOR(real, indices), TENSOR(const real, x),
                    TENSOR(const real, regions), TENSOR(const int, images)) {
    const patch mine = my_patch(args.plan);
    const long channels = args.plan.columns, step = args.strides.channel;
    FOR_EACH_ROW (i, mine) {
        const index_pair column = split_index(i, args.across.bins);
        const index_pair row = split_index(column.outer, args.down.bins);
        global const real *region = DATA(regions) + row.outer * REGION_FIELDS;
        global real *maxima = DATA(y) + i * channels, *indices = DATA(indices) + i * channels;
        const int image = DATA(images)[row.outer];
        const bool is_valid = is_in_range(region, args.scale);
        interval rows = {0, 0}, columns = {0, 0};
        if (is_valid && image >= 0 && image < args.batch) {
            rows = pixels_of_bin(scaled(region, TOP, args.scale),
                                 scaled(region, BOTTOM, args.scale), (int)row.inner, args.down);
            columns =
                pixels_of_bin(scaled(region, LEFT, args.scale), scaled(region, RIGHT, args.scale),
                              (int)column.inner, args.across);
        }
        const bool is_empty = rows.end <= rows.first || columns.end <= columns.first;
        if (args.first == 0) {
            FOR_EACH_SPAN (j, mine) {
                const uint lowest = SIGN_BIT | (INFINITY_BITS - 1);
                store_span(maxima + j, channels - j,
                           v_from_bits((vu32)(!is_valid  ? NAN_BITS
                                              : is_empty ? 0U
                                                         : lowest)));
                store_span(indices + j, channels - j, v_from_bits((vu32)(0xffffffffU)));
            }
        }
        rows = rows_of_launch(rows, args.first, args.end);
        for (int r = rows.first; r < rows.end; r++) {
            for (int c = columns.first; c < columns.end; c++) {
                global const real *pixel = DATA(x) + image * args.strides.batch +
                                           r * args.strides.row + c * args.strides.column;
                const vreal index = v_from_bits((vu32)((uint)(r * args.across.pixels + c)));
                FOR_EACH_SPAN (j, mine) {
                    const long count = channels - j;
                    const vreal best = load_span(maxima + j, count);
                    const vreal value = load_strided_span(pixel + j * step, step, count);
                    const vi32 wins = v_less(best, value);
                    store_span(maxima + j, count, v_select(wins, value, best));
                    store_span(indices + j, count,
                               v_select(wins, index, load_span(indices + j, count)));
                }
            }
        }
    }
}
