// Launches the scatter-add of cl/index/embedding.cl, in which a table row takes its terms in order.
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/index/embedding.h"
#include "schedule/index/indexing_order.h"
#include "schedule/layout.h"

enum { MAX_OWNERS = 64 };

static void add_sorted_runs(sb_call *call, scatter_args args) {
    uint64_t mark = sb_scratch_mark(call);
    sb_sorted sorted = sb_order_writes(call, *args.indices.tensor, (uint64_t)args.bounds.limit);
    args.indices.tensor = &sorted.keys;
    args.positions.tensor = &sorted.payload;
    // All runs together make n iterations a column, so the usual estimate holds on average; the
    // caller's rounds bound the longest.
    sb_launch_grid(call, (sb_task){{SB_KERNEL(add_sorted_runs)}, .args = &args},
                   (sb_grid){.rows = args.count, .columns = args.width});
    sb_scratch_release(call, mark);
}

static int64_t iterations_per_position(const sb_call *call, int64_t width) {
    const sb_target *target = sb_target_of(call);
    return target->gpu ? 4
                       : sb_smaller(sb_blocks_of(width, target->lanes), STRIP_VECTORS) +
                             (int64_t)4 * target->lanes;
}

static void add_owned_rows(sb_call *call, scatter_args args) {
    const sb_target *target = sb_target_of(call);
    // Cores share out columns where there are enough, as that stays even however the indices fall.
    int64_t lines = sb_larger(sb_blocks_of(args.width, (int64_t)LINE * target->compute_units), 2);
    args.strip_width = sb_smaller(lines * LINE, (int64_t)STRIP_VECTORS * target->lanes);
    int64_t strips = sb_blocks_of(args.width, args.strip_width);
    args.owners = sb_smaller(sb_blocks_of(target->compute_units, strips), MAX_OWNERS);
    sb_launch(call, (sb_task){{SB_KERNEL(add_owned_rows)}, .args = &args},
              (sb_range){.items = args.owners * strips,
                         .iterations = args.count * iterations_per_position(call, args.width)});
}

// Positions go in rounds, one after another, so that no work-item runs too long when many share a
// destination.
void sb_run_scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore) {
    if (!sb_call_ok(call))
        return;
    int64_t n = sb_element_count(indices), width = sb_row_width(table);
    int64_t round = sb_iteration_budget(call) / iterations_per_position(call, width);
    for (int64_t start = 0; start < n && width > 0 && sb_call_ok(call); start += round) {
        int64_t count = sb_smaller(round, n - start);
        sb_tensor part = sb_slice(sb_reshape(indices, SB_SHAPE(n)), 0, start, count);
        const scatter_args args = {
            .table = {&table},
            .rows = {&rows},
            .indices = {&part},
            .bounds = {.limit = table.shape[0], .ignore = ignore},
            .source = {.first_position = (uint32_t)start, .repeat = (uint32_t)repeat},
            .count = count,
            .width = width};
        (sb_target_of(call)->gpu ? add_sorted_runs : add_owned_rows)(call, args);
    }
}

void sb_run_table_gradient(sb_call *call, sb_tensor d_table, sb_tensor indices, sb_tensor rows,
                           int64_t repeat, int64_t ignore) {
    const sb_tensor dense = sb_dense_output(call, d_table);
    sb_run_fill(call, dense, 0);
    sb_run_scatter_add(call, dense, indices, sb_dense_input(call, rows), repeat, ignore);
    sb_commit_output(call, d_table, dense);
}
