// Launches the pairwise reductions and scans of cl/reduce/reduce_float64.cl and
// reduce_float64_rows.cl.
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce.h"

enum {
    CHUNK_ITERATIONS = TREE_CHUNK * SB_ELEMENTARY_ITERATIONS,
    SHORTEST_VECTOR_ROW = 48,
    CORES_PER_SCANNED_ROW = 8, // One core with vectors scans as fast as so many without.
};

// Returns whether the kernels of cl/reduce/reduce_float64_rows.cl serve.
static bool suits_vectors(sb_call *call, sb_tensor x, sb_reduction shape, uint32_t operation) {
    return shape.inner == 1 && shape.n >= SHORTEST_VECTOR_ROW && operation != F64_LOGADDEXP &&
           !sb_is_half(x.dtype) && sb_is_worth_a_variant(call, shape.outer * shape.n) &&
           sb_larger(shape.n, TREE_ROW_CHUNK) <= sb_iteration_budget(call) &&
           sb_float64_lanes(call) > 1;
}

static void launch_rows(sb_call *call, const sb_kernel *kernel, tree_args args, sb_reduction shape,
                        int64_t chunk_length) {
    args.n = shape.n;
    args.chunks = sb_blocks_of(shape.n, chunk_length);
    sb_task task = {{kernel}, .args = &args};
    task = sb_with_define(task, "FIXED_OPERATION", (int)args.operation);
    task = sb_with_define(task, "TERM_BYTES", (int)sb_element_size(args.x.tensor->dtype));
    sb_launch_grid(call, sb_in_float64(call, task),
                   (sb_grid){.rows = shape.outer * args.chunks,
                             .columns = 1,
                             .iterations = sb_smaller(shape.n, chunk_length)});
}

static void launch_chunks(sb_call *call, const sb_kernel *kernel, tree_args args,
                          sb_reduction shape, int64_t levels) {
    args.n = shape.n;
    args.chunks = sb_blocks_of(shape.n, TREE_CHUNK);
    args.types = args.x.tensor->dtype;
    sb_task task = sb_for_types(call, (sb_task){{kernel}, .args = &args}, args.types,
                                args.operation, shape.outer * shape.n * shape.inner);
    if (task.variant.define_count > 0 && shape.inner == 1)
        task = sb_with_define(task, "INNER", 1);
    const int64_t iterations = args.operation == F64_LOGADDEXP ? CHUNK_ITERATIONS : TREE_CHUNK;
    sb_launch_grid(call, sb_for_float64_operation(call, task, args.operation),
                   (sb_grid){.rows = shape.outer * args.chunks,
                             .columns = shape.inner,
                             .iterations = (levels + 2) * iterations});
}

// Writes dense float64 [outer, chunks, inner].
static void chunk_totals(sb_call *call, sb_tensor totals, sb_tensor x, sb_reduction shape,
                         uint32_t operation) {
    launch_chunks(call, SB_KERNEL(reduce_tree_chunks),
                  (tree_args){.y = {&totals}, .x = {&x}, .operation = operation}, shape, 1);
}

static sb_tensor per_chunk(sb_call *call, sb_reduction shape, int64_t chunks) {
    return sb_scratch(call, SB_FLOAT64, SB_SHAPE(shape.outer, chunks, shape.inner));
}

// y is dense float64.
static void reduce_into(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                        uint32_t operation) {
    if (shape.n == 0) {
        sb_run_fill_converted(call, y, operation == F64_MULTIPLY, SB_INT64);
        return;
    }
    do {
        const bool in_vectors = suits_vectors(call, x, shape, operation);
        const int64_t chunks = sb_blocks_of(shape.n, in_vectors ? TREE_ROW_CHUNK : TREE_CHUNK);
        const sb_tensor totals = chunks > 1 ? per_chunk(call, shape, chunks) : y;
        if (in_vectors)
            launch_rows(call, SB_KERNEL(reduce_tree_rows),
                        (tree_args){.y = {&totals}, .x = {&x}, .operation = operation}, shape,
                        TREE_ROW_CHUNK);
        else
            chunk_totals(call, totals, x, shape, operation);
        x = totals;
        shape.n = chunks;
    } while (shape.n > 1);
}

sb_tensor sb_run_tree(sb_call *call, sb_tensor x, sb_reduction shape, uint32_t operation) {
    const sb_tensor totals = per_chunk(call, shape, 1);
    reduce_into(call, totals, x, shape, operation);
    return totals;
}

void sb_run_tree_into(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                      uint32_t operation) {
    if (y.dtype == SB_FLOAT64 && sb_is_dense(y))
        reduce_into(call, y, x, shape, operation);
    else
        sb_run_float_cast(call, y,
                          sb_reshape(sb_run_tree(call, x, shape, operation), y.rank, y.shape));
}

void sb_run_tree_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                      uint32_t operation) {
    if (!sb_call_ok(call) || sb_element_count(x) == 0)
        return;
    if (suits_vectors(call, x, shape, operation) && shape.n <= 1 << TREE_ROW_LEVELS &&
        shape.outer * CORES_PER_SCANNED_ROW >= sb_target_of(call)->compute_units) {
        launch_rows(call, SB_KERNEL(scan_tree_rows),
                    (tree_args){.y = {&y}, .x = {&x}, .operation = operation}, shape, shape.n);
        return;
    }
    const int64_t chunks = sb_blocks_of(shape.n, TREE_CHUNK), inner = shape.inner;
    const sb_tensor blocks = chunks > 1 ? per_chunk(call, shape, chunks) : SB_NONE;
    if (chunks > 1)
        chunk_totals(call, blocks, x, shape, operation);
    int64_t levels = 4; // those within a chunk
    // Each pass combines the blocks of one size in pairs, and overwrites the second of each pair.
    for (int64_t size = 1; size < chunks; size *= 2, levels++) {
        const sb_tensor firsts =
            sb_strided(blocks, (size - 1) * inner, SB_SHAPE(shape.outer, chunks / size / 2, inner),
                       SB_STRIDES(chunks * inner, 2 * size * inner, 1));
        const sb_tensor seconds = sb_strided(firsts, size * inner, 3, firsts.shape, firsts.strides);
        sb_map_float64(call, operation, SB_TENSORS(seconds, firsts, seconds));
    }
    launch_chunks(call, SB_KERNEL(scan_tree_chunks),
                  (tree_args){.y = {&y}, .x = {&x}, .blocks = {&blocks}, .operation = operation},
                  shape, levels);
}
