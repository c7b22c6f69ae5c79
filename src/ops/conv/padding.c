// Padding by reflection or repetition, with cl/conv/padding.cl.
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

enum { UNPADDING_ITERATIONS = 12 }; // for an input that up to three outputs copy

// Describes axis d of the tensors. They lack it if it is one of the first two.
static padded_axis axis_of(sb_tensor y, sb_tensor x, int d, const sb_padding *padding) {
    if (d < 2)
        return (padded_axis){.inputs = 1, .outputs = 1};
    return (padded_axis){
        .inputs = x.shape[d], .outputs = y.shape[d], .before = padding->before[d - 2]};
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
    if (!check_padding(&call, y, x, padding) || sb_element_count(y) == 0)
        return sb_call_end(&call);
    const sb_tensor result = sb_dense_output(&call, y);
    x = sb_dense_input(&call, x);
    const int last = x.rank - 1;
    const sb_task task =
        SB_TASK(pad_rows, .y = {&result}, .x = {&x}, .depth = axis_of(y, x, last - 2, padding),
                .row = axis_of(y, x, last - 1, padding), .column = axis_of(y, x, last, padding),
                .types = x.dtype, .repeats_edge = padding->repeats_edge);
    sb_launch_grid(
        &call, sb_for_types(&call, task, x.dtype, 0, sb_element_count(y)),
        (sb_grid){.rows = sb_element_count(y) / y.shape[last], .columns = y.shape[last]});
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

// Undoes the padding of axis d, which is the only one along which dense dx and dy differ.
static void unpad_axis(sb_call *call, sb_tensor dx, sb_tensor dy, int d,
                       const sb_padding *padding) {
    const padded_axis axis = axis_of(dy, dx, d, padding);
    int64_t inner = 1;
    for (int later = d + 1; later < dx.rank; later++)
        inner *= dx.shape[later];
    const int64_t columns = inner == 1 ? axis.inputs : inner;
    const int64_t margins = sb_clamped(axis.before, 0, axis.outputs) +
                            sb_clamped(axis.outputs - axis.before - axis.inputs, 0, axis.outputs);
    sb_task task = SB_TASK(unpad_axis, .dx = {&dx}, .dy = {&dy}, .axis = axis, .types = dx.dtype,
                           .repeats_edge = padding->repeats_edge);
    task = sb_with_define(task, "IS_LAST_AXIS", inner == 1);
    task = dx.dtype == SB_FLOAT64 ? sb_in_float64(call, task) : task;
    sb_launch_grid(
        call, sb_for_types(call, task, dx.dtype, 0, sb_element_count(dx)),
        (sb_grid){.rows = sb_element_count(dx) / columns,
                  .columns = columns,
                  .iterations = UNPADDING_ITERATIONS + (padding->repeats_edge ? 3 * margins : 0)});
}

sb_status sb_pad_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                          const sb_padding *padding) {
    sb_call call = sb_call_begin(context, "sb_pad_backward");
    sb_check(&call, "dx", dx, sb_working_type(dy), SB_OUT);
    sb_check(&call, "dy", dy, sb_working_type(dy), SB_IN);
    if (!check_padding(&call, dy, dx, padding) || sb_element_count(dx) == 0)
        return sb_call_end(&call);
    dy = sb_dense_input(&call, dy);
    for (int d = dx.rank - 1; d >= 2 && sb_call_ok(&call); d--) {
        sb_tensor unpadded = dy;
        unpadded.shape[d] = dx.shape[d];
        unpadded = d == 2 ? sb_dense_output(&call, dx)
                          : sb_scratch(&call, dx.dtype, dx.rank, unpadded.shape);
        unpad_axis(&call, unpadded, dy, d, padding);
        dy = unpadded;
    }
    sb_commit_output(&call, dx, dy);
    return sb_call_end(&call);
}
