// Launches the float32 cumulative sum. cl/reduce/scan.cl takes the levels of the pairwise tree
// within a chunk, and element-wise additions take those above.
#include "schedule/reduce/scan.h"
#include "schedule/elementwise/map.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce_pass.h"

enum { ITERATIONS_PER_SLOT = 8 };

// In `blocks` blocks of y[outer, n, inner] from `first` on, the first `count` elements of each
// upper half add the lower half's total, which is that half's last element.
static void add_lower_halves(sb_call *call, sb_tensor y, int64_t half, int64_t first,
                             int64_t blocks, int64_t count) {
    int64_t step = y.strides[1];
    const int64_t *strides = SB_STRIDES(y.strides[0], 2 * half * step, step, 1);
    sb_tensor upper = sb_strided(y, (first + half) * step,
                                 SB_SHAPE(y.shape[0], blocks, count, y.shape[2]), strides);
    sb_tensor totals =
        sb_strided(upper, -step, SB_SHAPE(y.shape[0], blocks, 1, y.shape[2]), strides);
    sb_map(call, SB_MAP(map_add), SB_TENSORS(upper, totals, upper));
}

static void scan_packed_rows(sb_call *call, sb_tensor y, sb_tensor x, sb_scan_direction direction) {
    const int64_t rows = y.shape[0], n = y.shape[1];
    sb_task task = SB_TASK(scan_packed_rows, .y = {&y}, .x = {&x}, .n = rows * n);
    task = sb_with_define(task, "ROW_LENGTH", (int)n);
    task = sb_with_define(task, "BACKWARD", direction == SB_SCAN_BACKWARD);
    const int64_t vectors = sb_blocks_of(rows, sb_target_of(call)->lanes / n);
    sb_launch_grid(call, sb_with_define(task, "IS_ALONG", true),
                   (sb_grid){.rows = vectors, .columns = 1, .iterations = ITERATIONS_PER_SLOT});
}

void sb_run_cumulative_sum(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                           sb_scan_direction direction) {
    if (!sb_call_ok(call) || sb_element_count(y) == 0)
        return;
    y = sb_reshape(y, SB_SHAPE(shape.outer, shape.n, shape.inner));
    x = sb_reshape(x, 3, y.shape);
    const sb_target *target = sb_target_of(call);
    const bool is_large = sb_is_worth_a_variant(call, sb_element_count(y));
    if (is_large && shape.inner == 1 && target->lanes > 1 && shape.n <= target->lanes) {
        scan_packed_rows(call, y, x, direction);
        return;
    }
    y = direction == SB_SCAN_BACKWARD ? sb_flip(y, 1) : y;
    x = direction == SB_SCAN_BACKWARD ? sb_flip(x, 1) : x;

    const bool packs_columns = is_large && direction == SB_SCAN_FORWARD &&
                               shape.inner < target->lanes &&
                               (shape.inner & (shape.inner - 1)) == 0;
    const int64_t columns = packs_columns ? shape.inner : 1;
    const sb_reduction seen = {shape.outer, shape.n * columns, shape.inner / columns};
    bool is_along = seen.inner == 1 && target->lanes > 1;
    int64_t slot = is_along ? target->lanes : 1, slots = SCAN_LEAF << SCAN_LEVELS(target->gpu);
    while (slots * ITERATIONS_PER_SLOT * (target->lanes + 1) > sb_iteration_budget(call))
        slots /= 2;
    int64_t length = slots * slot, chunks = sb_blocks_of(seen.n, length);
    sb_task task = SB_TASK(scan_floats, .y = {&y}, .x = {&x}, .n = seen.n, .chunks = chunks,
                           .chunk_length = length, .is_backward = direction == SB_SCAN_BACKWARD);
    task = sb_for_narrow_columns(call, task, seen);
    if (is_large)
        task = sb_with_define(task, "BACKWARD", direction == SB_SCAN_BACKWARD);
    if (columns > 1)
        task = sb_with_define(task, "COLUMNS", (int)columns);
    // A leaf of short lines would be mostly empty.
    if (is_large && 2 * sb_blocks_of(seen.n, slot) <= SCAN_LEAF)
        task = sb_with_define(task, "SCAN_LEAF", SCAN_LEAF / 2);
    sb_launch_grid(
        call, sb_with_define(task, "IS_ALONG", is_along),
        (sb_grid){.rows = shape.outer * chunks,
                  .columns = seen.inner,
                  .iterations = ITERATIONS_PER_SLOT *
                                sb_clamped(sb_blocks_of(seen.n, slot), SCAN_LEAF, slots)});

    for (int64_t half = length / columns; half < shape.n; half *= 2) {
        int64_t blocks = shape.n / (2 * half), covered = blocks * 2 * half;
        add_lower_halves(call, y, half, 0, blocks, half);
        add_lower_halves(call, y, half, covered, 1, sb_larger(shape.n - covered - half, 0));
    }
}
