// The taps of sampling and their blend in float64, as formulas of other ops. They have the order of
// cl/conv/resampling.cl. They serve to check gradients, and are not meant to be quick.
#include "ops/compose.h"
#include "ops/conv/resampling.h"
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"

static const double farthest = 0x1p21; // beyond any axis

static sb_tensor number(sb_call *call, double value) {
    return sb_number(call, SB_FLOAT64, value);
}

// Returns n / 2, without arithmetic on the host.
static sb_tensor half_of(sb_call *call, int64_t n) {
    return sb_with_number(call, sb_multiply, number(call, (double)n), 0.5);
}

static sb_tensor fused(sb_call *call, sb_tensor a, sb_tensor b, sb_tensor c) {
    const sb_tensor form = sb_broadcast_shape(sb_broadcast_shape(a, b), c);
    const sb_tensor y = sb_scratch(call, SB_FLOAT64, form.rank, form.shape);
    SB_STEP(call, sb_fma, y, a, b, c);
    return y;
}

static sb_tensor negated_where(sb_call *call, sb_tensor condition, sb_tensor x) {
    return sb_chosen(call, condition, sb_unary(call, sb_negate, x), x);
}

static sb_tensor is_negative(sb_call *call, sb_tensor x) {
    return sb_compared_with(call, sb_less, x, 0);
}

// Rounds to a whole number, and halves to an even one.
static sb_tensor nearest(sb_call *call, sb_tensor x) {
    return sb_with_number(call, sb_subtract, sb_with_number(call, sb_add, x, 0x1.8p52), 0x1.8p52);
}

sb_tensor sb_floor_of_positions(sb_call *call, sb_tensor x) {
    const sb_tensor whole = nearest(call, x);
    return sb_chosen(call, sb_compared(call, sb_less, x, whole),
                     sb_with_number(call, sb_subtract, whole, 1), whole);
}

sb_tensor sb_keys_cubic(sb_call *call, sb_tensor d, double parameter) {
    const sb_tensor a = number(call, parameter);
    sb_tensor near = fused(call, sb_with_number(call, sb_add, a, 2), d,
                           sb_unary(call, sb_negate, sb_with_number(call, sb_add, a, 3)));
    near = fused(call, sb_binary(call, sb_multiply, near, d), d, number(call, 1));
    sb_tensor far = fused(call, sb_with_number(call, sb_subtract, d, 5), d, number(call, 8));
    far = sb_binary(call, sb_multiply, fused(call, far, d, number(call, -4)), a);
    return sb_chosen(call, sb_compared_with(call, sb_less, d, 1), near, far);
}

// Returns the derivative of Keys's cubic with a = -0.75.
static sb_tensor cubic_slope(sb_call *call, sb_tensor distance) {
    const sb_tensor d = sb_unary(call, sb_abs, distance);
    const sb_tensor near =
        sb_binary(call, sb_multiply, fused(call, number(call, 3.75), d, number(call, -4.5)), d);
    sb_tensor far = fused(call, d, number(call, 3), number(call, -10));
    far = sb_with_number(call, sb_multiply, fused(call, far, d, number(call, 8)), -0.75);
    return negated_where(call, is_negative(call, distance),
                         sb_chosen(call, sb_compared_with(call, sb_less, d, 1), near, far));
}

// A value that depends on a coordinate, and its derivative.
typedef struct curve {
    sb_tensor value, slope;
} curve;

static curve reflected(sb_call *call, curve p, int32_t size, bool aligns_corners) {
    const double start = aligns_corners ? 0 : -0.5, length = size - aligns_corners;
    const sb_tensor distance = sb_with_number(call, sb_subtract, p.value, start);
    const sb_tensor away = sb_unary(call, sb_abs, distance);
    const sb_tensor flips =
        sb_floor_of_positions(call, sb_with_number(call, sb_divide, away, length));
    const sb_tensor rest = fused(call, flips, number(call, -length), away);
    const sb_tensor is_odd =
        sb_compared_with(call, sb_equal, sb_with_number(call, sb_floor_remainder, flips, 2), 1);
    const sb_tensor back = sb_binary(call, sb_subtract, number(call, length), rest);
    p.value = sb_with_number(call, sb_add, sb_chosen(call, is_odd, back, rest), start);
    p.slope = negated_where(call, is_negative(call, distance), p.slope);
    p.slope = negated_where(call, is_odd, p.slope);
    return p;
}

// Brings positions back onto an axis, unless zeros lie outside.
static curve padded(sb_call *call, curve p, int32_t size, grid_scalars s) {
    if (s.outside == SB_OUTSIDE_ZEROS)
        return p;
    if (s.outside == SB_OUTSIDE_REFLECTION && size > 1)
        p = reflected(call, p, size, s.aligns_corners);
    const sb_tensor is_after_first = sb_compared_with(call, sb_greater, p.value, 0);
    const sb_tensor is_before_last = sb_compared_with(call, sb_less, p.value, size - 1);
    p.value = sb_chosen_or(call, is_before_last, p.value, size - 1);
    p.value = sb_chosen_or(call, is_after_first, p.value, 0);
    p.slope = sb_chosen_or(call, is_before_last, p.slope, 0);
    p.slope = sb_chosen_or(call, is_after_first, p.slope, 0);
    return p;
}

// Returns the taps along one axis, whose indices are float64 and may lie outside it. The
// coordinates are [batch, 1, outputs], and `tap` is each tap's number along this axis, as [taps,
// 1].
static sb_taps axis_taps(sb_call *call, sb_tensor coordinates, sb_tensor tap, int32_t size,
                         bool wants_slope, grid_scalars s) {
    const bool is_cubic = s.tap_bits == 2;
    curve p = {.slope = half_of(call, size - s.aligns_corners)};
    p.value = fused(call, coordinates, p.slope, half_of(call, size - 1));
    // NaN counts as far beyond the end.
    p.value =
        sb_chosen_or(call, sb_compared_with(call, sb_less, p.value, farthest), p.value, farthest);
    p.value = sb_with_number(call, sb_maximum, p.value, -farthest);
    p = is_cubic ? p : padded(call, p, size, s);
    if (s.tap_bits == 0)
        return (sb_taps){.indices = nearest(call, p.value), .weights = number(call, !wants_slope)};
    const sb_tensor below = sb_floor_of_positions(call, p.value);
    const sb_tensor t = sb_binary(call, sb_subtract, p.value, below);
    const sb_tensor shift = sb_with_number(call, sb_subtract, tap, is_cubic);
    sb_taps taps = {.indices = sb_binary(call, sb_add, below, shift)};
    if (is_cubic) {
        const sb_tensor distance = sb_binary(call, sb_subtract, t, shift);
        taps.indices = padded(call, (curve){taps.indices, p.slope}, size, s).value;
        taps.weights = wants_slope ? cubic_slope(call, distance)
                                   : sb_keys_cubic(call, sb_unary(call, sb_abs, distance), -0.75);
    } else {
        const sb_tensor is_first = sb_compared_with(call, sb_equal, tap, 0);
        const sb_tensor one = number(call, 1);
        taps.weights = wants_slope
                           ? negated_where(call, is_first, one)
                           : sb_chosen(call, is_first, sb_binary(call, sb_subtract, one, t), t);
    }
    if (wants_slope)
        taps.weights = sb_binary(call, sb_multiply, taps.weights, p.slope);
    return taps;
}

sb_taps sb_float64_grid_taps(sb_call *call, sb_tensor points, grid_scalars s) {
    const int32_t sizes[] = {s.width, s.height, s.depth};
    const int axes = s.depth > 0 ? 3 : 2;
    const int64_t count = (int64_t)1 << (axes * s.tap_bits);
    const sb_tensor numbers = sb_insert_axis(sb_sequence(call, SB_FLOAT64, 0, count), 1);
    sb_tensor indices = number(call, 0), weights = number(call, 1);
    sb_tensor is_inside = sb_number(call, SB_BOOL, 1);
    int64_t inputs = 1;
    for (int axis = axes - 1; axis >= 0; inputs *= sizes[axis--]) {
        sb_tensor tap = sb_with_number(call, sb_floor_divide, numbers, 1 << (axis * s.tap_bits));
        tap = sb_with_number(call, sb_floor_remainder, tap, 1 << s.tap_bits);
        const sb_taps t = axis_taps(call, sb_slice(points, 1, axis, 1), tap, sizes[axis],
                                    axis == s.slope_axis, s);
        is_inside = sb_binary(call, sb_logical_and, is_inside,
                              sb_compared_with(call, sb_greater_equal, t.indices, 0));
        is_inside = sb_binary(call, sb_logical_and, is_inside,
                              sb_compared_with(call, sb_less, t.indices, sizes[axis]));
        indices = fused(call, indices, number(call, sizes[axis]), t.indices);
        weights = sb_binary(call, sb_multiply, weights, t.weights);
    }
    indices = sb_as_type(call, sb_chosen_or(call, is_inside, indices, (double)inputs), SB_INT32);
    return (sb_taps){.indices = indices,
                     .weights = sb_dense_input(call, sb_broadcast(weights, 3, indices.shape))};
}

// The taps that are left out read one spare input, and then change nothing.
sb_tensor sb_float64_blend(sb_call *call, sb_tensor x, sb_taps t) {
    const int64_t inputs = x.shape[2], shape[] = {x.shape[0], x.shape[1], t.indices.shape[2]};
    const sb_tensor source = sb_scratch(call, SB_FLOAT64, SB_SHAPE(shape[0], shape[1], inputs + 1));
    const sb_tensor y = sb_scratch(call, SB_FLOAT64, 3, shape);
    const sb_tensor next = sb_scratch(call, SB_FLOAT64, 3, shape);
    const sb_tensor counts = sb_compared_with(call, sb_less, t.indices, (double)inputs);
    sb_run_fill(call, source, 0);
    sb_run_copy(call, sb_slice(source, 2, 0, inputs), x);
    sb_run_fill(call, y, 0);
    for (int64_t tap = 0; tap < t.indices.shape[1] && sb_call_ok(call); tap++) {
        SB_STEP(call, sb_gather_along, next, source,
                sb_broadcast(sb_slice(t.indices, 1, tap, 1), 3, shape), 2, 0);
        SB_STEP(call, sb_fma, next, sb_slice(t.weights, 1, tap, 1), next, y);
        SB_STEP(call, sb_where, y, sb_slice(counts, 1, tap, 1), next, y);
    }
    return y;
}
