// Chooses between cl/index/indexing_order.cl and the radix sort.
#include "schedule/index/indexing_order.h"

// Counting takes a time that grows with the square of the keys.
enum { COUNTED_KEYS_PER_UNIT = 96, MOST_COUNTED_KEYS = 1 << 14 };

sb_sorted sb_order_writes(sb_call *call, sb_tensor keys, uint64_t ceiling) {
    const int64_t n = sb_element_count(keys);
    const bool is_wide = keys.dtype == SB_INT64;
    if (n > sb_smaller((int64_t)COUNTED_KEYS_PER_UNIT * sb_target_of(call)->compute_units,
                       MOST_COUNTED_KEYS))
        return is_wide ? (sb_sorted){.payload = sb_run_wide_sort(call, keys, ceiling)}
                       : sb_run_sort(call, keys, SB_NONE, (uint32_t)ceiling);
    const sb_sorted y = {.keys = is_wide ? SB_NONE : sb_scratch(call, SB_INT32, SB_SHAPE(n)),
                         .payload = sb_scratch(call, SB_INT32, SB_SHAPE(n))};
    const sb_task task = sb_with_define(SB_TASK(order_by_counting, .order = {&y.payload},
                                                .sorted = {&y.keys}, .keys = {&keys}, .n = n),
                                        "HAS_WIDE_KEYS", is_wide);
    const int64_t team = sb_smaller(sb_group_size(call, task), ORDER_TEAM);
    sb_launch(call, task, (sb_range){.items = n * team, .iterations = n / team + team + 2});
    return y;
}
