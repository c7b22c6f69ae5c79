// Padding by reflection or repetition, as copies and sums of views.
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "schedule/elementwise/copy.h"

// Along each axis, y has three zones: the padding before x, x itself, and the padding after it.
enum { BEFORE, WITHIN, AFTER, ZONES };

// The outputs of one zone. From `first` on, they read the inputs source, source + step and so on.
typedef struct strip {
    int64_t first, count, source, step;
} strip;

static strip strip_of(int zone, sb_tensor y, sb_tensor x, int axis, const sb_padding *padding) {
    const int64_t n = x.shape[axis], before = padding->before[axis - 2], size = y.shape[axis];
    const int64_t bounds[] = {0, sb_clamped(before, 0, size), sb_clamped(before + n, 0, size),
                              size};
    const int64_t first = bounds[zone], count = bounds[zone + 1] - first, index = first - before;
    const int64_t edge = zone == BEFORE ? 0 : n - 1;
    const int64_t step = zone == WITHIN ? 1 : padding->repeats_edge ? 0 : -1;
    return (strip){
        .first = first, .count = count, .source = edge + step * (index - edge), .step = step};
}

static sb_tensor sources_of(sb_tensor x, int axis, strip s) {
    x.offset += s.source * x.strides[axis];
    x.strides[axis] *= s.step;
    x.shape[axis] = s.count;
    return x;
}

static bool check_padding(sb_call *call, sb_tensor y, sb_tensor x, const sb_padding *padding) {
    sb_require(call, padding != NULL, "the padding is NULL");
    sb_check_resized(call, y, x);
    for (int d = 2; padding && d < x.rank && sb_call_ok(call); d++) {
        const int64_t n = x.shape[d], before = padding->before[d - 2];
        sb_require_cause(
            call, SB_CAUSE_SHAPE,
            n > 0 && before > -SB_MAX_ELEMENTS && before < SB_MAX_ELEMENTS &&
                (padding->repeats_edge || (before < n && y.shape[d] - before - n < n)),
            "the input %s cannot be padded to %s: an axis is empty, or no longer than what "
            "it should reflect",
            sb_shape_text(x).text, sb_shape_text(y).text);
    }
    return padding && sb_call_ok(call);
}

sb_status sb_pad(sb_context *context, sb_tensor y, sb_tensor x, const sb_padding *padding) {
    sb_call call = sb_call_begin(context, "sb_pad");
    sb_check(&call, "x", x, x.dtype, SB_IN);
    sb_check(&call, "y", y, x.dtype, SB_OUT);
    if (!check_padding(&call, y, x, padding))
        return sb_call_end(&call);
    // Each combination of zones is a box, which is one copy.
    int boxes = 1;
    for (int d = 2; d < x.rank; d++)
        boxes *= ZONES;
    for (int box = 0; box < boxes; box++) {
        sb_tensor to = y, from = x;
        for (int d = 2, zones = box; d < x.rank; d++, zones /= ZONES) {
            const strip s = strip_of(zones % ZONES, y, x, d, padding);
            to = sb_slice(to, d, s.first, s.count);
            from = sources_of(from, d, s);
        }
        sb_run_copy(&call, to, from);
    }
    return sb_call_end(&call);
}

// Undoes the padding of one axis, which is the only one along which dx and dy differ.
static void unpad_axis(sb_call *call, sb_tensor dx, sb_tensor dy, int axis,
                       const sb_padding *padding) {
    sb_run_fill(call, dx, 0);
    for (int zone = BEFORE; zone < ZONES; zone++) {
        strip s = strip_of(zone, dy, dx, axis, padding);
        // Outputs that share a source are added one after another.
        const int64_t end = s.first + s.count;
        s.count = s.step == 0 ? 1 : s.count;
        for (; s.first < end && sb_call_ok(call); s.first += s.count) {
            const sb_tensor sums = sources_of(dx, axis, s);
            SB_STEP(call, sb_add, sums, sums, sb_slice(dy, axis, s.first, s.count));
        }
    }
}

sb_status sb_pad_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                          const sb_padding *padding) {
    sb_call call = sb_call_begin(context, "sb_pad_backward");
    sb_check(&call, "dx", dx, sb_working_type(dy), SB_OUT);
    sb_check(&call, "dy", dy, sb_working_type(dy), SB_IN);
    if (!check_padding(&call, dy, dx, padding))
        return sb_call_end(&call);
    for (int d = dx.rank - 1; d >= 2; d--) {
        sb_tensor unpadded = dy;
        unpadded.shape[d] = dx.shape[d];
        unpadded = d == 2 ? dx : sb_scratch(&call, dx.dtype, dx.rank, unpadded.shape);
        unpad_axis(&call, unpadded, dy, d, padding);
        dy = unpadded;
    }
    return sb_call_end(&call);
}
