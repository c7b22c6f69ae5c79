// Handles the reductions along axes. Several axes count as one, in row-major order.
#include "torch/handlers/reduce.h"

#include <math.h>

typedef struct {
    sb_tensor x;      // the operand, in which the reduced axes have become one
    int axis;         // that one
    sb_tensor result; // has only the shape that PyTorch's result has
} reduction;

// Returns a bit for each axis that `dim` names. None and the empty list name all axes.
static unsigned axes_named(sb_aten_call *call, const sb_aten_value *dim, int rank) {
    if (dim->kind == SB_ATEN_INTEGER)
        return 1U << sb_aten_axis(call, dim->integer, rank);
    return dim->count ? sb_aten_axes(call, dim, rank) : (1U << (rank ? rank : 1)) - 1;
}

static reduction reduction_of(sb_aten_call *call, sb_tensor x, const sb_aten_value *dim,
                              const sb_aten_value *keepdim) {
    const unsigned axes = axes_named(call, dim, x.rank);
    reduction r = {0};
    for (int axis = 0; axis < x.rank; axis++)
        if (!(axes >> axis & 1) || keepdim->integer)
            r.result.shape[r.result.rank++] = axes >> axis & 1 ? 1 : x.shape[axis];
    // The axes gather just before the last of them, so adjacent ones stay where they are.
    const int last = 31 - __builtin_clz(axes);
    r.axis = last + 1;
    x = sb_aten_with_an_axis(x);
    for (int axis = last; axis >= 0; axis--)
        if (axes >> axis & 1)
            x = sb_aten_move_axis(x, axis, --r.axis);
    r.x = sb_aten_flatten(call, x, r.axis, last);
    return r;
}

// Returns a new result. The library writes to its view `output`, which lacks the reduced axis.
static sb_tensor new_result(sb_aten_call *call, const reduction *r, sb_dtype dtype,
                            sb_tensor *output) {
    const sb_tensor y = sb_aten_new_shaped(call, dtype, r->result);
    const sb_tensor shape = sb_reduction_shape(r->x, r->axis);
    *output = sb_reshape(y, shape.rank, shape.shape);
    return y;
}

static sb_tensor reduce(sb_aten_call *call, const reduction *r, sb_aten_axis_op *op,
                        sb_dtype dtype) {
    sb_tensor output;
    const sb_tensor y = new_result(call, r, dtype, &output);
    SB_ATEN_RUN(call, op, output, r->x, r->axis);
    return y;
}

// ---- Sums and products ----
// The gate has converted x to `dtype`, where that is given.

static void accumulate(sb_aten_call *call, sb_aten_axis_op *op, reduction r, sb_dtype dtype) {
    const sb_tensor y = reduce(call, &r, op, sb_aten_is_float(r.x.dtype) ? r.x.dtype : SB_INT64);
    sb_aten_return(call, dtype ? sb_aten_cast(call, y, dtype) : y);
}

SB_ATEN_HANDLER(sum, self, dim, keepdim, dtype) {
    accumulate(call, sb_sum, reduction_of(call, args->self.tensor, &args->dim, &args->keepdim),
               args->dtype.dtype);
}

SB_ATEN_HANDLER(prod, self, dim, keepdim, dtype) {
    accumulate(call, sb_prod, reduction_of(call, args->self.tensor, &args->dim, &args->keepdim),
               args->dtype.dtype);
}

static void require_float_dtype(sb_aten_call *call, sb_dtype dtype) {
    if (dtype && !sb_aten_is_float(dtype))
        sb_aten_require(call, false, SB_CAUSE_DTYPE, "%s needs a float dtype, and has %s",
                        call->request->handler->name, sb_dtype_name(dtype));
}

static void reduce_floats(sb_aten_call *call, sb_aten_axis_op *op, sb_tensor x,
                          const sb_aten_value *dim, const sb_aten_value *keepdim) {
    const reduction r = reduction_of(call, sb_aten_as_floats(call, x), dim, keepdim);
    sb_aten_return(call, reduce(call, &r, op, r.x.dtype));
}

SB_ATEN_HANDLER(mean, self, dim, keepdim, dtype) {
    require_float_dtype(call, args->dtype.dtype);
    reduce_floats(call, sb_mean, args->self.tensor, &args->dim, &args->keepdim);
}

SB_ATEN_HANDLER(logsumexp, self, dim, keepdim) {
    reduce_floats(call, sb_logsumexp, args->self.tensor, &args->dim, &args->keepdim);
}

// ---- Norms ----

static void norm(sb_aten_call *call, sb_tensor x, const sb_aten_value *p, const sb_aten_value *dim,
                 const sb_aten_value *keepdim) {
    if (!sb_aten_is_given(p) || p->real == 2) {
        reduce_floats(call, sb_norm, x, dim, keepdim);
        return;
    }
    const reduction r = reduction_of(call, sb_aten_as_floats(call, x), dim, keepdim);
    sb_tensor output;
    const sb_tensor y = new_result(call, &r, r.x.dtype, &output);
    SB_ATEN_RUN(call, sb_p_norm, output, r.x, r.axis, p->real);
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(linalg_vector_norm, self, ord, dim, keepdim, dtype) {
    require_float_dtype(call, args->dtype.dtype);
    norm(call, args->self.tensor, &args->ord, &args->dim, &args->keepdim);
}

SB_ATEN_HANDLER(norm, self, p, dim, keepdim, dtype) {
    require_float_dtype(call, args->dtype.dtype);
    norm(call, args->self.tensor, &args->p, &args->dim, &args->keepdim);
}

// ---- Variances ----

static sb_tensor variance(sb_aten_call *call, const reduction *r, const sb_aten_value *given) {
    const double correction = sb_aten_is_given(given) ? given->real : 1;
    const bool is_count =
        correction >= 0 && correction < 0x1p63 && correction == (double)(int64_t)correction;
    sb_tensor output;
    const sb_tensor y = new_result(call, r, r->x.dtype, &output);
    SB_ATEN_RUN(call, sb_variance, output, r->x, r->axis, is_count ? (int64_t)correction : 0);
    if (!is_count) {
        const double n = (double)r->x.shape[r->axis];
        const sb_aten_value factor = {.kind = SB_ATEN_REAL,
                                      .real = n > correction ? n / (n - correction) : INFINITY};
        const sb_tensor scale = sb_aten_number(call, y.dtype, &factor);
        SB_ATEN_RUN(call, sb_multiply, y, y, scale);
    }
    return y;
}

#define SPREAD_HANDLER(op, takes_root, returns_mean)                                               \
    SB_ATEN_HANDLER(op, self, dim, correction, keepdim) {                                          \
        const reduction r = reduction_of(call, sb_aten_as_floats(call, args->self.tensor),         \
                                         &args->dim, &args->keepdim);                              \
        const sb_tensor y = variance(call, &r, &args->correction);                                 \
        if (takes_root)                                                                            \
            SB_ATEN_RUN(call, sb_sqrt, y, y);                                                      \
        sb_aten_return(call, y);                                                                   \
        if (returns_mean)                                                                          \
            sb_aten_return(call, reduce(call, &r, sb_mean, r.x.dtype));                            \
    }

SPREAD_HANDLER(var, false, false)
SPREAD_HANDLER(std, true, false)
SPREAD_HANDLER(var_mean, false, true)
SPREAD_HANDLER(std_mean, true, true)

// ---- Extremes ----

static reduction nonempty_reduction_of(sb_aten_call *call, sb_tensor x, const sb_aten_value *dim,
                                       const sb_aten_value *keepdim) {
    const reduction r = reduction_of(call, x, dim, keepdim);
    if (sb_aten_ok(call) && r.x.shape[r.axis] == 0)
        sb_aten_require(call, false, SB_CAUSE_AXIS, "%s cannot reduce an empty axis of %s",
                        call->request->handler->name, sb_aten_shape_text(call, x));
    return r;
}

static bool finds_indices(sb_aten_axis_op *op) {
    return op == sb_argmax || op == sb_argmin;
}

// Returns the results of one op, or of two. An op that finds indices gives them as int64.
static void find_extremes(sb_aten_call *call, reduction r, sb_aten_axis_op *first,
                          sb_aten_axis_op *second) {
    // This op finds both results in one pass.
    if (first == sb_max && second == sb_argmax && r.x.dtype == SB_FLOAT32 &&
        r.x.shape[r.axis] <= INT32_MAX) {
        sb_tensor values, indices;
        const sb_tensor y = new_result(call, &r, SB_FLOAT32, &values);
        const sb_tensor y_indices = new_result(call, &r, SB_INT64, &indices);
        SB_ATEN_RUN(call, sb_maxout, values, indices, r.x, r.axis);
        sb_aten_return(call, y);
        sb_aten_return(call, y_indices);
        return;
    }
    sb_aten_require(call, r.x.dtype != SB_BOOL || !finds_indices(first), SB_CAUSE_DTYPE,
                    "%s does not take bool", call->request->handler->name);
    sb_aten_return(call, reduce(call, &r, first, finds_indices(first) ? SB_INT64 : r.x.dtype));
    if (second)
        sb_aten_return(call,
                       reduce(call, &r, second, finds_indices(second) ? SB_INT64 : r.x.dtype));
}

#define EXTREME_HANDLER(op, first, second)                                                         \
    SB_ATEN_HANDLER(op, self, dim, keepdim) {                                                      \
        find_extremes(call,                                                                        \
                      nonempty_reduction_of(call, args->self.tensor, &args->dim, &args->keepdim),  \
                      first, second);                                                              \
    }

EXTREME_HANDLER(amax, sb_max, NULL)
EXTREME_HANDLER(amin, sb_min, NULL)
EXTREME_HANDLER(aminmax, sb_min, sb_max)
EXTREME_HANDLER(argmax, sb_argmax, NULL)
EXTREME_HANDLER(argmin, sb_argmin, NULL)
EXTREME_HANDLER(max, sb_max, sb_aten_is_given(&args->dim) ? sb_argmax : NULL)
EXTREME_HANDLER(min, sb_min, sb_aten_is_given(&args->dim) ? sb_argmin : NULL)

void sb_aten_read_extremes(sb_aten_call *call, void *ends, sb_dtype dtype, sb_tensor x) {
    if (sb_element_count(x) == 0)
        return;
    const sb_tensor found = sb_aten_new(call, x.dtype, SB_SHAPE(2));
    SB_ATEN_RUN(call, sb_min, sb_select(found, 0, 0), x, SB_ALL_AXES);
    SB_ATEN_RUN(call, sb_max, sb_select(found, 0, 1), x, SB_ALL_AXES);
    const sb_tensor converted = sb_aten_cast(call, found, dtype);
    SB_ATEN_RUN(call, sb_read, ends, 2 * sb_element_size(dtype), converted);
}

// ---- Truth ----

static const sb_aten_value none = {.kind = SB_ATEN_NONE};

static sb_tensor test(sb_aten_call *call, sb_aten_axis_op *op, sb_tensor x,
                      const sb_aten_value *dim, const sb_aten_value *keepdim) {
    // For these two ops alone, the empty list names no axis.
    const bool keeps_all = dim->kind == SB_ATEN_INTEGERS && dim->count == 0;
    const reduction r = reduction_of(call, x, dim, keepdim);
    return keeps_all ? sb_aten_cast(call, x, SB_BOOL) : reduce(call, &r, op, SB_BOOL);
}

// Bytes give bytes, unless `out` is bool. The gate then passes that type as `dtype`.
#define TRUTH_HANDLER(op)                                                                          \
    SB_ATEN_HANDLER(op, self, dim, keepdim, dtype) {                                               \
        const sb_tensor x = args->self.tensor;                                                     \
        const sb_tensor y = test(call, sb_##op, x, &args->dim, &args->keepdim);                    \
        const bool gives_bytes = x.dtype == SB_UINT8 && args->dtype.dtype != SB_BOOL;              \
        sb_aten_return(call, gives_bytes ? sb_aten_cast(call, y, SB_UINT8) : y);                   \
    }

TRUTH_HANDLER(any)
TRUTH_HANDLER(all)

static void test_bools(sb_aten_call *call, sb_aten_axis_op *op, sb_tensor x) {
    sb_aten_require(call, x.dtype == SB_BOOL, SB_CAUSE_VALUE, "%s needs bools, and has %s",
                    call->request->handler->name, sb_dtype_name(x.dtype));
    sb_aten_return(call, test(call, op, x, &none, &none));
}

SB_ATEN_HANDLER(_is_any_true, self) {
    test_bools(call, sb_any, args->self.tensor);
}

SB_ATEN_HANDLER(_is_all_true, self) {
    test_bools(call, sb_all, args->self.tensor);
}

SB_ATEN_HANDLER(equal, self, other) {
    const sb_tensor a = args->self.tensor, b = args->other.tensor;
    uint8_t is_equal = sb_aten_same_shape(a, b);
    if (is_equal && sb_element_count(a) > 0) {
        const sb_dtype dtype = sb_aten_promote(a.dtype, b.dtype);
        const sb_tensor matches = sb_aten_new_shaped(call, SB_BOOL, a);
        const sb_tensor a_common = sb_aten_cast(call, a, dtype);
        const sb_tensor b_common = sb_aten_cast(call, b, dtype);
        SB_ATEN_RUN(call, sb_equal, matches, a_common, b_common);
        const sb_tensor all_match = test(call, sb_all, matches, &none, &none);
        SB_ATEN_RUN(call, sb_read, &is_equal, sizeof is_equal, all_match);
    }
    sb_aten_return_number(call, &(sb_aten_value){.kind = SB_ATEN_BOOL, .integer = is_equal});
}
