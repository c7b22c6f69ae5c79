// Interpolation along one axis, and its gradient along up to three. Each output has 1, 2 or 4 taps.
// find_taps writes tables [taps, outputs] of the input that each tap reads and of its weight, and
// the other kernels follow those. A work-item takes a patch of the grid that each kernel names.
#include "../args/interpolation.h"
#include "../index/gather.h"
#include "../lib/grid.h"
#include "../lib/relations.h"

#define ZERO V(0.0f)
#define ONE V(1.0f)
#define FARTHEST V(0x1p30f)

// Converts a whole number from -1 to FARTHEST.
INLINE vi32 as_integer(vreal x) {
    const vreal high = v_truncated(v_mul(x, V(0x1p-12f))), low = v_fma(high, V(-0x1p12f), x);
    return v_rounded_int(v_add(high, V(ROUNDER))) * 4096 + v_rounded_int(v_add(low, V(ROUNDER)));
}

INLINE vreal position_of(vi32 output, const taps_args *args) {
    const vreal o = v_fma(v_from_int(output >> 12), V(0x1p12f), v_from_int(output & 4095));
    const vreal at =
        v_sub(v_mul(v_add(o, (vreal)(args->before)), (vreal)(args->step)), (vreal)(args->after));
    return v_clamped(at, args->taps == CUBIC_TAPS ? V(-1.0f) : ZERO, FARTHEST);
}

INLINE vreal floor_of(vreal position) {
    return v_select(v_less(position, ZERO), V(-1.0f), v_truncated(position));
}

INLINE vi32 input_of(vreal position, int tap, const taps_args *args) {
    const vi32 index = as_integer(floor_of(position)) + (tap - (args->taps == CUBIC_TAPS));
    return v_smaller(v_larger(index, (vi32)(0)), (vi32)(args->inputs - 1));
}

// Returns Keys's cubic with a = -0.75.
INLINE vreal cubic_weight(vreal t, int tap) {
    if (tap == 1 || tap == 2) {
        const vreal d = tap == 1 ? t : v_sub(ONE, t);
        return v_add(v_mul(v_mul(v_sub(v_mul(d, V(1.25f)), V(2.25f)), d), d), ONE);
    }
    const vreal d = tap == 0 ? v_add(t, ONE) : v_sub(V(2.0f), t);
    return v_add(v_mul(v_sub(v_mul(v_add(v_mul(d, V(-0.75f)), V(3.75f)), d), V(6.0f)), d), V(3.0f));
}

// Indices never fall as outputs rise, so a binary search finds the first that reaches the input.
INLINE vi32 first_output(vi32 input, int tap, const taps_args *args) {
    vi32 below = (vi32)(0);
    NO_UNROLL
    for (int bit = 1 << 30; bit > 0; bit >>= 1) {
        if (bit > args->outputs)
            continue;
        const vi32 tried = below + bit;
        const vi32 is_before = input_of(position_of(tried - 1, args), tap, args) < input;
        below = (tried <= args->outputs) & is_before ? tried : below;
    }
    return below;
}

// The grid is [taps, the longer of the tables].
KERNEL find_taps(taps_args args, TENSOR(real, indices), TENSOR(real, weights),
                 TENSOR(real, starts)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            const int tap = (int)i;
            const vi32 entry = LANE_INDEX + (int)j;
            if (PRESENT(starts) && j <= args.inputs)
                store_span(DATA(starts) + i * (args.inputs + 1) + j, args.inputs + 1 - j,
                           v_from_bits(v_unsigned(first_output(entry, tap, &args))));
            if (j >= args.outputs)
                continue;
            const vreal position = position_of(entry, &args),
                        t = v_sub(position, floor_of(position));
            store_span(DATA(indices) + i * args.outputs + j, args.outputs - j,
                       v_from_bits(v_unsigned(input_of(position, tap, &args))));
            store_span(DATA(weights) + i * args.outputs + j, args.outputs - j,
                       args.taps == CUBIC_TAPS    ? cubic_weight(t, tap)
                       : args.taps == LINEAR_TAPS ? t
                                                  : ONE);
        }
    }
}

// Returns the result so far with one more tap blended in.
INLINE vreal with_tap(vreal result, vreal x, vreal weight, long tap, long taps) {
    if (taps == CUBIC_TAPS)
        return v_canonical(tap == 0 ? v_mul(x, weight) : v_add(result, v_mul(x, weight)));
    return tap == 0 ? x : v_canonical(v_add(result, v_mul(v_sub(x, result), weight)));
}

// Interpolates along one axis. For the last axis the grid is [outer, outputs], and the lanes
// gather. For another it is [outer * outputs, inner], and the lanes share an index.
KERNEL resample(resample_args args, TENSOR(real, y), TENSOR(const real, x),
                TENSOR(const real, indices), TENSOR(const real, weights)) {
    const patch mine = my_patch(args.plan);
    const bool is_last = args.inner == 1;
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, is_last ? 1 : args.outputs);
        global const real *x = DATA(x) + at.outer * args.inputs * args.inner;
        FOR_EACH_SPAN (j, mine) {
            const long count = args.plan.columns - j;
            vreal result = ZERO;
            IN_ORDER
            for (long tap = 0; tap < args.taps; tap++) {
                const long entry = tap * args.outputs + (is_last ? j : at.inner);
                global const real *index = DATA(indices) + entry, *weight = DATA(weights) + entry;
                result =
                    with_tap(result,
                             is_last ? gather(x, load_indices(index, count))
                                     : load_span(x + real_bits(*index) * args.inner + j, count),
                             is_last ? load_span(weight, count) : (vreal)(*weight), tap, args.taps);
            }
            store_span(DATA(y) + i * args.plan.columns + j, count, result);
        }
    }
}

// Returns the part of dy that belongs to the tap of one axis.
INLINE vreal share_of(vreal dy, vreal weight, int tap, int taps) {
    const vreal weighted = v_mul(dy, weight);
    return taps == NEAREST_TAPS              ? dy
           : taps == LINEAR_TAPS && tap == 0 ? v_sub(dy, weighted)
                                             : weighted;
}

// The outputs whose tap reads one input of the depth or of the rows.
typedef struct {
    int first, end;
} run;

INLINE run run_of(global const real *starts, sampled_axis axis, long input) {
    global const real *start = starts + (long)axis.tap * (axis.inputs + 1) + input;
    const bool is_missing = axis.inputs == 1 && axis.outputs == 1;
    const run found = {is_missing ? 0 : (int)real_bits(start[0]),
                       is_missing ? 1 : (int)real_bits(start[1])};
    return found;
}

#define WEIGHTS(axis) (DATA(axis##_weights) + (long)axis.tap * axis.outputs)
#define WEIGHT(axis, output) (vreal)(PRESENT(axis##_weights) ? WEIGHTS(axis)[output] : REAL(1.0f))

// Computes the share of one combination of taps. Each lane adds the box of outputs whose taps read
// its input, in row-major order. The grid is [batch * channels * depth * rows, columns].
KERNEL gather_share(share_args args, TENSOR(real, dx), TENSOR(const dy_element, dy),
                    TENSOR(const real, depth_starts), TENSOR(const real, row_starts),
                    TENSOR(const real, column_starts), TENSOR(const real, depth_weights),
                    TENSOR(const real, row_weights), TENSOR(const real, column_weights)) {
    const patch mine = my_patch(args.plan);
    const sampled_axis depth = args.depth, row = args.row, column = args.column;
    global const real *starts = DATA(column_starts) + (long)column.tap * (column.inputs + 1);
    FOR_EACH_ROW (i, mine) {
        const index_pair in_sheet = split_index(i, row.inputs);
        const index_pair in_plane = split_index(in_sheet.outer, depth.inputs);
        const index_pair in_image = split_index(in_plane.outer, args.channels);
        const run deep = run_of(DATA(depth_starts), depth, in_plane.inner);
        const run down = run_of(DATA(row_starts), row, in_sheet.inner);
        global const dy_element *plane =
            DATA(dy) + in_image.outer * args.batch_stride + in_image.inner * args.channel_stride;
        global real *to = DATA(dx) + i * column.inputs;
        FOR_EACH_SPAN (j, mine) {
            const long count = column.inputs - j;
            const vi32 first = load_indices(starts + j, count),
                       end = load_indices(starts + j + 1, count);
            vreal sum = ZERO;
            IN_ORDER
            for (int d = deep.first; d < deep.end; d++) {
                IN_ORDER
                for (int r = down.first; r < down.end; r++) {
                    global const dy_element *dy = plane + d * depth.stride + r * row.stride;
                    PREFETCH(dy + first_lane(first) * column.stride + AHEAD);
                    PREFETCH(dy + first_lane(first) * column.stride + AHEAD + SB_LANES);
                    const vreal of_depth = WEIGHT(depth, d), of_row = WEIGHT(row, r);
                    IN_ORDER
                    for (vi32 c = first; v_any(c < end); c += 1) {
                        const vi32 at = c < end ? c : (vi32)(0);
                        vreal term = GATHER_FLOATS(dy, at * (int)column.stride);
                        term = share_of(term, of_depth, depth.tap, depth.taps);
                        term = share_of(term, of_row, row.tap, row.taps);
                        if (column.taps != NEAREST_TAPS)
                            term = share_of(term, gather(WEIGHTS(column), at), column.tap,
                                            column.taps);
                        sum = v_select(c < end, v_add(sum, term), sum);
                    }
                }
            }
            store_result(to + j, count, args.adds ? v_add(load_span(to + j, count), sum) : sum);
        }
    }
}
