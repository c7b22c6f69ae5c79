// Maxout: the maxima along an axis together with their indices, and its gradient.
#include "ops/index/indices.h"
#include "ops/reduce/reduce.h"
#include "schedule/reduce/reduce.h"

sb_status sb_maxout(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, "sb_maxout");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check_indices(&call, "places", places, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_shape(&call, "places", places, y.rank, y.shape);
    sb_reduction shape = sb_check_reduction(&call, y, x, "x", sb_check_axis(&call, "x", x, axis));
    sb_require_cause(&call, SB_CAUSE_SHAPE, shape.n > 0 && shape.n <= INT32_MAX,
                     "x has shape %s, and must have from 1 to 2^31 - 1 elements along the axis",
                     sb_shape_text(x).text);
    const sb_tensor maxima = sb_dense_output(&call, y), indices = sb_indices_output(&call, places);
    sb_run_extreme(&call, maxima, indices, sb_dense_input(&call, x), shape, REDUCE_MAXIMUM);
    sb_commit_output(&call, y, maxima);
    sb_commit_output(&call, places, indices);
    return sb_call_end(&call);
}

sb_status sb_maxout_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                             int axis) {
    sb_call call = sb_call_begin(context, "sb_maxout_backward");
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    sb_check_indices(&call, "places", places, SB_IN);
    sb_check_shape(&call, "places", places, dy.rank, dy.shape);
    axis = sb_check_axis(&call, "dx", dx, axis);
    sb_check_reduction(&call, dy, dx, "dx", axis);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor own_indices = sb_iota(&call, dx.shape[axis]);
    for (int d = axis + 1; d < dx.rank; d++)
        own_indices = sb_insert_axis(own_indices, -1);
    if (places.dtype == SB_INT64)
        places = sb_unchecked_indices_input(&call, places);
    if (dy.rank < dx.rank) {
        dy = sb_insert_axis(dy, axis);
        places = sb_insert_axis(places, axis);
    }
    sb_run_where(&call, 0, SB_TENSORS(dx, dy, places, own_indices));
    return sb_call_end(&call);
}
