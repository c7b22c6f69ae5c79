// Finds the places of values in sorted rows.
#include "ops/index/indices.h"
#include "ops/index/offsets.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

enum { SEARCH_ITERATIONS = 32 };

sb_status sb_search_sorted(sb_context *context, sb_tensor places, sb_tensor sorted,
                           sb_tensor values, bool after_equals) {
    sb_call call = sb_call_begin(context, "sb_search_sorted");
    sb_check(&call, "sorted", sorted, sorted.dtype, SB_IN);
    sb_check(&call, "values", values, sorted.dtype, SB_IN);
    sb_check_indices(&call, "places", places, SB_OUT);
    sb_check_rank(&call, "values", values, 2, 2);
    sb_check_shape(&call, "sorted", sorted, SB_SHAPE(values.shape[0], sorted.shape[1]));
    sb_check_int32_sizes(&call, "sorted", sorted);
    sb_check_shape(&call, "places", places, values.rank, values.shape);
    if (!sb_call_ok(&call) || sb_element_count(values) == 0)
        return sb_call_end(&call);
    sorted = sb_dense_input(&call, sorted);
    values = sb_dense_input(&call, values);
    const sb_tensor indices = sb_indices_output(&call, places);
    sb_launch_grid(&call,
                   SB_TASK(search_sorted, .indices = {&indices}, .sorted = {&sorted},
                           .values = {&values}, .length = (int32_t)sorted.shape[1],
                           .type = sorted.dtype, .passes_equals = after_equals),
                   (sb_grid){values.shape[0], values.shape[1], SEARCH_ITERATIONS});
    sb_commit_output(&call, places, indices);
    return sb_call_end(&call);
}
