// Launches the kernels that compute in float64: element-wise ones, trees and products.
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"

enum {
    PROBE_CASES = 256,
    // Upper estimates for one element.
    ARITHMETIC_ITERATIONS = 200, // of a remainder
    ELEMENTARY_ITERATIONS = 32,
    SPECIAL_ITERATIONS = 128,
    ITERATED_ITERATIONS = 2 * MOST_TERMS + 1000,
    CHUNK_ITERATIONS = TREE_CHUNK * ELEMENTARY_ITERATIONS,
};

static bool passes_probe(sb_call *call) {
    int32_t failed[PROBE_CASES] = {0}, any = 0;
    const sb_tensor failures = sb_scratch(call, SB_INT32, SB_SHAPE(PROBE_CASES));
    const sb_task task = SB_TASK(probe_float64, .failures = {&failures});
    sb_launch_grid(call, sb_with_define(task, "SB_DOUBLES", 1), (sb_grid){1, PROBE_CASES});
    sb_download(call, failed, failures);
    for (int i = 0; i < PROBE_CASES; i++)
        any |= failed[i];
    return !any;
}

// No GPU's doubles have been certified, so only a CPU's are trusted.
static bool uses_doubles(sb_call *call) {
    sb_target *target = &call->context->target;
    if (!sb_call_ok(call) || target->gpu || target->arithmetic != SB_ARITHMETIC_NATIVE)
        return false;
    if (target->doubles == SB_DOUBLES_UNTRIED) {
        const bool are_exact = passes_probe(call);
        if (sb_call_ok(call))
            target->doubles = are_exact ? SB_DOUBLES_EXACT : SB_DOUBLES_UNFIT;
    }
    return target->doubles == SB_DOUBLES_EXACT;
}

sb_task sb_in_float64(sb_call *call, sb_task task) {
    return sb_with_define(task, "SB_DOUBLES", uses_doubles(call));
}

// Rusticl, which needs soft arithmetic, inlines every call, and takes many minutes over them all.
sb_task sb_for_float64_operation(sb_call *call, sb_task task, uint32_t operation) {
    if (sb_target_of(call)->soft_by_need)
        task = sb_with_define(task, "FIXED_OPERATION", (int)operation);
    return sb_in_float64(call, task);
}

int64_t sb_float64_lanes(sb_call *call) {
    return uses_doubles(call) ? FLOAT64_LANES : 1;
}

void sb_map_float64(sb_call *call, uint32_t operation, const sb_map_operands *operands) {
    sb_map_operands all = *operands;
    for (int t = 2; t < 4; t++)
        all.tensors[t] = sb_is_present(all.tensors[t]) ? all.tensors[t] : all.tensors[1];
    const typed_scalars scalars = {.operation = operation};
    sb_task task = {{SB_KERNEL(map_float64_arithmetic)}, .scalars = &scalars};
    int64_t iterations = operation >= F64_TRUNCATED_REMAINDER ? ARITHMETIC_ITERATIONS : 0;
    if (operation >= F64_FIRST_SPECIAL) {
        task.variant.kernel = SB_KERNEL(map_float64_special);
        iterations = operation >= F64_FIRST_ITERATED ? ITERATED_ITERATIONS : SPECIAL_ITERATIONS;
    } else if (operation >= F64_FIRST_ELEMENTARY) {
        task.variant.kernel = SB_KERNEL(map_float64_elementary);
        iterations = ELEMENTARY_ITERATIONS;
    }
    task = operation >= F64_FIRST_ELEMENTARY ? sb_for_float64_operation(call, task, operation)
                                             : sb_in_float64(call, task);
    sb_map_typed_looping(call, task, &all, iterations);
}

void sb_run_float_cast(sb_call *call, sb_tensor y, sb_tensor x) {
    if (sb_is_present(y))
        sb_map_float64(call, F64_CONVERT, SB_TENSORS(y, x));
}

sb_tensor sb_float64_copy(sb_call *call, sb_tensor x) {
    const sb_tensor copy = sb_scratch(call, SB_FLOAT64, x.rank, x.shape);
    sb_run_float_cast(call, copy, x);
    return copy;
}

sb_tensor sb_float64_constant(sb_call *call, int64_t value) {
    const sb_tensor constant = sb_scratch(call, SB_FLOAT64, 0, NULL);
    sb_run_fill_converted(call, constant, (uint64_t)value, SB_INT64);
    return constant;
}

static void launch_chunks(sb_call *call, const sb_kernel *kernel, tree_args args,
                          sb_reduction shape, int64_t joins) {
    args.n = shape.n;
    args.chunks = sb_blocks_of(shape.n, TREE_CHUNK);
    args.types = args.x.tensor->dtype;
    sb_task task = sb_for_types(call, (sb_task){{kernel}, .args = &args}, args.types,
                                args.operation, shape.outer * shape.n * shape.inner);
    if (task.variant.define_count > 0 && shape.inner == 1)
        task = sb_with_define(task, "INNER", 1);
    const int64_t iterations = args.operation == F64_LOGADDEXP ? CHUNK_ITERATIONS : TREE_CHUNK;
    sb_launch_grid(call, sb_for_float64_operation(call, task, args.operation),
                   (sb_grid){shape.outer * args.chunks, shape.inner, (joins + 2) * iterations});
}

// As [outer, chunks, inner].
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
    int64_t joins = 4;
    // Each pass joins the blocks of one size in pairs, into the place of the second.
    for (int64_t size = 1; size < chunks; size *= 2, joins++) {
        const sb_tensor firsts =
            sb_strided(blocks, (size - 1) * inner, SB_SHAPE(shape.outer, chunks / size / 2, inner),
                       SB_STRIDES(chunks * inner, 2 * size * inner, 1));
        const sb_tensor seconds = sb_strided(firsts, size * inner, 3, firsts.shape, firsts.strides);
        sb_map_float64(call, operation, SB_TENSORS(seconds, firsts, seconds));
    }
    launch_chunks(call, SB_KERNEL(scan_tree_chunks),
                  (tree_args){.y = {&y}, .x = {&x}, .blocks = {&blocks}, .operation = operation},
                  shape, joins);
}

// Zeros in the shape of x, with its last axis rounded up to whole lanes.
static sb_tensor padded_to_lanes(sb_call *call, sb_tensor x, int64_t lanes) {
    sb_tensor form = x;
    form.shape[x.rank - 1] = sb_blocks_of(x.shape[x.rank - 1], lanes) * lanes;
    const sb_tensor padded = sb_scratch(call, SB_FLOAT64, form.rank, form.shape);
    sb_run_fill(call, padded, 0);
    return padded;
}

void sb_run_float64_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    if (!sb_call_ok(call) || sb_element_count(c) == 0)
        return;
    const int last = c.rank - 1;
    const int64_t m = c.shape[last - 1], n = c.shape[last], k = a.shape[last];
    const int64_t lanes = sb_float64_lanes(call), rows = FLOAT64_TILE_ROWS(lanes);
    const int64_t batch = sb_element_count(c) / (m * n), panels = sb_blocks_of(n, lanes);
    const sb_tensor totals = padded_to_lanes(call, c, lanes),
                    wide = padded_to_lanes(call, b, lanes);
    sb_run_copy(call, sb_slice(wide, last, 0, n), b);
    b = sb_dense_input(call,
                       sb_transpose(sb_reshape(wide, SB_SHAPE(batch, k, panels, lanes)), 1, 2));
    a = sb_dense_input(call, a);
    const int64_t run = sb_larger(sb_iteration_budget(call) / 4 / K_BLOCK, 1) * K_BLOCK;
    for (int64_t first = 0; first < k; first += run) {
        const int64_t count = sb_smaller(run, k - first);
        const sb_task task =
            SB_TASK(multiply_float64, .c = {&totals}, .a = {&a}, .b = {&b}, .m = m, .k = k,
                    .panels = panels, .first_k = first, .end_k = first + count);
        sb_launch_grid(call, sb_in_float64(call, task),
                       (sb_grid){batch * panels, sb_blocks_of(m, rows), 2 * count + 4});
    }
    sb_run_float_cast(call, c, sb_slice(totals, last, 0, n));
}
