#include "ops/internal.h"

sb_sorted sb_run_sort(sb_call *call, sb_tensor keys, sb_tensor payload, uint32_t ceiling) {
    sb_sorted from = {keys, payload}, buffers[2];
    if (!sb_call_ok(call))
        return from;
    bool gpu = sb_target_of(call)->gpu;
    int64_t n = sb_element_count(keys), radix = 1 << SORT_BITS(gpu);
    sb_range each_tile = sb_range_of_items(call, sb_blocks_of(n, SORT_ITEM_KEYS(gpu)),
                                           (int64_t)2 * SORT_ITEM_KEYS(gpu) + 8 * radix);
    int64_t tiles = each_tile.groups;
    sb_range each_digit = {radix, 2 * sb_blocks_of(tiles, sb_group_size(call)) + 16};
    for (int i = 0; i < 2; i++)
        buffers[i] = (sb_sorted){sb_scratch(call, SB_INT32, SB_SHAPE(n)),
                                 sb_scratch(call, SB_INT32, SB_SHAPE(n))};
    sb_tensor counts = sb_scratch(call, SB_INT32, SB_SHAPE(radix, tiles));
    sb_tensor totals = sb_scratch(call, SB_INT32, SB_SHAPE(radix));

    for (int shift = 0, pass = 0; shift < 32 && (pass == 0 || ceiling >> shift);
         shift += SORT_BITS(gpu), pass++) {
        sb_sorted to = buffers[pass % 2];
        sb_launch(call, (sb_kernel){&sb_program_sort, "count_digits"}, each_tile,
                  SB_ARGUMENTS(SB_LONG(n), SB_LONG(tiles), SB_VALUES(uint32_t, ceiling),
                               SB_INT(shift), SB_TENSOR(counts), SB_TENSOR(from.keys)));
        sb_launch(call, (sb_kernel){&sb_program_sort, "accumulate_counts"}, each_digit,
                  SB_ARGUMENTS(SB_LONG(tiles), SB_TENSOR(counts), SB_TENSOR(totals)));
        sb_launch(call, (sb_kernel){&sb_program_sort, "place_keys"}, each_tile,
                  SB_ARGUMENTS(SB_LONG(n), SB_LONG(tiles), SB_VALUES(uint32_t, ceiling),
                               SB_INT(shift), SB_TENSOR(to.keys), SB_TENSOR(to.payload),
                               SB_TENSOR(from.keys), SB_TENSOR(from.payload), SB_TENSOR(counts),
                               SB_TENSOR(totals)));
        from = to;
    }
    return from;
}
