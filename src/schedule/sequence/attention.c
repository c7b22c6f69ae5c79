// Launches the kernels of cl/sequence/attention.cl.
#include "schedule/sequence/attention.h"
#include "schedule/grid.h"
#include "schedule/matmul/tile.h"
#include "schedule/reduce/rows.h"

#include <stdlib.h>

enum {
    MAX_MASK_RANK = 5,
    BYTES_FOR_EACH_WEIGHT = 512, // of a GPU's memory, so that the weights take a 128th of it
};

// Returns the elements of x, each once, with the axes in the order in which they lie in memory.
static sb_tensor in_memory_order(sb_tensor x) {
    for (int d = x.rank - 1; d >= 0; d--)
        if (x.strides[d] == 0 || x.shape[d] == 1)
            x = sb_select(x, d, 0);
    for (int d = 1; d < x.rank; d++)
        for (int e = d; e > 0 && llabs(x.strides[e - 1]) < llabs(x.strides[e]); e--)
            x = sb_transpose(x, e - 1, e);
    return x;
}

// Returns x as [rows, columns], where a row is as long a dense run as x has.
static sb_tensor as_dense_runs(sb_call *call, sb_tensor x) {
    int64_t run = 1;
    for (; x.rank > 0 && x.strides[x.rank - 1] == run; x = sb_select(x, -1, 0))
        run *= x.shape[x.rank - 1];
    if (x.rank < SB_MAX_RANK) {
        x = sb_insert_axis(x, x.rank);
        x.shape[x.rank - 1] = run;
        x.strides[x.rank - 1] = 1;
        if (!sb_rows_view(x).flaw)
            return sb_rows_view(x);
    }
    return sb_reshape(sb_dense_input(call, x), SB_SHAPE(1, sb_element_count(x)));
}

void sb_mark_large(sb_call *call, sb_tensor flag, sb_tensor x, bool is_mask) {
    if (sb_element_count(x) == 0)
        return;
    const uint64_t mark = sb_scratch_mark(call);
    const sb_tensor runs = as_dense_runs(call, in_memory_order(x));
    sb_launch_grid(call,
                   SB_TASK(mark_large, .flag = {&flag}, .operand = {&runs},
                           .row_stride = runs.strides[0], .is_mask = is_mask),
                   (sb_grid){runs.shape[0], runs.shape[1]});
    sb_scratch_release(call, mark);
}

int64_t sb_weights_at_a_time(const sb_call *call) {
    const int64_t affordable =
        (int64_t)(call->context->device.memory_bytes / BYTES_FOR_EACH_WEIGHT);
    return sb_larger(sb_part_elements(call), sb_target_of(call)->gpu ? affordable : 0);
}

bool sb_takes_all_queries(const sb_call *call, int64_t queries, int64_t keys, int64_t widest) {
    const int64_t deepest = sb_larger(sb_larger(queries, keys), widest);
    return sb_target_of(call)->gpu && queries * keys <= sb_weights_at_a_time(call) &&
           sb_tile_iterations(deepest) <= sb_iteration_budget(call);
}

// A CPU's vector holds several short rows, which would each need words and a mask of their own.
static bool has_lanes_along(const sb_call *call, int64_t keys) {
    return sb_target_of(call)->gpu || keys > SHORT_ROW;
}

bool sb_pass_takes_mask(const sb_call *call, sb_tensor mask) {
    return mask.rank <= MAX_MASK_RANK && mask.strides[mask.rank - 1] == 1 &&
           has_lanes_along(call, mask.shape[mask.rank - 1]);
}

static bool has_aligned_words(int64_t keys, sb_random source) {
    return keys % 4 == 0 && source.offset % 4 == 0;
}

bool sb_pass_takes_dropout(const sb_call *call, int64_t keys, sb_random source) {
    return sb_target_of(call)->gpu ||
           (has_lanes_along(call, keys) && has_aligned_words(keys, source));
}

static map_axes first_four(const int64_t *values) {
    return (map_axes){values[0], values[1], values[2], values[3]};
}

bool sb_launch_weights_pass(sb_call *call, const sb_weights_pass *pass) {
    const sb_tensor *scores = &pass->scores;
    const int64_t keys = scores->shape[scores->rank - 1];
    attention_args args = {.scores = {scores},
                           .gradient = {&pass->gradient},
                           .mask = {&pass->mask},
                           .bound = {&pass->bound},
                           .queries = scores->shape[scores->rank - 2],
                           .first_query = pass->first_query,
                           .head_words = pass->head_words,
                           .seed = pass->source.seed,
                           .stream = pass->source.stream,
                           .offset = pass->source.offset,
                           .dropout = pass->dropout,
                           .is_causal = pass->is_causal};
    if (sb_is_present(pass->mask)) {
        sb_tensor mask = pass->mask;
        while (mask.rank < MAX_MASK_RANK)
            mask = sb_insert_axis(mask, 0);
        args.mask_sizes = first_four(mask.shape);
        args.mask_strides = first_four(mask.strides);
    }
    sb_task task = {{sb_is_present(pass->gradient) ? SB_KERNEL(attention_weights_backward)
                                                   : SB_KERNEL(attention_weights)},
                    .args = &args};
    task = sb_with_define(task, "ADDS_MASK", sb_is_present(pass->mask));
    task = sb_with_define(task, "DROPS", pass->drops);
    task = sb_with_define(task, "ALIGNED_WORDS",
                          !pass->drops || has_aligned_words(keys, pass->source));
    return sb_launch_rows(call, task, (sb_rows){{sb_element_count(*scores) / keys, keys, 1}});
}
