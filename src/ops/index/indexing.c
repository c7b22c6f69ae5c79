// Indexing along any axes. The indices first become addresses, which a gather or a write follows.
#include "ops/index/indexing.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/index/embedding.h"
#include "schedule/index/indexing.h"
#include "schedule/layout.h"

// A selection is the elements of x that a call touches: the row that starts at each address.
typedef struct selection {
    sb_tensor addresses; // dense scratch
    sb_tensor view;      // of all those rows, as if every address were 0
    int row_rank;
} selection;

enum { COMBINING = SB_INDEX_ADD | SB_INDEX_MULTIPLY | SB_INDEX_MAXIMUM | SB_INDEX_MINIMUM };

static const char *const index_names[SB_MAX_RANK] = {"indices[0]", "indices[1]", "indices[2]",
                                                     "indices[3]", "indices[4]", "indices[5]",
                                                     "indices[6]", "indices[7]"};

static void check_flags(sb_call *call, int flags, int allowed) {
    sb_require(call, (flags & ~allowed) == 0, "the flags are %d, which this op does not take",
               flags);
}

// Moves the addresses along one axis of x. They start at the elements of `from`, if that is given.
static void follow(sb_call *call, sb_tensor addresses, sb_tensor from, sb_tensor indices,
                   sb_tensor x, int axis, int flags) {
    if (!sb_call_ok(call))
        return;
    uint32_t operation = (sb_is_present(from) ? FOLLOW_FROM_VIEW : 0) |
                         (flags & SB_INDEX_FROM_END ? FOLLOW_FROM_END : 0);
    // Only the offset of `from` counts. With one type, and a buffer that exists, one variant
    // serves.
    from.dtype = sb_is_present(from) ? SB_INT64 : SB_ABSENT;
    from.buffer = addresses.buffer;
    sb_map_typed(call,
                 SB_MAP_WITH(map_follow_index, .operation = operation, .limit = x.shape[axis],
                             .stride = x.strides[axis], .op = sb_expect_fault(call)),
                 SB_TENSORS(addresses, sb_is_present(from) ? from : addresses, indices,
                            sb_fault_operand(call)));
}

// Checks indices into the first `count` axes of x, and returns the view of their selection.
static sb_tensor check_index(sb_call *call, sb_tensor x, const sb_tensor *indices, int count) {
    sb_require(call, indices != NULL, "indices is NULL");
    sb_require_cause(call, SB_CAUSE_SHAPE, count >= 1 && count <= x.rank,
                     "x has shape %s, and the count of index tensors is %d", sb_shape_text(x).text,
                     count);
    for (int t = 0; t < count && sb_call_ok(call); t++)
        sb_check_indices(call, index_names[t], indices[t], SB_IN);
    if (!sb_call_ok(call) || !indices)
        return x;
    sb_tensor view = {0};
    for (int t = 0; t < count; t++)
        view = sb_broadcast_shape(view, indices[t]);
    for (int t = 0; t < count; t++)
        sb_check_broadcast(call, index_names[t], indices[t], view.rank, view.shape);
    sb_require_cause(call, SB_CAUSE_SHAPE, view.rank + x.rank - count <= SB_MAX_RANK,
                     "indices of shape %s into x %s select more than 8 axes",
                     sb_shape_text(view).text, sb_shape_text(x).text);
    for (int d = count; d < x.rank && sb_call_ok(call); d++) {
        view.shape[view.rank] = x.shape[d];
        view.strides[view.rank++] = x.strides[d];
    }
    return sb_strided(x, -x.offset, view.rank, view.shape, view.strides);
}

static selection select_rows(sb_call *call, sb_tensor view, sb_tensor x, const sb_tensor *indices,
                             int count, int flags) {
    if (!sb_call_ok(call))
        return (selection){0};
    int row_rank = x.rank - count;
    sb_tensor addresses = sb_scratch(call, SB_INT64, view.rank - row_rank, view.shape);
    sb_tensor origin = sb_strided(x, 0, 0, x.shape, x.strides);
    for (int t = 0; t < count; t++)
        follow(call, addresses, t == 0 ? origin : SB_NONE, indices[t], x, t, flags);
    return (selection){.addresses = addresses, .view = view, .row_rank = row_rank};
}

// Checks indices along one axis of x, and returns that axis, counted from the first.
static int check_along(sb_call *call, sb_tensor x, sb_tensor indices, int axis) {
    sb_check_indices(call, "indices", indices, SB_IN);
    sb_check_rank(call, "indices", indices, x.rank, x.rank);
    axis = sb_check_axis(call, "x", x, axis);
    for (int d = 0; d < x.rank && sb_call_ok(call); d++)
        sb_require_cause(call, SB_CAUSE_SHAPE, d == axis || indices.shape[d] <= x.shape[d],
                         "indices has shape %s, and is larger than x %s along axis %d",
                         sb_shape_text(indices).text, sb_shape_text(x).text, d);
    return axis;
}

// Last axes along which the indices only repeat make rows, which need one address each.
static selection select_along(sb_call *call, sb_tensor x, sb_tensor indices, int axis, int flags) {
    if (!sb_call_ok(call))
        return (selection){0};
    int64_t row_strides[SB_MAX_RANK] = {0};
    int rank = x.rank;
    for (; rank - 1 > axis && indices.strides[rank - 1] == 0 && indices.shape[rank - 1] > 0; rank--)
        row_strides[rank - 1] = x.strides[rank - 1];
    sb_tensor addresses = sb_scratch(call, SB_INT64, rank, indices.shape);
    sb_tensor line_starts = sb_strided(x, 0, rank, indices.shape, x.strides);
    line_starts.strides[axis] = 0;
    follow(call, addresses, line_starts,
           sb_strided(indices, 0, rank, indices.shape, indices.strides), x, axis, flags);
    return (selection){.addresses = addresses,
                       .view = sb_strided(x, -x.offset, x.rank, indices.shape, row_strides),
                       .row_rank = x.rank - rank};
}

static void read_selection(sb_call *call, sb_tensor y, sb_tensor x, selection chosen) {
    if (!sb_call_ok(call))
        return;
    const int first = chosen.view.rank - chosen.row_rank;
    const sb_tensor row = sb_strided(chosen.view, 0, chosen.row_rank, chosen.view.shape + first,
                                     chosen.view.strides + first);
    const int64_t count = sb_element_count(chosen.addresses), width = sb_element_count(row);
    if (sb_element_count(x) == 0) {
        sb_run_fill(call, y, 0);
    } else if (width > 1 && sb_element_size(y.dtype) == sizeof(float) && sb_is_dense(row) &&
               sb_is_dense(y)) {
        sb_run_gather_at(call, sb_reshape(y, SB_SHAPE(count, width)), row, chosen.addresses);
    } else {
        for (int d = 0; d < chosen.row_rank; d++)
            chosen.addresses = sb_insert_axis(chosen.addresses, -1);
        sb_map_typed(call, SB_MAP_WITH(map_gather, 0),
                     SB_TENSORS(y, chosen.view, chosen.addresses));
    }
}

// Returns WRITE_REPLACE, which is 0, unless exactly one of the COMBINING flags is set.
static uint32_t operation_of(int flags) {
    static const uint32_t operations[COMBINING + 1] = {[SB_INDEX_ADD] = WRITE_ADD,
                                                       [SB_INDEX_MULTIPLY] = WRITE_MULTIPLY,
                                                       [SB_INDEX_MAXIMUM] = WRITE_MAXIMUM,
                                                       [SB_INDEX_MINIMUM] = WRITE_MINIMUM};
    return operations[flags & COMBINING];
}

static void check_write(sb_call *call, sb_tensor x, sb_tensor values, int flags) {
    sb_check(call, "x", x, x.dtype, SB_OUT);
    sb_check(call, "values", values, x.dtype, SB_IN);
    check_flags(call, flags,
                SB_INDEX_FROM_END | (operation_of(flags) == WRITE_REPLACE ? 0 : COMBINING));
    sb_require_cause(call, SB_CAUSE_DTYPE,
                     !(flags & (SB_INDEX_ADD | SB_INDEX_MULTIPLY)) || !sb_is_half(x.dtype),
                     "x is %s, and to add to it or multiply it, must not be a 16-bit float",
                     sb_dtype_name(x.dtype));
}

static void write_selection(sb_call *call, sb_tensor x, selection chosen, sb_tensor values,
                            int flags) {
    sb_run_index_write(call, x, chosen.row_rank, chosen.addresses, sb_dense_input(call, values),
                       operation_of(flags));
}

void sb_run_gather_along(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor indices, int axis,
                         int flags) {
    if (!sb_run_lines(call, x, y, indices, axis, WRITE_TO_VALUES, flags & SB_INDEX_FROM_END))
        read_selection(call, y, x, select_along(call, x, indices, axis, flags));
}

void sb_run_scatter_along(sb_call *call, sb_tensor x, sb_tensor indices, sb_tensor values, int axis,
                          int flags) {
    if (sb_run_lines(call, x, values, indices, axis, operation_of(flags),
                     flags & SB_INDEX_FROM_END))
        return;
    const selection chosen = select_along(call, x, indices, axis, flags);
    for (int d = x.rank - chosen.row_rank; d < x.rank; d++)
        x = sb_slice(x, d, 0, indices.shape[d]);
    write_selection(call, x, chosen, values, flags);
}

sb_status sb_index(sb_context *context, sb_tensor y, sb_tensor x, const sb_tensor *indices,
                   int count, int flags) {
    sb_call call = sb_call_begin(context, "sb_index");
    sb_check(&call, "x", x, x.dtype, SB_IN);
    sb_check(&call, "y", y, x.dtype, SB_OUT);
    check_flags(&call, flags, SB_INDEX_FROM_END);
    sb_tensor view = check_index(&call, x, indices, count);
    sb_check_shape(&call, "y", y, view.rank, view.shape);
    read_selection(&call, y, x, select_rows(&call, view, x, indices, count, flags));
    return sb_call_end(&call);
}

sb_status sb_index_put(sb_context *context, sb_tensor x, const sb_tensor *indices, int count,
                       sb_tensor values, int flags) {
    sb_call call = sb_call_begin(context, "sb_index_put");
    check_write(&call, x, values, flags);
    sb_tensor view = check_index(&call, x, indices, count);
    values = sb_check_broadcast(&call, "values", values, view.rank, view.shape);
    write_selection(&call, x, select_rows(&call, view, x, indices, count, flags), values, flags);
    return sb_call_end(&call);
}

sb_status sb_gather_along(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor indices,
                          int axis, int flags) {
    sb_call call = sb_call_begin(context, "sb_gather_along");
    sb_check(&call, "x", x, x.dtype, SB_IN);
    sb_check(&call, "y", y, x.dtype, SB_OUT);
    check_flags(&call, flags, SB_INDEX_FROM_END);
    axis = check_along(&call, x, indices, axis);
    sb_check_shape(&call, "y", y, indices.rank, indices.shape);
    sb_run_gather_along(&call, y, x, indices, axis, flags);
    return sb_call_end(&call);
}

sb_status sb_scatter_along(sb_context *context, sb_tensor x, sb_tensor indices, sb_tensor values,
                           int axis, int flags) {
    sb_call call = sb_call_begin(context, "sb_scatter_along");
    check_write(&call, x, values, flags);
    axis = check_along(&call, x, indices, axis);
    values = sb_check_broadcast(&call, "values", values, indices.rank, indices.shape);
    sb_run_scatter_along(&call, x, indices, values, axis, flags);
    return sb_call_end(&call);
}
