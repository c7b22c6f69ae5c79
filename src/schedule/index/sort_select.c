// Launches cl/index/sort_select.cl in rounds, each of which keeps the first few keys of each chunk.
#include "schedule/grid.h"
#include "schedule/index/sort.h"

enum {
    LONGEST_CPU_CHUNK = 1 << 16,
    LEAST_GAIN = 4,            // by which a round must shorten the rows
    SHORTEST_COUNTED_ROW = 80, // A shorter row is sorted sooner.
    COUNTING_PASSES = 16,
};

static int64_t iterations_per_key(int64_t keep) {
    return keep + 4;
}

// Returns whether a CPU ranks the keys. An insertion sort is quicker if it keeps little of the row.
static bool is_ranked(const sb_call *call, int64_t n, int64_t keep) {
    int64_t lanes = sb_target_of(call)->lanes;
    return n <= RANKED_VECTORS * lanes && (n <= lanes || LEAST_GAIN * keep > n);
}

// Returns 0 where a radix sort of everything is the better way.
static int64_t chunk_length_for(sb_call *call, int64_t n, int64_t keep) {
    int64_t length = 0;
    if (sb_target_of(call)->gpu)
        length = SELECT_ITEM_KEYS * sb_group_size(call, (sb_task){{SB_KERNEL(sort_chunks)}});
    else if (is_ranked(call, n, keep))
        length = n;
    else if (keep <= SELECT_MOST && LEAST_GAIN * keep <= n)
        length =
            sb_smaller(LONGEST_CPU_CHUNK, sb_iteration_budget(call) / iterations_per_key(keep) / 2);
    return n <= length || LEAST_GAIN * keep <= length ? length : 0;
}

static void launch(sb_call *call, select_args args, int64_t chunks) {
    if (!sb_target_of(call)->gpu) {
        // The grid allows for a loop over the lanes in every iteration, which this kernel lacks.
        int64_t iterations =
            args.chunk_length * iterations_per_key(args.keep) / (sb_target_of(call)->lanes + 1);
        bool ranks = !sb_is_present(*args.indices.tensor) && args.chunks == 1 &&
                     is_ranked(call, args.n, args.keep);
        sb_launch_grid(
            call, (sb_task){{ranks ? SB_KERNEL(rank_keys) : SB_KERNEL(insert_keys)}, .args = &args},
            (sb_grid){.rows = chunks, .columns = 1, .iterations = iterations + 4});
        return;
    }
    for (args.row_bits = 1; 1 << args.row_bits < args.chunk_length;)
        args.row_bits++;
    const sb_task task = {{SB_KERNEL(sort_chunks)}, .args = &args};
    int64_t side_by_side = SELECT_ITEM_KEYS * sb_group_size(call, task) >> args.row_bits;
    sb_launch(
        call, task,
        (sb_range){.groups = sb_blocks_of(chunks, sb_larger(side_by_side, 1)),
                   .iterations = (int64_t)SELECT_ITEM_KEYS * (args.row_bits * args.row_bits + 4),
                   .plan = {.rows = chunks}});
}

sb_tensor sb_run_select(sb_call *call, sb_tensor keys, uint32_t flip, int64_t keep) {
    int64_t rows = keys.shape[0], n = keys.shape[1];
    int64_t length = sb_call_ok(call) ? chunk_length_for(call, n, keep) : 0;
    sb_tensor indices = SB_NONE;
    for (bool is_done = length == 0; !is_done && sb_call_ok(call);) {
        int64_t chunks = sb_blocks_of(n, length);
        is_done = chunks == 1;
        sb_tensor kept = sb_scratch(call, SB_INT32, SB_SHAPE(rows, chunks * keep));
        sb_tensor kept_keys = is_done ? SB_NONE : sb_scratch(call, SB_INT32, 2, kept.shape);
        launch(call,
               (select_args){.kept_indices = {&kept},
                             .kept_keys = {&kept_keys},
                             .keys = {&keys},
                             .indices = {&indices},
                             .n = n,
                             .chunks = chunks,
                             .chunk_length = (int32_t)sb_smaller(n, length),
                             .keep = (int32_t)keep,
                             .are_floats = keys.dtype == SB_FLOAT32,
                             .flip = flip},
               rows * chunks);
        keys = kept_keys;
        indices = kept;
        n = chunks * keep;
    }
    return indices;
}

// Each pass has a loop over the row's vectors, and a few over the lanes. One more finds the index.
static int64_t counting_iterations(const sb_call *call, int64_t n) {
    const int64_t lanes = sb_target_of(call)->lanes, vectors = sb_blocks_of(n, lanes);
    return COUNTING_PASSES * (4 * vectors + 5 * lanes + 4) + vectors * (2 * lanes + 1);
}

bool sb_finds_ranks(const sb_call *call, int64_t n) {
    return !sb_target_of(call)->gpu && n >= SHORTEST_COUNTED_ROW &&
           2 * counting_iterations(call, n) <= sb_iteration_budget(call);
}

sb_tensor sb_run_find_rank(sb_call *call, sb_tensor keys, int key_bits, sb_tensor ranks) {
    const sb_tensor indices = sb_scratch(call, SB_INT32, 2, ranks.shape);
    const int64_t n = keys.shape[1];
    // The grid allows for a loop over the lanes in every iteration, which this kernel lacks.
    const int64_t iterations = counting_iterations(call, n) / (sb_target_of(call)->lanes + 1);
    sb_launch_grid(call,
                   SB_TASK(find_rank, .indices = {&indices}, .keys = {&keys}, .ranks = {&ranks},
                           .n = (int32_t)n, .key_bits = key_bits),
                   (sb_grid){.rows = keys.shape[0], .columns = 1, .iterations = iterations + 1});
    return indices;
}
