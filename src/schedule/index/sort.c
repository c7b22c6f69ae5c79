// Launches the passes of the radix sort in cl/index/sort.cl.
#include "schedule/index/sort.h"
#include "schedule/elementwise/copy.h"
#include "schedule/index/embedding.h"
#include "schedule/layout.h"

#include <samebits/ops.h>

static sb_task task_of(const sb_kernel *kernel, int group_size, const sort_args *args) {
    return (sb_task){{kernel, group_size}, .args = args};
}

// Counting and scattering must cut the keys into the same tiles. 0 stands for the usual size.
static int common_group_size(sb_call *call) {
    int64_t size = sb_smaller(sb_group_size(call, (sb_task){{SB_KERNEL(count_digits)}}),
                              sb_group_size(call, (sb_task){{SB_KERNEL(scatter_keys)}}));
    return size == sb_target_of(call)->group_size ? 0 : (int)size;
}

sb_sorted sb_run_sort(sb_call *call, sb_tensor keys, sb_tensor payload, uint32_t ceiling) {
    sb_sorted from = {keys, payload}, buffers[2];
    if (!sb_call_ok(call))
        return from;
    bool gpu = sb_target_of(call)->gpu;
    int group_size = common_group_size(call);
    int64_t n = sb_element_count(keys), radix = 1 << SORT_BITS(gpu),
            item_keys = SORT_ITEM_KEYS(gpu);
    int64_t tiles =
        sb_blocks_of(n, item_keys * (group_size ? group_size : sb_target_of(call)->group_size));
    int64_t counters = sb_group_size(call, (sb_task){{SB_KERNEL(accumulate_counts)}});
    const sb_range each_tile = {.groups = tiles, .iterations = 2 * item_keys + 8 * radix};
    const sb_range each_digit = {.groups = radix,
                                 .iterations = 2 * sb_blocks_of(tiles, counters) + 16};
    for (int i = 0; i < 2; i++)
        buffers[i] = (sb_sorted){sb_scratch(call, SB_INT32, SB_SHAPE(n)),
                                 sb_scratch(call, SB_INT32, SB_SHAPE(n))};
    sb_tensor counts = sb_scratch(call, SB_INT32, SB_SHAPE(radix, tiles));
    sb_tensor totals = sb_scratch(call, SB_INT32, SB_SHAPE(radix));

    for (uint32_t shift = 0, pass = 0; shift < 32 && (pass == 0 || ceiling >> shift);
         shift += SORT_BITS(gpu), pass++) {
        sb_sorted to = buffers[pass % 2];
        const sort_args args = {.sorted_keys = {&to.keys},
                                .sorted_payload = {&to.payload},
                                .keys = {&from.keys},
                                .payload = {&from.payload},
                                .counts = {&counts},
                                .totals = {&totals},
                                .n = n,
                                .tiles = tiles,
                                .digit = {.ceiling = ceiling, .shift = shift}};
        sb_launch(call, task_of(SB_KERNEL(count_digits), group_size, &args), each_tile);
        sb_launch(call, task_of(SB_KERNEL(accumulate_counts), 0, &args), each_digit);
        sb_launch(call, task_of(SB_KERNEL(scatter_keys), group_size, &args), each_tile);
        from = to;
    }
    return from;
}

// The keys are sorted by their low halves, and then by the high ones if those can differ.
sb_tensor sb_run_wide_sort(sb_call *call, sb_tensor keys, uint64_t ceiling) {
    sb_tensor halves =
        sb_tensor_wrap(keys.buffer, 2 * keys.offset, SB_INT32, SB_SHAPE(sb_element_count(keys), 2));
    sb_tensor low = sb_scratch(call, SB_INT32, 1, halves.shape);
    sb_run_copy(call, low, sb_select(halves, 1, 0));
    if (ceiling <= UINT32_MAX)
        return sb_run_sort(call, low, SB_NONE, (uint32_t)ceiling).payload;
    sb_tensor by_low = sb_run_sort(call, low, SB_NONE, UINT32_MAX).payload;
    sb_tensor high = low;
    sb_run_gather(call, high, sb_dense_input(call, sb_select(halves, 1, 1)), by_low,
                  SB_IGNORE_NOTHING);
    return sb_run_sort(call, high, by_low, (uint32_t)(ceiling >> 32)).payload;
}
