// Max and average pooling.
#include "schedule/conv/pooling.h"
#include "ops/index/indices.h"
#include "ops/norm/batch_norm.h"

#include <samebits/vision.h>

typedef struct pooling {
    bool maximum, backward;
    sb_tensor x, y, places; // x and y are gradients in the backward pass
    pool_axis axes[2];      // down, and across
} pooling;

static void check_pooling(sb_call *call, pooling *p, const sb_pool_options *o) {
    const char *x_name = p->backward ? "dx" : "x", *y_name = p->backward ? "dy" : "y";
    int y_flags = p->backward ? SB_IN : SB_OUT;
    sb_check(call, x_name, p->x, SB_FLOAT32, p->backward ? SB_OUT : SB_IN);
    sb_check(call, y_name, p->y, SB_FLOAT32, y_flags);
    sb_check_indices(call, "places", p->places, p->maximum ? y_flags : SB_OPTIONAL);
    sb_check_rank(call, x_name, p->x, 3, 4);
    sb_check_rank(call, y_name, p->y, p->x.rank, p->x.rank);
    sb_tensor x = sb_as_image(p->x), wanted = sb_as_image(p->y);
    sb_require(call,
               x.shape[2] * x.shape[3] > 0 && x.shape[2] * x.shape[3] <= INT32_MAX &&
                   wanted.shape[2] * wanted.shape[3] <= INT32_MAX,
               "%s %s and %s %s must have from 1 to 2^31 - 1 elements in a channel", x_name,
               sb_shape_text(p->x).text, y_name, sb_shape_text(p->y).text);
    memcpy(wanted.shape, x.shape, 2 * sizeof *x.shape);
    for (int axis = 0; axis < 2 && sb_call_ok(call); axis++) {
        pool_axis *a = &p->axes[axis];
        if (o && axis < p->x.rank - 2) {
            sb_require(call,
                       o->window[axis] > 0 && o->window[axis] < 1 << 15 && o->stride[axis] >= 0 &&
                           o->padding[axis] >= 0 && o->padding[axis] <= o->window[axis] / 2,
                       "the window must be from 1 to 32767, the stride not negative, and the "
                       "padding from 0 to half the window");
            *a = (pool_axis){.window = o->window[axis],
                             .stride = o->stride[axis] ? o->stride[axis] : o->window[axis],
                             .padding = o->padding[axis],
                             .counts_padding = !o->exclude_padding};
            wanted.shape[2 + axis] =
                sb_window_count(x.shape[2 + axis], a->window, a->stride, a->padding, 1);
            sb_require(call, wanted.shape[2 + axis] > 0, "a window of %d does not fit into %s %s",
                       a->window, x_name, sb_shape_text(p->x).text);
        }
        a->inputs = (int32_t)x.shape[2 + axis];
        a->outputs = (int32_t)wanted.shape[2 + axis];
    }
    sb_check_shape(call, y_name, p->y, p->x.rank, wanted.shape);
    sb_check_shape(call, "places", p->places, p->x.rank, wanted.shape);
}

static sb_status pool(sb_context *context, const char *op, pooling p,
                      const sb_pool_options *options) {
    sb_call call = sb_call_begin(context, op);
    check_pooling(&call, &p, options);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor output = p.backward ? p.x : p.y, to = sb_dense_output(&call, output),
              from = sb_dense_input(&call, p.backward ? p.y : p.x);
    sb_tensor places =
        (p.backward ? sb_unchecked_indices_input : sb_indices_output)(&call, p.places);
    const pool_args args = {
        .to = {&to}, .from = {&from}, .places = {&places}, .down = p.axes[0], .across = p.axes[1]};
    (p.backward ? sb_run_pooling_backward : sb_run_pooling)(&call, args,
                                                            p.x.shape[0] * p.x.shape[1]);
    sb_commit_output(&call, output, to);
    if (!p.backward)
        sb_commit_output(&call, p.places, places);
    return sb_call_end(&call);
}

sb_status sb_max_pool(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                      const sb_pool_options *options) {
    return pool(context, "sb_max_pool", (pooling){true, false, x, y, places}, options);
}

sb_status sb_max_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                               const sb_pool_options *options) {
    return pool(context, "sb_max_pool_backward", (pooling){true, true, dx, dy, places}, options);
}

sb_status sb_average_pool(sb_context *context, sb_tensor y, sb_tensor x,
                          const sb_pool_options *options) {
    return pool(context, "sb_average_pool", (pooling){false, false, x, y}, options);
}

sb_status sb_average_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                   const sb_pool_options *options) {
    return pool(context, "sb_average_pool_backward", (pooling){false, true, dx, dy}, options);
}
