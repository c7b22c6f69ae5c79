// Sampling at a grid of points, and antialiased resizing. For both, a MAP function first writes
// tables [batch, taps, outputs] with the index and the weight of each tap. blend_taps then turns
// x[batch, channels, inputs] into y[batch, channels, outputs], a patch of outputs for each
// work-item.
#include "../args/resampling.h"
#include "../index/gather.h"
#include "../lib/map.h"
#include "positions.h"

// A value that depends on a coordinate, and its derivative.
typedef struct {
    vreal value, slope;
} curve;

// Returns Keys's cubic at a distance of up to 2.
INLINE curve cubic(vreal distance, vreal a) {
    const vreal d = v_abs(distance), two_more = v_add(a, V(2.0f)), three_more = v_add(a, V(3.0f));
    const vreal near = v_fma(v_mul(v_fma(two_more, d, v_negate(three_more)), d), d, ONE);
    const vreal far = v_mul(v_fma(v_fma(v_sub(d, V(5.0f)), d, V(8.0f)), d, V(-4.0f)), a);
    const vreal near_slope =
        v_mul(v_fma(v_mul(two_more, V(3.0f)), d, v_mul(three_more, V(-2.0f))), d);
    const vreal far_slope = v_mul(v_fma(v_fma(d, V(3.0f), V(-10.0f)), d, V(8.0f)), a);
    const vi32 is_near = v_less(d, ONE);
    const curve y = {
        v_select(is_near, near, far),
        v_from_bits(v_bits(v_select(is_near, near_slope, far_slope)) ^ v_sign(distance))};
    return y;
}

// Brings a position back onto an axis, unless zeros lie outside.
INLINE curve apply_padding(curve p, int size, grid_scalars s) {
    const vreal last = v_from_int((vi32)(size - 1));
    if (s.outside == OUTSIDE_REFLECTION && size > 1) {
        const vreal start = s.aligns_corners ? ZERO : V(-0.5f);
        const vreal length = v_from_int((vi32)(size - s.aligns_corners));
        const vreal distance = v_sub(p.value, start), away = v_abs(distance);
        const vi32 flips = floor_int(v_div(away, length));
        const vreal rest = v_fma(v_from_int(-flips), length, away);
        p.value = v_add(v_select((flips & 1) != 0, v_sub(length, rest), rest), start);
        p.slope = v_from_bits(v_bits(p.slope) ^ v_sign(distance) ^ (v_unsigned(flips) << 31));
    }
    if (s.outside != OUTSIDE_ZEROS) {
        p.slope = v_select(v_less(ZERO, p.value) & v_less(p.value, last), p.slope, ZERO);
        p.value = v_clamped(p.value, ZERO, last);
    }
    return p;
}

typedef struct {
    vi32 index, is_inside;
    vreal weight;
} tap;

// Adds one axis to a tap, from the outermost. A grid's coordinates start with the innermost.
INLINE tap with_axis(tap so_far, vreal coordinate, vi32 taps, int axis, int size, grid_scalars s) {
    const vreal half_length = v_mul(v_from_int((vi32)(size - s.aligns_corners)), HALF);
    const vreal middle = v_mul(v_from_int((vi32)(size - 1)), HALF);
    curve p = {v_capped(v_canonical(v_fma(coordinate, half_length, middle)), FARTHEST),
               half_length};
    const vi32 axis_tap = (taps >> (axis * s.tap_bits)) & ((1 << s.tap_bits) - 1);
    p = s.tap_bits == 2 ? p : apply_padding(p, size, s);
    const vi32 below = floor_int(p.value);
    const vreal t = v_sub(p.value, v_from_int(below));
    vi32 index = nearest_int(p.value);
    curve weight = {ONE, ZERO};
    if (s.tap_bits == 1) {
        index = below + axis_tap;
        weight.value = v_select(axis_tap != 0, t, v_sub(ONE, t));
        weight.slope = v_select(axis_tap != 0, ONE, V(-1.0f));
    } else if (s.tap_bits == 2) {
        const curve whole = {v_from_int(below + axis_tap - 1), ZERO};
        index = nearest_int(apply_padding(whole, size, s).value);
        weight = cubic(v_sub(t, v_from_int(axis_tap - 1)), V(-0.75f));
    }
    const vi32 is_inside = (index >= 0) & (index < size);
    const tap y = {
        so_far.index * size + (is_inside ? index : (vi32)(0)), so_far.is_inside & is_inside,
        v_mul(so_far.weight, axis == s.slope_axis ? v_mul(weight.slope, p.slope) : weight.value)};
    return y;
}

// Computes tap `number` of the point (x, y, z).
MAP map_grid_tap(span index, span weight, span x, span y, span z, span number, grid_scalars s) {
    tap t = {(vi32)(0), (vi32)(-1), ONE};
    if (s.depth > 0)
        t = with_axis(t, get(z), get_int(number), 2, s.depth, s);
    t = with_axis(t, get(y), get_int(number), 1, s.height, s);
    t = with_axis(t, get(x), get_int(number), 0, s.width, s);
    const int inputs = s.width * s.height * larger(s.depth, 1);
    put_bits(index, v_from_bits(v_unsigned(t.is_inside ? t.index : (vi32)(inputs))));
    put(weight, t.weight);
}

// Computes a tap of the antialiasing filter. The op then divides the weights by their sum.
MAP map_filter_tap(span index, span weight, span output, span number, filter_scalars s) {
    const vreal centre =
        v_capped(v_mul(v_add(v_from_int(get_int(output)), HALF), (vreal)(s.step)), FARTHEST);
    const vi32 first = v_larger(floor_int(v_add(v_sub(centre, (vreal)(s.reach)), HALF)), (vi32)(0));
    const vi32 end =
        v_smaller(floor_int(v_add(v_add(centre, (vreal)(s.reach)), HALF)), (vi32)(s.inputs));
    const vi32 input = first + get_int(number);
    const vreal d = v_abs(v_div(v_add(v_sub(v_from_int(input), centre), HALF), (vreal)(s.stretch)));
    const vi32 counts = (input < end) & v_less(d, s.is_cubic ? V(2.0f) : ONE);
    put_bits(index, v_from_bits(v_unsigned(counts ? input : (vi32)(s.inputs))));
    put(weight, v_select(counts, s.is_cubic ? cubic(d, V(-0.5f)).value : v_sub(ONE, d), ZERO));
}

// Adds up the taps of each output in order. The grid is [batch * channels, outputs].
KERNEL blend_taps(blend_args args, TENSOR(real, y), TENSOR(const real, x),
                  TENSOR(const real, indices), TENSOR(const real, weights)) {
    const patch mine = my_patch(args.plan);
    const long outputs = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        const long first = split_index(i, args.channels).outer * args.taps * outputs;
        FOR_EACH_SPAN (j, mine) {
            vreal total = ZERO;
            IN_ORDER
            for (long at = first + j; at < first + args.taps * outputs; at += outputs) {
                const vi32 index = load_indices(DATA(indices) + at, outputs - j);
                const vi32 counts = index < (int)args.inputs;
                const vreal x = gather(DATA(x) + i * args.inputs, counts ? index : (vi32)(0));
                total = v_select(
                    counts, v_fma(load_span(DATA(weights) + at, outputs - j), x, total), total);
            }
            store_result(DATA(y) + i * outputs + j, outputs - j, total);
        }
    }
}
