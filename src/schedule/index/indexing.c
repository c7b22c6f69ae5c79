// Launches cl/index/indexing_writes.cl, which writes at given addresses as if one after another.
#include "schedule/index/indexing.h"
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/index/indexing_order.h"

enum {
    NARROWEST_STRIP = 64, // columns of one work-item on a CPU: no two then share many cache lines
    WIDEST_STRIP = 1024,
    ITERATIONS_PER_ELEMENT = 2,
    MOST_LINES_ACROSS = 8,
    SHORT_LINE = 8,
    LINES_PER_UNIT = 32,
    CACHED_LINE = 1 << 15, // elements; in a longer line of x, the kernel prefetches
};

sb_tensor sb_addresses_of(sb_call *call, sb_tensor x) {
    sb_tensor addresses = sb_scratch(call, SB_INT64, x.rank, x.shape);
    sb_map_typed(call, SB_MAP_WITH(map_address, 0), SB_TENSORS(addresses, x));
    return addresses;
}

// Only a sum or a product of float64 needs the variant with float64 arithmetic.
static sb_task with_arithmetic(sb_call *call, sb_task task, sb_dtype dtype, uint32_t operation) {
    const bool computes = operation == WRITE_ADD || operation == WRITE_MULTIPLY;
    return computes && dtype == SB_FLOAT64 ? sb_in_float64(call, task) : task;
}

static int64_t strip_width(const sb_call *call, int64_t width) {
    int64_t share = sb_blocks_of(width, sb_target_of(call)->compute_units);
    return sb_smaller(width, sb_clamped(share, NARROWEST_STRIP, WIDEST_STRIP));
}

// llvmpipe also counts the iteration of the outer loop, and the one that leaves the inner loop.
static int64_t iterations_per_row(int64_t strip) {
    return ITERATIONS_PER_ELEMENT * (strip + 1);
}

static void write_in_order(sb_call *call, index_write_args args, int64_t width) {
    int64_t strip = strip_width(call, width);
    const launch_plan plan = {.rows = 1, .columns = width, .patch_rows = 1, .patch_columns = strip};
    const sb_task task = sb_for_types(call, (sb_task){{SB_KERNEL(write_in_order)}, .args = &args},
                                      args.types, args.operation, args.count * width);
    sb_launch(call, with_arithmetic(call, task, args.x.tensor->dtype, args.operation),
              (sb_range){.items = sb_blocks_of(width, strip),
                         .iterations = args.count * iterations_per_row(strip),
                         .plan = plan});
}

static void write_sorted_runs(sb_call *call, index_write_args args, int64_t width) {
    uint64_t mark = sb_scratch_mark(call);
    const sb_tensor *x = args.x.tensor;
    int64_t lowest = 0, highest = 0;
    sb_extent(x, &lowest, &highest);
    sb_tensor order =
        sb_order_writes(call, *args.addresses.tensor, (uint64_t)(x->offset + highest + 1)).payload;
    args.order.tensor = &order;
    const sb_task task = {{SB_KERNEL(write_sorted_runs)}, .args = &args};
    sb_launch_grid(call, with_arithmetic(call, task, x->dtype, args.operation),
                   (sb_grid){.rows = args.count, .columns = width});
    sb_scratch_release(call, mark);
}

// Rows go in rounds, so that no work-item runs too long when many share an address.
void sb_run_index_write(sb_call *call, sb_tensor x, int row_rank, sb_tensor addresses,
                        sb_tensor values, uint32_t operation) {
    if (!sb_call_ok(call) || sb_element_count(x) == 0 || sb_element_count(values) == 0)
        return;
    int first = x.rank - row_rank;
    sb_tensor row = sb_strided(x, -x.offset, row_rank, x.shape + first, x.strides + first);
    int64_t n = sb_element_count(addresses), width = sb_element_count(row);
    bool has_one_stride = row_rank == 1 || sb_is_dense(row);
    sb_tensor columns = has_one_stride ? SB_NONE : sb_addresses_of(call, row);
    addresses = sb_reshape(addresses, SB_SHAPE(n));
    values = sb_reshape(values, SB_SHAPE(n, width));

    bool gpu = sb_target_of(call)->gpu;
    int64_t row_iterations =
        gpu ? ITERATIONS_PER_ELEMENT : iterations_per_row(strip_width(call, width));
    int64_t round = sb_smaller(sb_iteration_budget(call) / row_iterations, INT32_MAX);
    for (int64_t start = 0; start < n && sb_call_ok(call); start += round) {
        int64_t count = sb_smaller(round, n - start);
        sb_tensor some_addresses = sb_slice(addresses, 0, start, count),
                  some_values = sb_slice(values, 0, start, count);
        const index_write_args args = {.x = {&x},
                                       .values = {&some_values},
                                       .addresses = {&some_addresses},
                                       .columns = {&columns},
                                       .count = count,
                                       .column_stride = row_rank == 1 ? row.strides[0] : 1,
                                       .types = x.dtype,
                                       .operation = operation};
        (gpu ? write_sorted_runs : write_in_order)(call, args, width);
    }
}

// Returns x as [outer, n, inner] around the axis. The view is unusable if its strides do not merge.
static sb_tensor as_lines(sb_tensor x, int axis) {
    const sb_tensor outer = sb_rows_view(sb_strided(x, 0, axis + 1, x.shape, x.strides));
    int inner_rank = x.rank - axis - 1;
    const sb_tensor inner = sb_rows_view(
        sb_insert_axis(sb_strided(x, 0, inner_rank, x.shape + axis + 1, x.strides + axis + 1), -1));
    sb_tensor lines = sb_strided(x, 0, SB_SHAPE(outer.shape[0], x.shape[axis], inner.shape[0]),
                                 SB_STRIDES(outer.strides[0], x.strides[axis], inner.strides[0]));
    lines.flaw = outer.flaw ? outer.flaw : inner.flaw;
    return lines;
}

static line_strides strides_of(const sb_tensor *x) {
    return (line_strides){.outer = x->strides[0], .n = x->strides[1], .inner = x->strides[2]};
}

// A CPU had better go through lines that lie side by side in the order of their addresses. A GPU
// saves the sort of a write where lines are short, or are many and do not share their indices.
static bool suits_lines(const sb_call *call, const sb_tensor *indices, uint32_t operation) {
    const sb_target *target = sb_target_of(call);
    const int64_t outer = indices->shape[0], n = indices->shape[1], inner = indices->shape[2];
    if (!target->gpu)
        return inner <= MOST_LINES_ACROSS;
    const bool are_many = outer * inner >= (int64_t)LINES_PER_UNIT * target->compute_units;
    return operation != WRITE_TO_VALUES &&
           (n <= SHORT_LINE || (are_many && (inner == 1 || indices->strides[2] != 0)));
}

bool sb_run_lines(sb_call *call, sb_tensor x, sb_tensor values, sb_tensor indices, int axis,
                  uint32_t operation, bool from_end) {
    if (!sb_call_ok(call))
        return true;
    int64_t limit = x.shape[axis], n = indices.shape[axis];
    x = as_lines(sb_strided(x, 0, x.rank, indices.shape, x.strides), axis);
    values = as_lines(values, axis);
    indices = as_lines(indices, axis);
    if (x.flaw || values.flaw || indices.flaw || limit == 0 ||
        ITERATIONS_PER_ELEMENT * n > sb_iteration_budget(call) ||
        !suits_lines(call, &indices, operation))
        return false;
    const uint32_t types = sb_types_of(SB_TENSORS(x, indices), 2);
    sb_task task =
        SB_TASK(follow_lines, .x = {&x}, .values = {&values}, .indices = {&indices},
                .fault = {&call->context->fault}, .x_strides = strides_of(&x),
                .values_strides = strides_of(&values), .indices_strides = strides_of(&indices),
                .n = n, .limit = limit, .types = types, .operation = operation,
                .op = sb_expect_fault(call), .from_end = from_end);
    const bool has_dense_lines = sb_is_worth_a_variant(call, sb_element_count(indices)) &&
                                 x.strides[1] == 1 && values.strides[1] == 1 &&
                                 indices.strides[1] == 1;
    task = sb_with_define(task, "HAS_DENSE_LINES", has_dense_lines);
    task = sb_with_define(task, "HAS_LONG_LINES", has_dense_lines && limit > CACHED_LINE);
    sb_launch_grid(call,
                   sb_for_types(call, with_arithmetic(call, task, x.dtype, operation), types,
                                operation, sb_element_count(indices)),
                   (sb_grid){.rows = indices.shape[0],
                             .columns = indices.shape[2],
                             .iterations = ITERATIONS_PER_ELEMENT * n});
    return true;
}
