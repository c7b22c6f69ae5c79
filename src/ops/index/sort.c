// Sorting, top-k and order statistics along an axis.
#include "schedule/index/sort.h"
#include "ops/index/indexing.h"
#include "ops/index/indices.h"
#include "ops/index/offsets.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/layout.h"

typedef enum sort_extent { WHOLE, TOP_K } sort_extent;

static uint64_t all_ones(sb_dtype dtype) {
    return UINT64_MAX >> (64 - 8 * sb_element_size(dtype));
}

// Returns unsigned keys in the order of the sort: int64 scratch for an 8-byte type, or else int32.
static sb_tensor keys_of(sb_call *call, sb_tensor x, bool descending) {
    uint64_t flip = descending ? all_ones(x.dtype) : 0;
    sb_tensor keys =
        sb_scratch(call, sb_element_size(x.dtype) == 8 ? SB_INT64 : SB_INT32, x.rank, x.shape);
    if (x.dtype == SB_FLOAT32)
        sb_map(call, SB_MAP_WITH(map_sort_key, .flip = (uint32_t)flip), SB_TENSORS(keys, x));
    else
        sb_map_typed(call, SB_MAP_WITH(map_typed_sort_key, .value = flip), SB_TENSORS(keys, x));
    return keys;
}

// All keys sort together, and then again by their row. That gives row-major positions.
static sb_tensor sort_everything(sb_call *call, sb_tensor keys, uint64_t ceiling) {
    sb_tensor positions = keys.dtype == SB_INT64
                              ? sb_run_wide_sort(call, keys, ceiling)
                              : sb_run_sort(call, keys, SB_NONE, (uint32_t)ceiling).payload;
    if (keys.shape[0] > 1) {
        sb_tensor rows = sb_scratch(call, SB_INT32, 1, positions.shape);
        sb_map(call, SB_MAP_WITH(map_row_of_position, .row_length = (uint32_t)keys.shape[1]),
               SB_TENSORS(rows, positions));
        positions = sb_run_sort(call, rows, positions, (uint32_t)keys.shape[0] - 1).payload;
    }
    return sb_reshape(positions, 2, keys.shape);
}

// Returns the indices of the first `keep` elements of each sorted row of dense x[rows, n], as dense
// int32 [rows, keep].
static sb_tensor sorted_indices(sb_call *call, sb_tensor x, bool descending, int64_t keep) {
    sb_tensor keys = x.dtype == SB_FLOAT32 ? x : keys_of(call, x, descending);
    sb_tensor indices = keys.dtype == SB_INT64
                            ? SB_NONE
                            : sb_run_select(call, keys, descending ? UINT32_MAX : 0, keep);
    if (sb_is_present(indices))
        return indices;
    keys = x.dtype == SB_FLOAT32 ? keys_of(call, x, descending) : keys;
    indices = sb_scratch(call, SB_INT32, SB_SHAPE(x.shape[0], keep));
    sb_map(
        call, SB_MAP_WITH(map_column_of_position, .row_length = (uint32_t)x.shape[1]),
        SB_TENSORS(indices, sb_slice(sort_everything(call, keys, all_ones(x.dtype)), 1, 0, keep)));
    return indices;
}

// Checks that `part` has the shape of x, though it may be shorter along the axis.
static void check_part(sb_call *call, const char *name, sb_tensor part, sb_tensor x, int axis) {
    sb_require_cause(call, SB_CAUSE_SHAPE, sb_element_count(x) <= INT32_MAX,
                     "the shape %s passes the limit of 2^31 - 1 elements", sb_shape_text(x).text);
    x.shape[axis] = sb_smaller(x.shape[axis], part.shape[axis]);
    sb_check_shape(call, name, part, x.rank, x.shape);
}

// Returns the axis counted from the first.
static int check_operands(sb_call *call, sb_tensor y, sb_tensor places, sb_tensor x, int axis) {
    sb_check(call, "x", x, x.dtype, SB_IN);
    sb_check(call, "y", y, x.dtype, SB_OUT | SB_OPTIONAL);
    sb_check_indices(call, "places", places, SB_OUT | SB_OPTIONAL);
    return sb_check_axis(call, "x", x, axis);
}

// Writes the indices, and the elements of x that they name. x and the indices have the axis last.
static void write_results(sb_call *call, sb_tensor y, sb_tensor places, int axis, sb_tensor x,
                          sb_tensor indices) {
    const int last = x.rank - 1;
    if (sb_is_present(places))
        sb_run_copy(call, sb_transpose(places, axis, last), indices);
    if (sb_is_present(y))
        sb_run_gather_along(call, sb_transpose(y, axis, last), x, indices, last, 0);
}

static sb_status sort(sb_context *context, sort_extent extent, sb_tensor y, sb_tensor places,
                      sb_tensor x, int axis, bool descending) {
    sb_call call = sb_call_begin(context, extent == WHOLE ? "sb_sort" : "sb_top_k");
    axis = check_operands(&call, y, places, x, axis);
    sb_tensor result = extent == WHOLE ? x : sb_is_present(y) ? y : places;
    check_part(&call, sb_is_present(y) ? "y" : "places", result, x, axis);
    sb_check_shape(&call, "y", y, result.rank, result.shape);
    sb_check_shape(&call, "places", places, result.rank, result.shape);
    if (!sb_call_ok(&call) || sb_element_count(result) == 0)
        return sb_call_end(&call);

    int last = x.rank - 1;
    x = sb_dense_input(&call, sb_transpose(x, axis, last));
    result = sb_transpose(result, axis, last);
    sb_tensor indices =
        sb_reshape(sorted_indices(&call, sb_rows_view(x), descending, result.shape[last]),
                   result.rank, result.shape);
    write_results(&call, y, places, axis, x, indices);
    return sb_call_end(&call);
}

sb_status sb_sort(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis,
                  bool descending) {
    return sort(context, WHOLE, y, places, x, axis, descending);
}

sb_status sb_top_k(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis,
                   bool smallest) {
    return sort(context, TOP_K, y, places, x, axis, !smallest);
}

// Returns the index of the element that a sort of each row of dense x[rows, n] puts at the int32
// ranks[rows, 1], as int32 of that shape.
static sb_tensor indices_at_ranks(sb_call *call, sb_tensor x, sb_tensor ranks) {
    const int key_bits = 8 * (int)sb_element_size(x.dtype);
    if (key_bits <= 32 && sb_finds_ranks(call, x.shape[1]))
        return sb_run_find_rank(call, keys_of(call, x, false), key_bits, ranks);
    const sb_tensor indices = sb_scratch(call, SB_INT32, 2, ranks.shape);
    sb_run_gather_along(call, indices, sorted_indices(call, x, false, x.shape[1]), ranks, 1, 0);
    return indices;
}

sb_status sb_order_statistic(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                             sb_tensor ranks, int axis) {
    sb_call call = sb_call_begin(context, "sb_order_statistic");
    axis = check_operands(&call, y, places, x, axis);
    sb_check_indices(&call, "ranks", ranks, SB_IN);
    check_part(&call, "x", x, x, axis);
    sb_tensor result = x;
    result.shape[axis] = 1;
    sb_check_shape(&call, "y", y, result.rank, result.shape);
    sb_check_shape(&call, "places", places, result.rank, result.shape);
    ranks = sb_check_broadcast(&call, "ranks", ranks, result.rank, result.shape);
    sb_require_cause(&call, SB_CAUSE_SHAPE, x.shape[axis] > 0, "x is empty along axis %d", axis);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);

    const int last = x.rank - 1;
    x = sb_dense_input(&call, sb_transpose(x, axis, last));
    // Lists of one offset have no order to break, so this only checks the range.
    ranks = sb_offsets_input(&call, sb_rows_input(&call, sb_transpose(ranks, axis, last)),
                             x.shape[last] - 1);
    result = sb_transpose(result, axis, last);
    const sb_tensor indices = indices_at_ranks(&call, sb_rows_view(x), ranks);
    write_results(&call, y, places, axis, x, sb_reshape(indices, result.rank, result.shape));
    return sb_call_end(&call);
}

sb_status sb_sort_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                           int axis) {
    sb_call call = sb_call_begin(context, "sb_sort_backward");
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    sb_check_indices(&call, "places", places, SB_IN);
    axis = sb_check_axis(&call, "dx", dx, axis);
    check_part(&call, "dy", dy, dx, axis);
    sb_check_shape(&call, "places", places, dy.rank, dy.shape);
    sb_run_fill(&call, dx, 0);
    sb_run_scatter_along(&call, dx, places, dy, axis, SB_INDEX_ADD);
    return sb_call_end(&call);
}
