// Reduces a matmul to launches with one batch axis, slices its k where that is needed, and chooses
// the kernel. From run_batch on, a, b, c and the bias are [batch, rows, columns].
#include "schedule/matmul/matmul.h"
#include "schedule/grid.h"
#include "schedule/layout.h"
#include "schedule/matmul/matmul_schedules.h"

enum {
    ROUND_ELEMENTS = 1 << 24, // of partial sums held at once
    ROUND_SLICES = 1024,      // unless they would leave a GPU idle
    SUMS_PER_UNIT = 2048,     // that fill a compute unit of a GPU
    MAX_LANE_COLUMNS = 4,
    MIN_LANES = 4,
};

static epilogue_args epilogue_of(const sb_matmul_args *op, int64_t slice_stride) {
    return (epilogue_args){.c_strides = sb_matrix_strides(&op->c),
                           .slice_stride = slice_stride,
                           .bias_strides = sb_matrix_strides(&op->bias),
                           .alpha = op->alpha,
                           .beta = op->beta,
                           .adds_c = !sb_is_zero(op->beta)};
}

bool sb_suits_lanes(int64_t batch, int64_t columns) {
    return batch >= MIN_LANES && columns <= MAX_LANE_COLUMNS;
}

static const sb_tensor *c_lines_of(const sb_matmul_args *op) {
    return sb_is_present(op->c_tables.rows) ? &op->c_tables.rows : &op->c_tables.columns;
}

static bool takes_lanes(const sb_matmul_args *op) {
    return sb_suits_lanes(op->c.shape[0], op->c.shape[2]) && op->a.strides[0] == 1 &&
           (op->b.strides[0] == 0 || op->b.strides[0] == 1) && op->a.dtype == SB_FLOAT32 &&
           op->b.dtype == SB_FLOAT32 && !sb_is_present(op->skip.bound) && op->jumps.count == 0 &&
           !sb_is_present(op->b_tables.rows) && !sb_is_present(*c_lines_of(op));
}

static int64_t lane_rows(const sb_matmul_args *op) {
    return sb_blocks_of(op->c.shape[1], LANE_ROWS(op->c.shape[2]));
}

static void launch_lanes(sb_call *call, const sb_matmul_args *op, gemm_args args) {
    sb_task task = {{SB_KERNEL(matmul_lanes)}, .args = &args};
    task = sb_with_define(task, "INDIRECT", sb_is_present(op->a_tables.rows));
    task = sb_with_define(task, "LANE_COLUMNS", (int)args.n);
    task = sb_with_define(task, "B_IS_SHARED", op->b.strides[0] == 0);
    // The grid allows for loops over a vector's lanes, of which this kernel has one for each load.
    sb_launch_grid(
        call, task,
        (sb_grid){sb_blocks_of(args.k, args.slice_depth) * lane_rows(op), op->c.shape[0],
                  sb_tile_iterations(args.slice_depth) / (sb_target_of(call)->lanes + 1)});
}

// Launches the multiplication. Slice s of k goes to c + s * slice_stride, and the first slice is
// deeper by `lead`.
static void launch_slices(sb_call *call, const sb_matmul_args *op, int64_t slice, int64_t lead,
                          int64_t slice_stride) {
    if (!sb_call_ok(call))
        return;
    const gemm_args args = {.c = {&op->c},
                            .a = {&op->a},
                            .b = {&op->b},
                            .bias = {&op->bias},
                            .a_rows = {&op->a_tables.rows},
                            .a_columns = {&op->a_tables.columns},
                            .b_rows = {&op->b_tables.rows},
                            .b_columns = {&op->b_tables.columns},
                            .c_lines = {c_lines_of(op)},
                            .bound = {&op->skip.bound},
                            .needed = op->skip.needed,
                            .staircase = op->skip.staircase,
                            .m = op->c.shape[1],
                            .n = op->c.shape[2],
                            .k = op->a.shape[2],
                            .slice_depth = slice,
                            .lead_depth = lead,
                            .a_strides = sb_matrix_strides(&op->a),
                            .b_strides = sb_matrix_strides(&op->b),
                            .jumps = op->jumps,
                            .epilogue = epilogue_of(op, slice_stride)};
    if (takes_lanes(op))
        launch_lanes(call, op, args);
    else
        (sb_target_of(call)->gpu ? sb_matmul_on_gpu : sb_matmul_on_cpu)(call, op, args);
}

// Adds sums[slices, ...] in order to the optional carry, and stores op->c. `skip` counts its k from
// the first of these slices.
static void add_slices(sb_call *call, const sb_matmul_args *op, sb_tensor sums, int64_t slices,
                       sb_tensor carry, sb_matmul_skip skip) {
    skip.needed.k = sb_blocks_of(skip.needed.k, K_BLOCK);
    const sb_task task = SB_TASK(
        matmul_slices, .c = {&op->c}, .bias = {&op->bias}, .sums = {&sums}, .carry = {&carry},
        .c_lines = {c_lines_of(op)}, .bound = {&skip.bound}, .needed = skip.needed,
        .m = op->c.shape[1], .slices = slices, .jumps = op->jumps, .epilogue = epilogue_of(op, 0));
    sb_launch_grid(call, sb_with_jumps(task, op),
                   (sb_grid){op->c.shape[0] * op->c.shape[1], op->c.shape[2], slices + 4});
}

// Returns how many slices of a C with that many elements one round may have.
static int64_t most_slices(const sb_call *call, int64_t elements) {
    const sb_target *target = sb_target_of(call);
    const int64_t filling = (int64_t)SUMS_PER_UNIT * target->compute_units / elements;
    const int64_t affordable = sb_iteration_budget(call) / 4;
    const int64_t wanted = target->gpu ? sb_smaller(filling, affordable) : 0;
    return sb_clamped(ROUND_ELEMENTS / elements, 1, sb_larger(ROUND_SLICES, wanted));
}

// Computes the blocks of k side by side, and adds them in order: in several rounds, with a carry,
// where their sums would take too much memory. The first slice of all may be several blocks, since
// its work-items can add those in order themselves.
static void run_in_slices(sb_call *call, const sb_matmul_args *op) {
    int64_t k = op->a.shape[2], elements = sb_element_count(op->c);
    int64_t lead =
        sb_target_of(call)->gpu && !takes_lanes(op) ? K_BLOCK * sb_gpu_lead_blocks(call, op) : 0;
    int64_t slices = sb_smaller(most_slices(call, elements), sb_blocks_of(k - lead, K_BLOCK));
    uint64_t mark = sb_scratch_mark(call);
    sb_tensor sums = sb_scratch(call, SB_FLOAT32,
                                SB_SHAPE(slices, op->c.shape[0], op->c.shape[1], op->c.shape[2]));
    sb_matmul_args carry = {
        .c = lead + slices * K_BLOCK < k ? sb_scratch(call, SB_FLOAT32, 3, op->c.shape) : SB_NONE,
        .alpha = 1};
    for (int64_t start = 0; start < k; start += lead + slices * K_BLOCK, lead = 0) {
        int64_t depth = sb_smaller(lead + slices * K_BLOCK, k - start);
        sb_matmul_args round = {.c = sb_select(sums, 0, 0),
                                .a = sb_slice(op->a, 2, start, depth),
                                .b = sb_slice(op->b, 1, start, depth),
                                .alpha = 1,
                                .a_tables = op->a_tables,
                                .b_tables = op->b_tables,
                                .skip = op->skip,
                                .jumps = op->jumps};
        memset(round.jumps.c, 0, sizeof round.jumps.c);
        round.skip.needed.k = sb_clamped(op->skip.needed.k - start, 0, depth);
        if (sb_is_present(op->a_tables.columns))
            round.a_tables.columns = sb_slice(op->a_tables.columns, 0, start, depth);
        if (sb_is_present(op->b_tables.rows))
            round.b_tables.rows = sb_slice(op->b_tables.rows, 0, start, depth);
        launch_slices(call, &round, K_BLOCK, lead, elements);
        add_slices(call, start + depth == k ? op : &carry, sums,
                   sb_blocks_of(depth - lead, K_BLOCK), start ? carry.c : SB_NONE, round.skip);
    }
    sb_scratch_release(call, mark);
}

// Computing the transpose of C gives the same bits, because the factors of an FMA commute.
static bool is_better_transposed(const sb_call *call, const sb_matmul_args *op) {
    const int64_t *size = op->c.shape;
    // A CPU's tile reads A through tables, where each element is loaded alone in any case.
    if (sb_is_present(op->b_tables.rows))
        return !sb_target_of(call)->gpu;
    if (sb_has_tables(op) || takes_lanes(op) || op->skip.staircase)
        return false;
    // Kernels store along rows, which beside a vector matters little.
    if ((size[1] == 1) == (size[2] == 1))
        return op->c.strides[2] != 1 && op->c.strides[1] == 1;
    // A GPU's items lie along the one row. A CPU reads the matrix along its dense dimension.
    if (sb_target_of(call)->gpu)
        return size[2] == 1;
    return size[1] == 1 ? op->b.strides[2] != 1 : op->a.strides[1] == 1;
}

static sb_matmul_args transposed(sb_matmul_args op) {
    const matmul_sizes needed = op.skip.needed;
    const sb_tensor a = op.a;
    const sb_offset_tables a_tables = op.a_tables;
    op.a_tables = sb_transposed_tables(op.b_tables);
    op.b_tables = sb_transposed_tables(a_tables);
    op.c_tables = sb_transposed_tables(op.c_tables);
    op.c = sb_transpose(op.c, 1, 2);
    op.a = sb_transpose(op.b, 1, 2);
    op.b = sb_transpose(a, 1, 2);
    op.bias = sb_is_present(op.bias) ? sb_transpose(op.bias, 1, 2) : SB_NONE;
    op.skip.needed = (matmul_sizes){.m = needed.n, .n = needed.m, .k = needed.k};
    const batch_jumps jumps = op.jumps;
    memcpy(op.jumps.a, jumps.b, sizeof jumps.b);
    memcpy(op.jumps.b, jumps.a, sizeof jumps.a);
    return op;
}

static bool needs_slices(const sb_call *call, const sb_matmul_args *op) {
    const sb_target *target = sb_target_of(call);
    int64_t k = op->a.shape[2];
    if (op->skip.staircase)
        return false;
    if (sb_tile_iterations(k) > sb_iteration_budget(call))
        return true;
    if (takes_lanes(op))
        return k > K_BLOCK &&
               lane_rows(op) < (int64_t)(target->gpu ? 1024 : 8) * target->compute_units;
    return (target->gpu ? sb_gpu_needs_slices : sb_cpu_needs_slices)(call, op);
}

static void run_batch(sb_call *call, sb_matmul_args op) {
    // Widening it too makes the end of a tile so long that Intel's compiler no longer unrolls it.
    if (sb_target_of(call)->has_few_registers && sb_is_half(op.bias.dtype))
        op.bias = sb_float32_input(call, op.bias);
    if (sb_is_present(op.bias))
        op.bias = sb_broadcast(op.bias, 3, op.c.shape);
    if (is_better_transposed(call, &op))
        op = transposed(op);
    if (op.a.shape[2] == 0)
        add_slices(call, &op, SB_NONE, 0, SB_NONE, (sb_matmul_skip){0});
    else if (needs_slices(call, &op))
        run_in_slices(call, &op);
    else
        launch_slices(call, &op, op.a.shape[2], 0, 0);
}

// Returns by how many elements a whole pass along the next axis falls short of a step along this.
static int64_t jump_of(const sb_tensor *x, int axis) {
    return x->strides[axis] - x->strides[axis + 1] * x->shape[axis + 1];
}

// Counts that axis and the next as one, with the stride of the next.
static void join_axes(sb_matmul_args *op, int axis) {
    sb_tensor *operands[] = {&op->c, &op->a, &op->b};
    for (int t = 0; t < 3; t++) {
        operands[t]->shape[axis + 1] *= operands[t]->shape[axis];
        *operands[t] = sb_select(*operands[t], axis, 0);
    }
}

// Leaves the operands as few batch axes as their strides allow, and at least one.
static void merge_batch_axes(sb_matmul_args *op) {
    sb_tensor *operands[] = {&op->c, &op->a, &op->b};
    for (int t = 0; t < 3; t++)
        if (operands[t]->rank == 2)
            *operands[t] = sb_insert_axis(*operands[t], 0);
    for (int axis = op->c.rank - 4; axis >= 0; axis--) {
        for (int t = 0; t < 3 && op->c.shape[axis + 1] == 1; t++)
            operands[t]->strides[axis + 1] = operands[t]->strides[axis];
        if (op->c.shape[axis] == 1 ||
            (jump_of(&op->c, axis) | jump_of(&op->a, axis) | jump_of(&op->b, axis)) == 0)
            join_axes(op, axis);
    }
}

// Counts all batch axes as one, with a jump for each but the last.
static void join_with_jumps(sb_matmul_args *op) {
    _Static_assert(MAX_JUMPS == SB_MAX_RANK - 3, "every tensor's batch axes fit one launch");
    batch_jumps *jumps = &op->jumps;
    for (; op->c.rank > 3; jumps->count++) {
        int64_t period = 1;
        for (int axis = 1; axis < op->c.rank - 2; axis++)
            period *= op->c.shape[axis];
        jumps->periods[jumps->count] = (int32_t)period;
        jumps->a[jumps->count] = jump_of(&op->a, 0);
        jumps->b[jumps->count] = jump_of(&op->b, 0);
        jumps->c[jumps->count] = jump_of(&op->c, 0);
        join_axes(op, 0);
    }
}

// A GPU's kernels take all batch axes. A CPU's take one, so of two that do not merge, the shorter
// takes a launch for each index.
void sb_run_gemm(sb_call *call, sb_matmul_args op) {
    if (!sb_call_ok(call) || sb_element_count(op.c) == 0)
        return;
    merge_batch_axes(&op);
    if (op.c.rank > 3 && sb_target_of(call)->gpu && sb_gpu_joins_batches(&op))
        join_with_jumps(&op);
    if (op.c.rank == 3) {
        run_batch(call, op);
        return;
    }
    int axis = op.c.shape[0] <= op.c.shape[1] ? 0 : 1;
    for (int64_t i = 0; i < op.c.shape[axis]; i++) {
        sb_matmul_args part = op;
        part.c = sb_select(op.c, axis, i);
        part.a = sb_select(op.a, axis, i);
        part.b = sb_select(op.b, axis, i);
        sb_run_gemm(call, part);
    }
}

void sb_run_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    sb_run_gemm(call, (sb_matmul_args){.c = c, .a = a, .b = b, .alpha = 1});
}
