// Launches the pairwise reductions and scans of cl/reduce/reduce_float64.cl.
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce.h"

enum { CHUNK_ITERATIONS = TREE_CHUNK * SB_ELEMENTARY_ITERATIONS };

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

// Returns float64 scratch [outer, chunks, inner].
static sb_tensor chunk_totals(sb_call *call, sb_tensor x, sb_reduction shape, uint32_t operation) {
    const sb_tensor totals = sb_scratch(
        call, SB_FLOAT64, SB_SHAPE(shape.outer, sb_blocks_of(shape.n, TREE_CHUNK), shape.inner));
    launch_chunks(call, SB_KERNEL(reduce_tree_chunks),
                  (tree_args){.y = {&totals}, .x = {&x}, .operation = operation}, shape, 1);
    return totals;
}

sb_tensor sb_run_tree(sb_call *call, sb_tensor x, sb_reduction shape, uint32_t operation) {
    if (shape.n == 0) {
        x = sb_scratch(call, SB_FLOAT64, SB_SHAPE(shape.outer, 1, shape.inner));
        sb_run_fill_converted(call, x, operation == F64_MULTIPLY, SB_INT64);
        return x;
    }
    do {
        x = chunk_totals(call, x, shape, operation);
        shape.n = sb_blocks_of(shape.n, TREE_CHUNK);
    } while (shape.n > 1);
    return x;
}

void sb_run_tree_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                      uint32_t operation) {
    if (!sb_call_ok(call) || sb_element_count(x) == 0)
        return;
    const int64_t chunks = sb_blocks_of(shape.n, TREE_CHUNK), inner = shape.inner;
    const sb_tensor blocks = chunks > 1 ? chunk_totals(call, x, shape, operation) : SB_NONE;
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
