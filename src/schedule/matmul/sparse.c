// Launches the products of cl/matmul/sparse.cl, in rounds where a work-item would run too long.
#include "schedule/matmul/sparse.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"

enum {
    SEARCH_ITERATIONS = 32,
    SAMPLED_ITERATIONS_PER_K = 2,
};

static sb_task for_type_of(sb_call *call, sb_task task, sb_tensor y) {
    return y.dtype == SB_FLOAT64 ? sb_in_float64(call, task) : task;
}

// Returns how many iterations of sb_grid a launch may have, with room for a few more.
static int64_t affordable_iterations(const sb_call *call) {
    return sb_iteration_budget(call) / (sb_target_of(call)->lanes + 1) / 2;
}

void sb_run_csr_matmul(sb_call *call, sb_tensor y, const sb_csr *a, sb_tensor x) {
    if (!sb_call_ok(call) || sb_element_count(y) == 0)
        return;
    const int64_t m = y.shape[0], n = y.shape[1], entries = a->values.shape[0];
    const int64_t slot_count = entries > K_BLOCK ? sb_blocks_of(entries, K_BLOCK) : 0;
    const sb_tensor slots = sb_scratch(call, y.dtype, SB_SHAPE(slot_count, n));
    sparse_matmul_args args = {.y = {&y},
                               .slots = {&slots},
                               .offsets = {&a->offsets},
                               .columns = {&a->columns},
                               .values = {&a->values},
                               .order = {&a->order},
                               .x = {&x},
                               .m = m,
                               .k = x.shape[0]};
    sb_launch_grid(call,
                   for_type_of(call, (sb_task){{SB_KERNEL(sum_sparse_blocks)}, .args = &args}, y),
                   (sb_grid){m + slot_count, n, sb_smaller(entries, K_BLOCK) + SEARCH_ITERATIONS});
    // The work-items of a column together add each slot once. So the estimate holds on average, and
    // the length of a round bounds the longest item, which on a CPU has up to four vectors.
    const int64_t round = affordable_iterations(call) / (sb_target_of(call)->gpu ? 1 : 4);
    for (; args.first_slot < slot_count; args.first_slot += round)
        sb_launch_grid(
            call, for_type_of(call, (sb_task){{SB_KERNEL(add_sparse_blocks)}, .args = &args}, y),
            (sb_grid){sb_smaller(round, slot_count - args.first_slot), n,
                      (int64_t)2 * SEARCH_ITERATIONS,
                      .patch_columns = (int64_t)4 * sb_target_of(call)->lanes});
}

void sb_run_sampled_matmul(sb_call *call, sb_tensor values, sb_tensor rows, sb_tensor columns,
                           sb_tensor a, sb_tensor b) {
    if (!sb_call_ok(call))
        return;
    if (sb_element_count(a) == 0 || sb_element_count(b) == 0) {
        sb_run_fill(call, values, 0);
        return;
    }
    const int64_t k = a.shape[1];
    const int64_t round =
        sb_larger(affordable_iterations(call) / SAMPLED_ITERATIONS_PER_K / K_BLOCK, 1) * K_BLOCK;
    for (int64_t first = 0; first < k; first += round) {
        const int64_t depth = sb_smaller(round, k - first);
        const sb_task task =
            SB_TASK(sampled_matmul, .values = {&values}, .rows = {&rows}, .columns = {&columns},
                    .a = {&a}, .b = {&b}, .m = a.shape[0], .n = b.shape[0], .k = k,
                    .first_k = first, .end_k = first + depth);
        sb_launch_grid(call, for_type_of(call, task, values),
                       (sb_grid){1, values.shape[0], SAMPLED_ITERATIONS_PER_K * depth + 4});
    }
}
