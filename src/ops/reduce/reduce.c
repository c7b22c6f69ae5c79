// Reductions along an axis, for all element types.
#include "ops/reduce/reduce.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"

#include <inttypes.h>

// Says what an op returns. The results from MEAN on are formulas of sums, and take only floats.
typedef enum result_kind { VALUES, INDICES, MEAN, DOT, NORM, VARIANCE } result_kind;

typedef struct reduction {
    const char *op;
    uint32_t operation;
    result_kind result;
    sb_tensor factors;  // the second operand of a DOT
    int64_t correction; // what a VARIANCE takes off its divisor
} reduction;

static bool is_arithmetic(uint32_t operation) {
    return operation == REDUCE_SUM || operation == REDUCE_PRODUCT;
}

static bool is_extreme(uint32_t operation) {
    return operation == REDUCE_MAXIMUM || operation == REDUCE_MINIMUM;
}

sb_reduce_path sb_reduce_path_of(uint32_t operation, sb_dtype dtype) {
    if (!is_arithmetic(operation) || !sb_dtype_is(dtype, TYPE_KIND_FLOAT))
        return SB_PATH_TYPED;
    return operation == REDUCE_PRODUCT || dtype == SB_FLOAT64 ? SB_PATH_FLOAT64 : SB_PATH_FLOAT32;
}

void sb_check_reduce_types(sb_call *call, sb_reduce_path path, uint32_t operation,
                           const char *y_name, sb_tensor y, const char *x_name, sb_tensor x) {
    if (path == SB_PATH_FLOAT32) {
        sb_check(call, y_name, y, SB_FLOAT32, SB_OUT);
        sb_check(call, x_name, x, SB_FLOAT32, SB_IN);
        return;
    }
    sb_check_kind(call, x_name, x, path == SB_PATH_FLOAT64 ? TYPE_KIND_FLOAT : SB_ALL_KINDS, SB_IN);
    if (operation == REDUCE_ANY || operation == REDUCE_ALL)
        sb_check(call, y_name, y, SB_BOOL, SB_OUT);
    else if (path == SB_PATH_TYPED && is_arithmetic(operation))
        sb_check_kind(call, y_name, y, SB_INTEGERS, SB_OUT);
    else
        sb_check(call, y_name, y, x.dtype, SB_OUT);
}

sb_reduction sb_check_reduction(sb_call *call, sb_tensor y, sb_tensor x, const char *name,
                                int axis) {
    sb_reduction shape = {1, sb_element_count(x), 1};
    if (axis == SB_ALL_AXES) {
        sb_require_cause(call, SB_CAUSE_SHAPE, sb_element_count(y) == 1,
                         "y has shape %s, and must have one element", sb_shape_text(y).text);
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

sb_tensor sb_per_row(sb_call *call, sb_reduction shape) {
    return sb_scratch(call, SB_FLOAT32, SB_SHAPE(shape.outer, 1, shape.inner));
}

void sb_run_mean(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape) {
    sb_tensor sums = sb_float32_output(call, y);
    sb_run_sum(call, sums, x, SB_NONE, shape);
    sb_run_divide_by(call, y, sums, shape.n);
}

void sb_run_sum_of_rows(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b) {
    if (!sb_is_present(y))
        return;
    sb_tensor sums = sb_dense_output(call, y);
    sb_run_sum(call, sums, sb_dense_input(call, a), b, (sb_reduction){1, a.shape[0], a.shape[1]});
    sb_commit_output(call, y, sums);
}

sb_tensor sb_float64_apply(sb_call *call, uint32_t operation, sb_tensor a, sb_tensor b) {
    const sb_tensor y = sb_scratch(call, SB_FLOAT64, a.rank, a.shape);
    sb_map_float64(call, operation, SB_TENSORS(y, a, b));
    return y;
}

sb_tensor sb_float64_sum(sb_call *call, sb_tensor a, sb_tensor b) {
    const sb_tensor terms = sb_is_present(b) ? sb_float64_apply(call, F64_MULTIPLY, a, b) : a;
    return sb_run_tree(call, terms, (sb_reduction){a.shape[0], a.shape[1], a.shape[2]}, F64_ADD);
}

// Each of the next three reductions gets x and the factors as dense [outer, n, inner], and any y.
// A plain float32 sum may instead get a strided x[outer, n].

static void sum_in_float32(sb_call *call, const reduction *r, sb_tensor y, sb_tensor x,
                           sb_reduction shape) {
    sb_terms terms = {
        .x = x, .factors = r->result == NORM ? x : r->factors, .has_strided_rows = !sb_is_dense(x)};
    if (r->result == VARIANCE) {
        terms.means = sb_per_row(call, shape);
        terms.strides = (statistic_strides){.outer = shape.inner, .inner = 1};
        sb_run_mean(call, terms.means, x, shape);
    }
    const sb_tensor sums = sb_float32_output(call, y);
    sb_run_sum_of_terms(call, sums, SB_NONE, terms, shape);
    if (r->result == MEAN || r->result == VARIANCE)
        sb_run_divide_by(call, sums, sums, sb_larger(shape.n - r->correction, 0));
    if (r->result == NORM)
        sb_map(call, SB_MAP(map_sqrt), SB_TENSORS(sums, sums));
    sb_commit_output(call, y, sums);
}

static sb_tensor float64_divided(sb_call *call, sb_tensor sums, int64_t count) {
    return sb_float64_apply(call, F64_DIVIDE, sums, sb_float64_constant(call, count));
}

static void reduce_in_float64(sb_call *call, const reduction *r, sb_tensor y, sb_tensor x,
                              sb_reduction shape) {
    if (r->result == VALUES) {
        sb_run_tree_into(call, y, x, shape,
                         r->operation == REDUCE_PRODUCT ? F64_MULTIPLY : F64_ADD);
        return;
    }
    if (r->result == VARIANCE)
        x = sb_float64_apply(call, F64_SUBTRACT, x,
                             float64_divided(call, sb_float64_sum(call, x, SB_NONE), shape.n));
    const sb_tensor factors = r->result == NORM || r->result == VARIANCE ? x : r->factors;
    sb_tensor totals = sb_float64_sum(call, x, factors);
    if (r->result == MEAN || r->result == VARIANCE)
        totals = float64_divided(call, totals, sb_larger(shape.n - r->correction, 0));
    if (r->result == NORM)
        totals = sb_float64_apply(call, F64_SQRT, totals, SB_NONE);
    sb_run_float_cast(call, y, sb_reshape(totals, y.rank, y.shape));
}

// Nothing is rounded here, so both paths give the same extremes.
static void reduce_exactly(sb_call *call, const reduction *r, sb_reduce_path path, sb_tensor y,
                           sb_tensor x, sb_reduction shape) {
    const bool has_int32_indices = r->result == INDICES && path == SB_PATH_FLOAT32;
    const sb_tensor dense =
        has_int32_indices ? sb_indices_output(call, y) : sb_dense_output(call, y);
    const sb_tensor values = r->result == VALUES ? dense : SB_NONE;
    const sb_tensor indices = r->result == INDICES ? dense : SB_NONE;
    if (path == SB_PATH_FLOAT32)
        sb_run_extreme(call, values, indices, x, shape, r->operation);
    else
        sb_run_typed_reduce(call, values, indices, x, shape, r->operation);
    sb_commit_output(call, y, dense);
}

static sb_reduce_path path_of(const reduction *r, sb_tensor y, sb_tensor x) {
    // The checks of the float32 path refuse the integers that such a formula does not take.
    if (r->result >= MEAN)
        return x.dtype == SB_FLOAT64 ? SB_PATH_FLOAT64 : SB_PATH_FLOAT32;
    // The float32 kernels find the same extremes faster, but their indices have only 32 bits.
    const bool needs_wide_indices = y.dtype == SB_INT64 && sb_element_count(x) > INT32_MAX;
    if (is_extreme(r->operation) && sb_is_real(x.dtype) && !needs_wide_indices)
        return SB_PATH_FLOAT32;
    return sb_reduce_path_of(r->operation, x.dtype);
}

static void check(sb_call *call, const reduction *r, sb_reduce_path path, sb_tensor y, sb_tensor x,
                  int axis) {
    const char *name = r->result == DOT ? "a" : "x";
    if (r->result == INDICES) {
        sb_check_kind(call, name, x, SB_ALL_KINDS, SB_IN);
        sb_check_indices(call, "y", y, SB_OUT);
    } else {
        sb_check_reduce_types(call, path, r->operation, "y", y, name, x);
    }
    if (r->result == DOT) {
        sb_check(call, "b", r->factors, path == SB_PATH_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32, SB_IN);
        sb_check_shape(call, "b", r->factors, x.rank, x.shape);
    }
    const int64_t n = sb_check_reduction(call, y, x, name, axis).n;
    sb_require_cause(call, SB_CAUSE_SHAPE, n > 0 || !is_extreme(r->operation),
                     "x has shape %s, and nothing along the axis", sb_shape_text(x).text);
    sb_require_cause(
        call, SB_CAUSE_SHAPE, r->result != INDICES || y.dtype == SB_INT64 || n <= INT32_MAX,
        "x has shape %s, and indices along the axis do not fit int32", sb_shape_text(x).text);
    sb_require(call, r->correction >= 0, "the correction is %" PRId64 ", and must not be negative",
               r->correction);
}

// Sorts the operands' axes by the strides of x, which often makes x dense and spares a copy.
// Returns the new number of the reduced axis.
static int sort_axes(sb_tensor *y, sb_tensor *x, sb_tensor *factors, int axis) {
    axis += axis < 0 ? x->rank : 0;
    if (y->rank < x->rank)
        *y = sb_insert_axis(*y, axis);
    for (int d = 1; d < x->rank; d++) {
        for (int e = d; e > 0 && x->strides[e - 1] < x->strides[e]; e--) {
            *x = sb_transpose(*x, e - 1, e);
            *y = sb_transpose(*y, e - 1, e);
            if (sb_is_present(*factors))
                *factors = sb_transpose(*factors, e - 1, e);
            axis = axis == e ? e - 1 : axis == e - 1 ? e : axis;
        }
    }
    return axis;
}

// Returns whether the reduction runs along the last axis of an x that needs no dense copy.
static bool has_strided_rows(const sb_call *call, sb_tensor x, sb_reduction shape) {
    return !sb_is_dense(x) && shape.inner == 1 && x.shape[x.rank - 1] == shape.n &&
           sb_sums_strided_rows(call, sb_rows_view(x));
}

static sb_status reduce(sb_context *context, sb_tensor y, sb_tensor x, int axis, reduction r) {
    const sb_reduce_path path = path_of(&r, y, x);
    sb_call call = path == SB_PATH_FLOAT32 ? sb_call_begin_with_halves(context, r.op)
                                           : sb_call_begin(context, r.op);
    check(&call, &r, path, y, x, axis);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    if (axis != SB_ALL_AXES && !sb_is_dense(x))
        axis = sort_axes(&y, &x, &r.factors, axis);
    const sb_reduction shape = sb_check_reduction(&call, y, x, "x", axis);
    const bool is_float32_sum = path == SB_PATH_FLOAT32 && r.operation == REDUCE_SUM;
    if (is_float32_sum && r.result <= MEAN && has_strided_rows(&call, x, shape))
        x = sb_rows_view(x);
    else
        x = sb_reshape(sb_dense_input(&call, x), SB_SHAPE(shape.outer, shape.n, shape.inner));
    if (r.result == DOT)
        r.factors = sb_reshape(sb_dense_input(&call, r.factors), 3, x.shape);
    if (is_float32_sum)
        sum_in_float32(&call, &r, y, x, shape);
    else if (path == SB_PATH_FLOAT64)
        reduce_in_float64(&call, &r, y, x, shape);
    else
        reduce_exactly(&call, &r, path, y, x, shape);
    return sb_call_end(&call);
}

sb_status sb_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_sum", REDUCE_SUM});
}

sb_status sb_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_prod", REDUCE_PRODUCT});
}

sb_status sb_any(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_any", REDUCE_ANY});
}

sb_status sb_all(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_all", REDUCE_ALL});
}

sb_status sb_max(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_max", REDUCE_MAXIMUM});
}

sb_status sb_min(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_min", REDUCE_MINIMUM});
}

sb_status sb_argmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_argmax", REDUCE_MAXIMUM, .result = INDICES});
}

sb_status sb_argmin(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_argmin", REDUCE_MINIMUM, .result = INDICES});
}

sb_status sb_mean(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_mean", REDUCE_SUM, .result = MEAN});
}

sb_status sb_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    return reduce(context, y, x, axis, (reduction){"sb_norm", REDUCE_SUM, .result = NORM});
}

sb_status sb_dot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, int axis) {
    return reduce(context, y, a, axis,
                  (reduction){"sb_dot", REDUCE_SUM, .result = DOT, .factors = b});
}

sb_status sb_variance(sb_context *context, sb_tensor y, sb_tensor x, int axis, int64_t correction) {
    return reduce(
        context, y, x, axis,
        (reduction){"sb_variance", REDUCE_SUM, .result = VARIANCE, .correction = correction});
}
