// Depthwise convolution on a CPU, in the order of the matmul that other convolutions use. The image
// and the pixels (y or dy) are [batch, channels, height, width], and the weights [channels, taps
// down, taps across]. A work-item takes whole planes. The variant gives STRIDE_ACROSS for the
// convolution, or WINDOW_ROWS for the gradient of the weights.
//
// A work-item copies a band of a plane's rows into private memory, between zeros for the padding.
// Every window then lies within the band, and whole vectors load from it without any check.
#include "../args/depthwise.h"
#include "../lib/grid.h"

#define ROWS 4 // of pixels, whose chains run side by side

// Returns how far before its first tap a window starts. That is not 0 if the dilation is negative.
INLINE long window_lead(depthwise_axis axis) {
    return larger(-axis.dilation * (axis.taps - 1), 0);
}

// Returns the number of inputs that so many neighbouring pixels reach.
INLINE long reach_of(depthwise_axis axis, long pixels) {
    const long gap = larger(axis.dilation, -axis.dilation);
    return (pixels - 1) * axis.stride + gap * larger(axis.taps - 1, 0) + 1;
}

#if CASTS_TO_VECTORS
#define BAND_VECTOR(p) (*(const unaligned_vreal *)(p))
#define SET_BAND_VECTOR(p, x) (*(unaligned_vreal *)(p) = (x))
#else
#define BAND_VECTOR(p) v_load_private(p)
#define SET_BAND_VECTOR(p, x) v_store_private(p, x)
#endif

// The margins keep these zeros from one band to the next.
INLINE void clear_band(real *band, const depthwise_args *args) {
    for (long at = 0; at < reach_of(args->down, args->band_pixels) * args->pitch; at += SB_LANES)
        SET_BAND_VECTOR(band + at, V(0.0f));
}

// Fills the band for `count` rows of pixels from `row` on.
INLINE void fill_band(real *band, global const image_element *plane, const depthwise_args *args,
                      long row, long count) {
    const depthwise_axis down = args->down, across = args->across;
    const long first_row = down.first + row * down.stride - window_lead(down);
    const long first_column = across.first - window_lead(across);
    const long first = larger(first_column, 0);
    const long end = smaller(across.inputs, first_column + reach_of(across, across.pixels));
    for (long i = 0; i < reach_of(down, count); i++) {
        const bool is_inside = (ulong)(first_row + i) < (ulong)down.inputs;
        NO_UNROLL
        for (long j = first; j < end; j += SB_LANES)
            SET_BAND_VECTOR(band + i * args->pitch + j - first_column,
                            is_inside
                                ? load_span(plane + (first_row + i) * across.inputs + j, end - j)
                                : V(0.0f));
    }
}

INLINE long plane_offset(image_strides strides, long batch, long channel) {
    return batch * strides.batch + channel * strides.channel;
}

#ifdef STRIDE_ACROSS

INLINE vreal tap_of_pixels(const real *p) {
    return STRIDE_ACROSS == 1 ? BAND_VECTOR(p) : v_evens(BAND_VECTOR(p), BAND_VECTOR(p + SB_LANES));
}

// Computes the fma chains of ROWS vectors of pixels, whose first taps lie at origin + rows[r].
INLINE void add_taps(vreal *sums, const real *origin, const long *rows, global const real *weight,
                     const depthwise_args *args) {
    UNROLL
    for (int r = 0; r < ROWS; r++)
        sums[r] = V(0.0f);
    IN_ORDER
    for (long i = 0; i < args->down.taps; i++, origin += args->down.dilation * args->pitch) {
        IN_ORDER
        for (long j = 0; j < args->across.taps; j++, weight++) {
            const real *tap = origin + j * args->across.dilation;
            UNROLL
            for (int r = 0; r < ROWS; r++)
                sums[r] = v_fma(tap_of_pixels(tap + rows[r]), (vreal)(*weight), sums[r]);
        }
    }
}

// The lanes run along a row of pixels. The grid is [batch * channels, 1].
KERNEL convolve_planes(depthwise_args args, TENSOR(pixels_element, pixels),
                       TENSOR(const image_element, image), TENSOR(const real, weights),
                       TENSOR(const real, bias)) {
    const patch mine = my_patch(args.plan);
    const depthwise_axis down = args.down, across = args.across;
    const image_strides step = args.pixel_strides;
    real band[BAND_ELEMENTS] __attribute__((aligned(64)));
    const real *origin = band + window_lead(down) * args.pitch + window_lead(across);
    clear_band(band, &args);
    FOR_EACH_ROW (plane, mine) {
        const index_pair at = split_index(plane, args.channels);
        global const real *weights = DATA(weights) + at.inner * down.taps * across.taps;
        const vreal bias = PRESENT(bias) ? (vreal)(DATA(bias)[at.inner]) : V_MINUS_ZERO;
        for (long first_row = 0; first_row < down.pixels; first_row += args.band_pixels) {
            const long count = smaller(args.band_pixels, down.pixels - first_row);
            fill_band(band, DATA(image) + plane * down.inputs * across.inputs, &args, first_row,
                      count);
            for (long i = 0; i < count; i += ROWS) {
                global pixels_element *to = DATA(pixels) + plane_offset(step, at.outer, at.inner) +
                                            (first_row + i) * step.row;
                long rows[ROWS]; // those past the last repeat it
                UNROLL
                for (int r = 0; r < ROWS; r++)
                    rows[r] = smaller(i + r, count - 1) * down.stride * args.pitch;
                for (long j = 0; j < across.pixels; j += SB_LANES) {
                    vreal sums[ROWS];
                    add_taps(sums, origin + j * STRIDE_ACROSS, rows, weights, &args);
                    UNROLL
                    for (int r = 0; r < ROWS; r++)
                        if (i + r < count)
                            store_strided_span(to + r * step.row + j * step.column, step.column,
                                               across.pixels - j,
                                               v_canonical(v_add(v_add(V(0.0f), sums[r]), bias)));
                }
            }
        }
    }
}

#else

// The sums of one channel's weights: a vector for each of the variant's WINDOW_ROWS.
typedef struct {
    vreal totals[WINDOW_ROWS], chains[WINDOW_ROWS];
    long terms; // in the chains
} weight_sums;

INLINE void end_chains(weight_sums *sums) {
    UNROLL
    for (int r = 0; r < WINDOW_ROWS; r++) {
        sums->totals[r] = v_add(sums->totals[r], sums->chains[r]);
        sums->chains[r] = V(0.0f);
    }
    sums->terms = 0;
}

// Adds one row of pixels, whose first window starts at `window`.
INLINE void add_pixels(weight_sums *sums, const real *window, global const pixels_element *dy,
                       const depthwise_args *args) {
    const long row_step = args->down.dilation * args->pitch;
    for (long remaining = args->across.pixels; remaining > 0;) {
        const long count = smaller(remaining, K_BLOCK - sums->terms);
        IN_ORDER
        for (long j = 0; j < count; j++) {
            const vreal factor = (vreal)(load_one(dy));
            UNROLL
            for (int r = 0; r < WINDOW_ROWS; r++)
                sums->chains[r] =
                    v_fma(BAND_VECTOR(window + r * row_step), factor, sums->chains[r]);
            window += args->across.stride;
            dy += args->pixel_strides.column;
        }
        remaining -= count;
        sums->terms += count;
        if (sums->terms == K_BLOCK)
            end_chains(sums);
    }
}

// Computes the gradient of the weights. Its chains run through the pixels, so the lanes run along a
// row of the window, which must fit into one vector. The grid is [channels, 1].
KERNEL correlate_planes(depthwise_args args, TENSOR(const pixels_element, pixels),
                        TENSOR(const image_element, image), TENSOR(real, weights)) {
    const patch mine = my_patch(args.plan);
    const depthwise_axis down = args.down, across = args.across;
    real band[BAND_ELEMENTS] __attribute__((aligned(64)));
    clear_band(band, &args);
    FOR_EACH_ROW (channel, mine) {
        weight_sums sums = {0};
        for (long batch = 0; batch < args.batch; batch++) {
            global const image_element *plane =
                DATA(image) + (batch * args.channels + channel) * down.inputs * across.inputs;
            global const pixels_element *dy =
                DATA(pixels) + plane_offset(args.pixel_strides, batch, channel);
            for (long first_row = 0; first_row < down.pixels; first_row += args.band_pixels) {
                const long count = smaller(args.band_pixels, down.pixels - first_row);
                fill_band(band, plane, &args, first_row, count);
                for (long i = 0; i < count; i++)
                    add_pixels(&sums, band + i * down.stride * args.pitch,
                               dy + (first_row + i) * args.pixel_strides.row, &args);
            }
        }
        if (sums.terms > 0)
            end_chains(&sums);
        UNROLL
        for (int r = 0; r < WINDOW_ROWS; r++) {
            real lanes[SB_LANES];
            v_store_private(lanes, v_canonical(sums.totals[r]));
            global real *to = DATA(weights) + (channel * WINDOW_ROWS + r) * across.taps;
            for (long j = 0; j < across.taps; j++)
                to[j] = lanes[j * across.dilation];
        }
    }
}

#endif
