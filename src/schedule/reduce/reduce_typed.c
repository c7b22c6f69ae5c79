// Launches cl/reduce/reduce_typed.cl in passes over chunks, for reductions and scans.
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/reduce/reduce.h"

enum {
    LONG_CHUNK = 4096, // for a CPU that walks along memory
    SHORT_CHUNK = 32,
};

static typed_reduce_args plan_chunks(const sb_call *call, sb_reduction shape, uint32_t operation) {
    int64_t length = shape.inner == 1 && !sb_target_of(call)->gpu ? LONG_CHUNK : SHORT_CHUNK;
    return (typed_reduce_args){.n = shape.n,
                               .chunks = sb_larger(sb_blocks_of(shape.n, length), 1),
                               .length = length,
                               .chunk_step = length,
                               .term_step = 1,
                               .operation = operation};
}

static void launch(sb_call *call, const sb_kernel *kernel, typed_reduce_args args,
                   sb_reduction shape) {
    const sb_tensor indices = args.indices.tensor ? *args.indices.tensor : SB_NONE;
    args.types = sb_types_of(SB_TENSORS(*args.y.tensor, *args.x.tensor, indices), 3);
    sb_task task = sb_for_types(call, (sb_task){{kernel}, .args = &args}, args.types,
                                args.operation, shape.outer * shape.n * shape.inner);
    if (task.variant.define_count > 0 && shape.inner == 1)
        task = sb_with_define(task, "INNER", 1);
    sb_launch_grid(call, task,
                   (sb_grid){.rows = shape.outer * args.chunks,
                             .columns = shape.inner,
                             .iterations = 2 * sb_smaller(shape.n, args.length)});
}

static sb_tensor per_chunk(sb_call *call, sb_dtype dtype, sb_reduction shape, int64_t chunks) {
    return sb_scratch(call, dtype, SB_SHAPE(shape.outer, chunks, shape.inner));
}

void sb_run_typed_reduce(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x,
                         sb_reduction shape, uint32_t operation) {
    if (!sb_call_ok(call))
        return;
    uint64_t mark = sb_scratch_mark(call);
    bool extreme = operation == REDUCE_MAXIMUM || operation == REDUCE_MINIMUM;
    sb_tensor x_indices = SB_NONE;
    do {
        typed_reduce_args args = plan_chunks(call, shape, operation);
        // On a GPU the chunks are interleaved, so that neighbours read neighbouring addresses.
        if (sb_target_of(call)->gpu) {
            args.chunk_step = 1;
            args.term_step = args.chunks;
        }
        sb_tensor totals = y, pass_indices = indices;
        if (args.chunks > 1 || !sb_is_present(y))
            totals = per_chunk(call, extreme ? x.dtype : SB_INT64, shape, args.chunks);
        if (args.chunks > 1 && sb_is_present(indices))
            pass_indices = per_chunk(call, SB_INT64, shape, args.chunks);
        args.y.tensor = &totals;
        args.indices.tensor = &pass_indices;
        args.x.tensor = &x;
        args.x_indices.tensor = &x_indices;
        launch(call, SB_KERNEL(reduce_chunks), args, shape);
        x = totals;
        x_indices = pass_indices;
        shape.n = args.chunks;
    } while (shape.n > 1);
    sb_scratch_release(call, mark);
}

// Each chunk is reduced, those totals are scanned, and each chunk starts from the total before it.
void sb_run_typed_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                       uint32_t operation) {
    if (!sb_call_ok(call))
        return;
    uint64_t mark = sb_scratch_mark(call);
    typed_reduce_args args = plan_chunks(call, shape, operation);
    args.x.tensor = &x;
    sb_tensor carries = SB_NONE;
    if (args.chunks > 1) {
        carries =
            per_chunk(call, operation >= REDUCE_MAXIMUM ? x.dtype : SB_INT64, shape, args.chunks);
        args.y.tensor = &carries;
        launch(call, SB_KERNEL(reduce_chunks), args, shape);
        sb_run_typed_scan(call, carries, carries,
                          (sb_reduction){shape.outer, args.chunks, shape.inner}, operation);
    }
    args.y.tensor = &y;
    args.carries.tensor = &carries;
    launch(call, SB_KERNEL(scan_chunks), args, shape);
    sb_scratch_release(call, mark);
}
