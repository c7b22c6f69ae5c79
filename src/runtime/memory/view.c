// Makes views of tensors. A misused view carries its error, in `flaw`, to the op that receives it.
#include "runtime/call.h"

#include <inttypes.h>
#include <stdio.h>

static sb_tensor invalid_view(sb_tensor x, const char *error) {
    return (sb_tensor){.dtype = x.dtype ? x.dtype : SB_FLOAT32, .flaw = x.flaw ? x.flaw : error};
}

const char *sb_shape_error(int rank, const int64_t *shape) {
    if (rank < 0 || rank > SB_MAX_RANK)
        return "the rank is not between 0 and 8";
    if (rank > 0 && !shape)
        return "the shape is NULL";
    int64_t count = 1;
    for (int d = 0; d < rank; d++) {
        if (shape[d] < 0)
            return "a size is negative";
        if (__builtin_mul_overflow(count, shape[d] ? shape[d] : 1, &count) ||
            count > SB_MAX_ELEMENTS)
            return "the shape has more than 2^46 elements";
    }
    return NULL;
}

static const char *type_error(sb_dtype dtype) {
    if (sb_dtype_is(dtype, SB_ALL_KINDS))
        return NULL;
    return dtype == SB_ABSENT ? "the tensor is absent" : "the type is unknown";
}

static const char *offset_error(int64_t offset) {
    return offset < -SB_MAX_ELEMENTS || offset > SB_MAX_ELEMENTS ? "the offset is beyond 2^46"
                                                                 : NULL;
}

const char *sb_tensor_error(const sb_tensor *x) {
    const char *error = x->flaw ? x->flaw : type_error(x->dtype);
    error = error ? error : sb_shape_error(x->rank, x->shape);
    error = error ? error : offset_error(x->offset);
    for (int d = 0; !error && d < x->rank; d++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(x->strides[d], x->shape[d] > 1 ? x->shape[d] - 1 : 1, &reach) ||
            reach < -SB_MAX_ELEMENTS || reach > SB_MAX_ELEMENTS)
            error = "a stride reaches beyond 2^46 elements";
    }
    return error;
}

sb_tensor sb_tensor_wrap(cl_mem buffer, int64_t offset, sb_dtype dtype, int rank,
                         const int64_t *shape) {
    const char *error = sb_shape_error(rank, shape);
    error = error ? error : type_error(dtype);
    error = error ? error : offset_error(offset);
    if (error)
        return invalid_view((sb_tensor){.dtype = dtype}, error);
    sb_tensor x = {.buffer = buffer, .offset = offset, .dtype = dtype, .rank = rank};
    int64_t stride = 1;
    for (int d = rank - 1; d >= 0; d--) {
        x.shape[d] = shape[d];
        x.strides[d] = stride;
        stride *= shape[d] ? shape[d] : 1;
    }
    return x;
}

bool sb_is_present(sb_tensor x) {
    return x.dtype != SB_ABSENT;
}

int64_t sb_element_count(sb_tensor x) {
    if (sb_tensor_error(&x))
        return 0;
    int64_t count = 1;
    for (int d = 0; d < x.rank; d++)
        count *= x.shape[d];
    return count;
}

bool sb_is_dense(sb_tensor x) {
    if (sb_element_count(x) == 0)
        return !sb_tensor_error(&x);
    int64_t stride = 1;
    for (int d = x.rank - 1; d >= 0; d--) {
        if (x.shape[d] != 1 && x.strides[d] != stride)
            return false;
        stride *= x.shape[d];
    }
    return true;
}

// Makes *axis count from the first, and returns whether x is valid and has it.
static bool has_axis(sb_tensor *x, int *axis) {
    x->flaw = sb_tensor_error(x);
    if (x->flaw || *axis < -x->rank || *axis >= x->rank)
        return false;
    *axis += *axis < 0 ? x->rank : 0;
    return true;
}

sb_tensor sb_transpose(sb_tensor x, int axis, int other_axis) {
    if (!has_axis(&x, &axis) || !has_axis(&x, &other_axis))
        return invalid_view(x, "sb_transpose was given an axis that the tensor lacks");
    sb_tensor y = x;
    y.shape[axis] = x.shape[other_axis];
    y.strides[axis] = x.strides[other_axis];
    y.shape[other_axis] = x.shape[axis];
    y.strides[other_axis] = x.strides[axis];
    return y;
}

sb_tensor sb_slice(sb_tensor x, int axis, int64_t start, int64_t count) {
    if (!has_axis(&x, &axis))
        return invalid_view(x, "sb_slice was given an axis that the tensor lacks");
    if (start < 0 || count < 0 || start > x.shape[axis] || count > x.shape[axis] - start)
        return invalid_view(x, "sb_slice was given a range outside the axis");
    x.offset += count > 0 ? start * x.strides[axis] : 0;
    x.shape[axis] = count;
    return x;
}

sb_tensor sb_select(sb_tensor x, int axis, int64_t index) {
    if (!has_axis(&x, &axis) || index < 0 || index >= x.shape[axis])
        return invalid_view(x, "sb_select was given an axis or an index that the tensor lacks");
    x.offset += index * x.strides[axis];
    x.rank--;
    for (int d = axis; d < x.rank; d++) {
        x.shape[d] = x.shape[d + 1];
        x.strides[d] = x.strides[d + 1];
    }
    return x;
}

sb_tensor sb_insert_axis(sb_tensor x, int axis) {
    x.flaw = sb_tensor_error(&x);
    if (x.flaw || x.rank == SB_MAX_RANK || axis < -x.rank - 1 || axis > x.rank)
        return invalid_view(x,
                            "sb_insert_axis was given an axis out of range, or a tensor of rank 8");
    axis += axis < 0 ? x.rank + 1 : 0;
    for (int d = x.rank++; d > axis; d--) {
        x.shape[d] = x.shape[d - 1];
        x.strides[d] = x.strides[d - 1];
    }
    x.shape[axis] = 1;
    x.strides[axis] = 0;
    return x;
}

sb_tensor sb_flip(sb_tensor x, int axis) {
    if (!has_axis(&x, &axis))
        return invalid_view(x, "sb_flip was given an axis that the tensor lacks");
    x.offset += x.shape[axis] > 0 ? (x.shape[axis] - 1) * x.strides[axis] : 0;
    x.strides[axis] = -x.strides[axis];
    return x;
}

sb_tensor sb_reshape(sb_tensor x, int rank, const int64_t *shape) {
    x.flaw = sb_tensor_error(&x);
    if (!sb_is_dense(x))
        return invalid_view(x, "sb_reshape was given a tensor that is not dense");
    sb_tensor y = sb_tensor_wrap(x.buffer, x.offset, x.dtype, rank, shape);
    return y.flaw || sb_element_count(y) == sb_element_count(x)
               ? y
               : invalid_view(x, "sb_reshape was given a shape with another number of elements");
}

sb_tensor sb_broadcast(sb_tensor x, int rank, const int64_t *shape) {
    sb_tensor y = sb_tensor_wrap(x.buffer, x.offset, x.dtype, rank, shape);
    x.flaw = sb_tensor_error(&x);
    if (x.flaw || y.flaw || x.rank > rank)
        return invalid_view(x, y.flaw ? y.flaw : "sb_broadcast was given a lower rank");
    for (int d = 0; d < rank; d++) {
        int from = d - (rank - x.rank);
        bool repeats = from < 0 || x.shape[from] == 1;
        if (!repeats && x.shape[from] != shape[d])
            return invalid_view(x, "sb_broadcast was given a shape that does not fit");
        y.strides[d] = repeats ? 0 : x.strides[from];
    }
    return y;
}

sb_text sb_shape_text(sb_tensor x) {
    sb_text shape = {"["};
    size_t used = 1;
    for (int d = 0; d < x.rank && d < SB_MAX_RANK; d++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 d ? ", " : "", x.shape[d]);
    snprintf(shape.text + used, sizeof shape.text - used, "]");
    return shape;
}
