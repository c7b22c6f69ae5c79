// Implements what handlers do with tensors, by PyTorch's rules for shapes and layouts.
#include "torch/tensors.h"

#include "torch/binding.h"

#include <stdio.h>
#include <string.h>

// ---- Shapes and views ----

int sb_aten_axis(sb_aten_call *call, int64_t dim, int rank) {
    const int axes = rank ? rank : 1;
    if (!sb_aten_require(call, dim >= -axes && dim < axes, SB_CAUSE_AXIS,
                         "Dimension out of range (expected to be in range of [%d, %d], but got "
                         "%lld)",
                         -axes, axes - 1, (long long)dim))
        return 0;
    return (int)(dim < 0 ? dim + axes : dim);
}

unsigned sb_aten_axes(sb_aten_call *call, const sb_aten_value *dims, int rank) {
    unsigned axes = 0;
    for (int i = 0; i < dims->count; i++) {
        const int axis = sb_aten_axis(call, dims->integers[i], rank);
        sb_aten_require(call, !(axes >> axis & 1), SB_CAUSE_AXIS,
                        "dim %d appears multiple times in the list of dims", axis);
        axes |= 1U << axis;
    }
    return axes;
}

sb_tensor sb_aten_without_repeats(sb_tensor x) {
    for (int axis = 0; axis < x.rank; axis++)
        if (x.strides[axis] == 0 && x.shape[axis] > 1)
            x.shape[axis] = 1;
    return x;
}

sb_tensor sb_aten_with_an_axis(sb_tensor x) {
    return x.rank || !sb_is_present(x) ? x : sb_insert_axis(x, 0);
}

sb_tensor sb_aten_move_axis(sb_tensor x, int from, int to) {
    const int step = from < to ? 1 : -1;
    for (int axis = from; axis != to; axis += step)
        x = sb_transpose(x, axis, axis + step);
    return x;
}

bool sb_aten_same_shape(sb_tensor a, sb_tensor b) {
    return a.rank == b.rank && memcmp(a.shape, b.shape, (size_t)a.rank * sizeof *a.shape) == 0;
}

bool sb_aten_is_same(sb_tensor a, sb_tensor b) {
    return a.buffer == b.buffer && a.offset == b.offset && a.dtype == b.dtype &&
           sb_aten_same_shape(a, b) &&
           memcmp(a.strides, b.strides, (size_t)a.rank * sizeof *a.strides) == 0;
}

typedef struct {
    int64_t start, end;
} byte_range;

static byte_range bytes_of(sb_tensor x) {
    int64_t lowest = x.offset, highest = x.offset;
    for (int axis = 0; axis < x.rank; axis++)
        *(x.strides[axis] < 0 ? &lowest : &highest) += (x.shape[axis] - 1) * x.strides[axis];
    const int64_t size = (int64_t)sb_element_size(x.dtype);
    return (byte_range){.start = lowest * size, .end = (highest + 1) * size};
}

bool sb_aten_may_overlap(sb_tensor a, sb_tensor b) {
    if (!a.buffer || a.buffer != b.buffer || !sb_element_count(a) || !sb_element_count(b))
        return false;
    const byte_range first = bytes_of(a), second = bytes_of(b);
    return first.start < second.end && second.start < first.end;
}

const char *sb_aten_shape_text(sb_aten_call *call, sb_tensor x) {
    enum { BYTES = 24 * SB_MAX_RANK };
    char *text = sb_aten_allocate(call, BYTES, 1);
    if (!text)
        return "";
    size_t length = (size_t)snprintf(text, BYTES, "[");
    for (int axis = 0; axis < x.rank; axis++)
        length += (size_t)snprintf(text + length, BYTES - length, "%s%lld", axis ? ", " : "",
                                   (long long)x.shape[axis]);
    snprintf(text + length, BYTES - length, "]");
    return text;
}

// ---- New tensors ----

// Returns a row-major tensor without memory. As in PyTorch, an empty axis counts as 1 in strides.
static sb_tensor row_major(sb_aten_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    if (rank > SB_MAX_RANK)
        sb_aten_refuse(call, "for a result with more than %d axes", SB_MAX_RANK);
    sb_tensor y = {.dtype = dtype, .rank = rank};
    uint64_t stride = 1; // wraps for a shape that sb_aten_bind_new then refuses
    for (int axis = rank - 1; axis >= 0 && sb_aten_ok(call); axis--) {
        sb_aten_require(call, shape[axis] >= 0, SB_CAUSE_SHAPE, "an axis would have %lld elements",
                        (long long)shape[axis]);
        y.shape[axis] = shape[axis];
        y.strides[axis] = (int64_t)stride;
        stride *= shape[axis] ? (uint64_t)shape[axis] : 1;
    }
    return sb_aten_ok(call) ? y : SB_NONE;
}

sb_tensor sb_aten_new(sb_aten_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    return sb_aten_bind_new(call, row_major(call, dtype, rank, shape));
}

sb_tensor sb_aten_new_shaped(sb_aten_call *call, sb_dtype dtype, sb_tensor x) {
    sb_aten_require(call, !x.flaw, SB_CAUSE_SHAPE, "%s: %s", call->request->handler->name,
                    x.flaw ? x.flaw : "");
    return sb_aten_new(call, dtype, x.rank, x.shape);
}

// Returns whether the elements of x fill their memory without gaps or repeats, in any order.
static bool is_permuted_dense(sb_tensor x) {
    const int64_t count = sb_element_count(x);
    for (int64_t stride = 1; stride < count;) {
        int axis = 0;
        while (axis < x.rank && (x.shape[axis] == 1 || x.strides[axis] != stride))
            axis++;
        if (axis == x.rank)
            return false;
        stride *= x.shape[axis];
    }
    return true;
}

// Returns 1 if axis a lies outside axis b in memory, -1 if inside, and 0 if the strides do not say.
static int compare_axes(sb_tensor x, int a, int b) {
    if (x.strides[a] == 0 || x.strides[b] == 0)
        return 0;
    if (x.strides[a] != x.strides[b])
        return x.strides[a] > x.strides[b] ? 1 : -1;
    return x.shape[a] > x.shape[b];
}

// Sorts the axes from the innermost, by insertion. Where the strides leave the order open, this
// must choose as PyTorch does, since composite ops take their formulas from the layout.
static void sort_axes(sb_tensor x, int *order) {
    for (int next = 0; next < x.rank; next++) {
        order[next] = x.rank - 1 - next;
        for (int moved = next, earlier = next - 1; earlier >= 0; earlier--) {
            const int comparison = compare_axes(x, order[earlier], order[moved]);
            if (comparison < 0)
                break;
            if (comparison > 0) {
                const int axis = order[moved];
                order[moved] = order[earlier];
                order[earlier] = axis;
                moved = earlier;
            }
        }
    }
}

sb_tensor sb_aten_new_like(sb_aten_call *call, sb_dtype dtype, sb_tensor x) {
    sb_tensor y = x;
    y.buffer = NULL;
    y.offset = 0;
    y.dtype = dtype;
    if (!is_permuted_dense(x)) {
        int order[SB_MAX_RANK];
        sort_axes(x, order);
        int64_t stride = 1;
        for (int i = 0; i < x.rank; i++) {
            y.strides[order[i]] = stride;
            stride *= x.shape[order[i]];
        }
    }
    sb_aten_require(call, !x.flaw, SB_CAUSE_SHAPE, "%s", x.flaw ? x.flaw : "");
    return sb_aten_bind_new(call, y);
}

sb_tensor sb_aten_number(sb_aten_call *call, sb_dtype dtype, const sb_aten_value *number) {
    const sb_tensor y = sb_aten_new(call, dtype, 0, NULL);
    sb_aten_fill(call, y, number);
    return y;
}

// ---- Copies ----

static int64_t wrapped(int64_t value, sb_dtype dtype) {
    switch (dtype) {
    case SB_UINT8:
        return (uint8_t)value;
    case SB_INT8:
        return (int8_t)value; // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
    case SB_INT16:
        return (int16_t)value;
    case SB_INT32:
        return (int32_t)value;
    default:
        return value;
    }
}

void sb_aten_fill(sb_aten_call *call, sb_tensor y, const sb_aten_value *number) {
    const bool is_real = number->kind == SB_ATEN_REAL;
    if (y.dtype == SB_BOOL) {
        SB_ATEN_RUN(call, sb_fill_int64, y, is_real ? number->real != 0 : number->integer != 0);
    } else if (sb_aten_is_half(y.dtype)) {
        // PyTorch goes to a 16-bit float by way of float32.
        SB_ATEN_RUN(call, sb_fill_float64, y,
                    is_real ? (float)number->real : (float)number->integer);
    } else if (!is_real) {
        SB_ATEN_RUN(call, sb_fill_int64, y, wrapped(number->integer, y.dtype));
    } else if (sb_aten_is_float(y.dtype)) {
        SB_ATEN_RUN(call, sb_fill_float64, y, number->real);
    } else if (sb_aten_require(call, number->real >= -0x1p63 && number->real < 0x1p63,
                               SB_CAUSE_VALUE, "%g cannot be converted to %s without overflow",
                               number->real, sb_dtype_name(y.dtype))) {
        SB_ATEN_RUN(call, sb_fill_int64, y, wrapped((int64_t)number->real, y.dtype));
    }
}

void sb_aten_copy(sb_aten_call *call, sb_tensor y, sb_tensor x) {
    if (sb_aten_is_same(x, y))
        return;
    // PyTorch goes to a 16-bit float by way of float32.
    if (sb_aten_is_half(y.dtype) && x.dtype != y.dtype)
        x = sb_aten_cast(call, x, SB_FLOAT32);
    x = sb_aten_unaliased(call, x, y);
    if (x.dtype == y.dtype)
        SB_ATEN_RUN(call, sb_copy, y, x);
    else
        SB_ATEN_RUN(call, sb_cast, y, x);
}

static sb_tensor copied_into(sb_aten_call *call, sb_tensor y, sb_tensor x) {
    if (sb_aten_ok(call))
        sb_aten_copy(call, y, x);
    return y;
}

sb_tensor sb_aten_clone(sb_aten_call *call, sb_tensor x) {
    return sb_is_present(x) ? copied_into(call, sb_aten_new_like(call, x.dtype, x), x) : x;
}

sb_tensor sb_aten_cast(sb_aten_call *call, sb_tensor x, sb_dtype dtype) {
    if (x.dtype == dtype || !sb_is_present(x))
        return x;
    return copied_into(call, sb_aten_new_like(call, dtype, x), x);
}

sb_tensor sb_aten_contiguous(sb_aten_call *call, sb_tensor x) {
    if (!sb_is_present(x) || sb_is_dense(x))
        return x;
    return copied_into(call, sb_aten_new_shaped(call, x.dtype, x), x);
}

// Gives y, which has as many elements as x, the strides of a view of x. Returns false if some axis
// of y would span a gap in x.
static bool find_view_strides(sb_tensor x, sb_tensor *y) {
    int source = x.rank;
    int64_t remaining = 1, stride = 1; // of the run of evenly spaced elements that is being split
    for (int axis = y->rank - 1; axis >= 0; axis--) {
        while (remaining % y->shape[axis] != 0) {
            source--;
            if (x.shape[source] == 1)
                continue;
            if (remaining == 1)
                stride = x.strides[source];
            else if (x.strides[source] != stride * remaining)
                return false;
            remaining *= x.shape[source];
        }
        y->strides[axis] = stride;
        stride *= y->shape[axis];
        remaining /= y->shape[axis];
    }
    return true;
}

sb_tensor sb_aten_reshape(sb_aten_call *call, sb_tensor x, int rank, const int64_t *shape) {
    if (!sb_is_present(x) || x.flaw)
        return x;
    const sb_tensor dense = row_major(call, x.dtype, rank, shape);
    if (sb_aten_ok(call) && sb_element_count(dense) != sb_element_count(x))
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "the shape %s cannot become %s",
                        sb_aten_shape_text(call, x), sb_aten_shape_text(call, dense));
    if (!sb_aten_ok(call))
        return SB_NONE;
    sb_tensor y = dense;
    if (sb_element_count(x) > 0 && !find_view_strides(x, &y)) {
        x = sb_aten_contiguous(call, x);
        y = dense;
    }
    y.buffer = x.buffer;
    y.offset = x.offset;
    return sb_aten_ok(call) ? y : SB_NONE;
}

sb_tensor sb_aten_flatten(sb_aten_call *call, sb_tensor x, int first, int last) {
    x = sb_aten_with_an_axis(x);
    int64_t shape[SB_MAX_RANK] = {0};
    int rank = 0;
    for (int axis = 0; axis < x.rank; axis++)
        if (axis > first && axis <= last && rank > 0)
            shape[rank - 1] *= x.shape[axis];
        else
            shape[rank++] = x.shape[axis];
    return rank == x.rank ? x : sb_aten_reshape(call, x, rank, shape);
}

sb_tensor sb_aten_unaliased(sb_aten_call *call, sb_tensor x, sb_tensor target) {
    return sb_aten_may_overlap(x, target) ? sb_aten_clone(call, x) : x;
}
