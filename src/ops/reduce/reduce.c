// Reductions of floats along an axis. Other types go on to typed_reduce.c and float64.c.
#include "ops/reduce/reduce.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indices.h"
#include "ops/reduce/float64.h"
#include "ops/reduce/typed_reduce.h"
#include "schedule/reduce/reduce.h"

#include <inttypes.h>

void sb_run_sum_of_rows(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b) {
    if (!sb_is_present(y))
        return;
    sb_tensor sums = sb_dense_output(call, y);
    sb_run_sum(call, sums, sb_dense_input(call, a), b, (sb_reduction){1, a.shape[0], a.shape[1]});
    sb_commit_output(call, y, sums);
}

sb_tensor sb_per_row(sb_call *call, sb_reduction shape) {
    return sb_scratch(call, SB_FLOAT32, SB_SHAPE(shape.outer, 1, shape.inner));
}

void sb_run_mean(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape) {
    sb_tensor sums = sb_float32_output(call, y);
    sb_run_sum(call, sums, x, SB_NONE, shape);
    sb_run_divide_by(call, y, sums, shape.n);
}

sb_reduction sb_check_reduction(sb_call *call, sb_tensor y, sb_tensor x, const char *name,
                                int axis) {
    sb_reduction shape = {1, sb_element_count(x), 1};
    if (axis == SB_ALL_AXES) {
        sb_require(call, sb_element_count(y) == 1, "y has shape %s, and must have one element",
                   sb_shape_text(y).text);
        return shape;
    }
    axis = sb_check_axis(call, name, x, axis);
    if (!sb_call_ok(call))
        return shape;
    for (int d = 0; d < x.rank; d++)
        *(d < axis ? &shape.outer : &shape.inner) *= d == axis ? 1 : x.shape[d];
    shape.n = x.shape[axis];
    sb_tensor expected = sb_reduction_shape(x, axis);
    if (y.rank == x.rank)
        expected = sb_insert_axis(expected, axis);
    sb_check_shape(call, "y", y, expected.rank, expected.shape);
    return shape;
}

static sb_tensor with_axis_kept(sb_tensor y, sb_tensor x, int axis) {
    return y.rank == x.rank ? y : sb_insert_axis(y, axis);
}

sb_reduction sb_in_memory_order(sb_call *call, sb_tensor *y, sb_tensor *x, sb_tensor *b, int axis) {
    if (!sb_call_ok(call) || axis == SB_ALL_AXES || sb_is_dense(*x))
        return sb_check_reduction(call, *y, *x, "x", axis);
    axis += axis < 0 ? x->rank : 0;
    *y = with_axis_kept(*y, *x, axis);
    for (int d = 1; d < x->rank; d++) {
        for (int e = d; e > 0 && x->strides[e - 1] < x->strides[e]; e--) {
            *x = sb_transpose(*x, e - 1, e);
            *y = sb_transpose(*y, e - 1, e);
            if (b && sb_is_present(*b))
                *b = sb_transpose(*b, e - 1, e);
            axis = axis == e ? e - 1 : axis == e - 1 ? e : axis;
        }
    }
    return sb_check_reduction(call, *y, *x, "x", axis);
}

void sb_check_extreme(sb_call *call, sb_tensor places, sb_tensor x, sb_reduction shape) {
    sb_require(call, shape.n > 0, "x has shape %s, and nothing along the axis",
               sb_shape_text(x).text);
    sb_require(call, places.dtype != SB_INT32 || shape.n <= INT32_MAX,
               "x has shape %s, and places along the axis do not fit int32", sb_shape_text(x).text);
}

static sb_status sum(sb_context *context, const char *op, sb_reduction_kind kind, sb_tensor y,
                     sb_tensor a, sb_tensor b, int axis) {
    if (a.dtype == SB_FLOAT64)
        return sb_float64_reduce_op(context, op, kind, SB_TENSORS(y, a, b), axis, 0);
    sb_call call = sb_call_begin_with_halves(context, op);
    const char *name = kind == SB_REDUCE_DOT ? "a" : "x";
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, name, a, SB_FLOAT32, SB_IN);
    sb_check(&call, "b", b, SB_FLOAT32, kind == SB_REDUCE_DOT ? SB_IN : SB_OPTIONAL);
    sb_check_shape(&call, "b", b, a.rank, a.shape);
    sb_check_reduction(&call, y, a, name, axis);
    sb_reduction shape = sb_in_memory_order(&call, &y, &a, &b, axis);

    sb_tensor result = sb_float32_output(&call, y);
    a = sb_dense_input(&call, a);
    if (kind == SB_REDUCE_MEAN)
        sb_run_mean(&call, result, a, shape);
    else
        sb_run_sum(&call, result, a, kind == SB_REDUCE_NORM ? a : sb_dense_input(&call, b), shape);
    if (kind == SB_REDUCE_NORM)
        sb_map(&call, SB_MAP(map_sqrt), SB_TENSORS(result, result));
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

static sb_status extreme(sb_context *context, const char *op, uint32_t operation,
                         bool returns_indices, sb_tensor y, sb_tensor x, int axis) {
    // The kernels for float32 count places in 32 bits.
    if (!sb_is_real(x.dtype) || (y.dtype == SB_INT64 && sb_element_count(x) > INT32_MAX))
        return sb_typed_reduce_op(context, op, operation, returns_indices, y, x, axis);
    sb_call call = sb_call_begin_with_halves(context, op);
    if (returns_indices)
        sb_check_indices(&call, "y", y, SB_OUT);
    else
        sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_extreme(&call, y, x, sb_check_reduction(&call, y, x, "x", axis));
    sb_reduction shape = sb_in_memory_order(&call, &y, &x, NULL, axis);
    sb_tensor result = (returns_indices ? sb_indices_output : sb_dense_output)(&call, y);
    sb_run_extreme(&call, returns_indices ? SB_NONE : result, returns_indices ? result : SB_NONE,
                   sb_dense_input(&call, x), shape, operation == REDUCE_MINIMUM);
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

sb_status sb_maxout(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, "sb_maxout");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check_indices(&call, "places", places, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN);
    sb_check_shape(&call, "places", places, y.rank, y.shape);
    sb_reduction shape = sb_check_reduction(&call, y, x, "x", sb_check_axis(&call, "x", x, axis));
    sb_require(&call, shape.n > 0 && shape.n <= INT32_MAX,
               "x has shape %s, and must have from 1 to 2^31 - 1 elements along the axis",
               sb_shape_text(x).text);
    sb_tensor tops = sb_dense_output(&call, y), dense_places = sb_indices_output(&call, places);
    sb_run_extreme(&call, tops, dense_places, sb_dense_input(&call, x), shape, false);
    sb_commit_output(&call, y, tops);
    sb_commit_output(&call, places, dense_places);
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
    sb_tensor all_places = sb_iota(&call, dx.shape[axis]);
    for (int d = axis + 1; d < dx.rank; d++)
        all_places = sb_insert_axis(all_places, -1);
    if (places.dtype == SB_INT64)
        places = sb_unchecked_indices_input(&call, places);
    sb_run_where(
        &call, 0,
        SB_TENSORS(dx, with_axis_kept(dy, dx, axis), with_axis_kept(places, dx, axis), all_places));
    return sb_call_end(&call);
}

sb_status sb_dot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, int axis) {
    return sum(context, "sb_dot", SB_REDUCE_DOT, y, a, b, axis);
}

sb_status sb_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    if (sb_dtype_is(x.dtype, SB_INTEGERS_AND_BOOL))
        return sb_typed_reduce_op(context, "sb_sum", REDUCE_SUM, false, y, x, axis);
    return sum(context, "sb_sum", SB_REDUCE_SUM, y, x, SB_NONE, axis);
}

sb_status sb_mean(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sum(context, "sb_mean", SB_REDUCE_MEAN, y, x, SB_NONE, axis);
}

sb_status sb_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return sum(context, "sb_norm", SB_REDUCE_NORM, y, x, SB_NONE, axis);
}

sb_status sb_max(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return extreme(context, "sb_max", REDUCE_MAXIMUM, false, y, x, axis);
}

sb_status sb_min(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return extreme(context, "sb_min", REDUCE_MINIMUM, false, y, x, axis);
}

sb_status sb_argmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return extreme(context, "sb_argmax", REDUCE_MAXIMUM, true, y, x, axis);
}

sb_status sb_argmin(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return extreme(context, "sb_argmin", REDUCE_MINIMUM, true, y, x, axis);
}

sb_status sb_variance(sb_context *context, sb_tensor y, sb_tensor x, int axis, int64_t correction) {
    if (x.dtype == SB_FLOAT64)
        return sb_float64_reduce_op(context, "sb_variance", SB_REDUCE_VARIANCE, SB_TENSORS(y, x),
                                    axis, correction);
    sb_call call = sb_call_begin_with_halves(context, "sb_variance");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN);
    sb_reduction shape = sb_check_reduction(&call, y, x, "x", axis);
    sb_require(&call, correction >= 0, "the correction is %" PRId64 ", and must not be negative",
               correction);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor means = sb_per_row(&call, shape), squares = sb_float32_output(&call, y);
    x = sb_dense_input(&call, x);
    sb_run_mean(&call, means, x, shape);
    sb_run_sum_of_terms(&call, squares, SB_NONE,
                        (sb_terms){x, .means = means, .strides = {shape.inner, 0, 1}}, shape);
    sb_run_divide_by(&call, y, squares, sb_larger(shape.n - correction, 0));
    return sb_call_end(&call);
}
