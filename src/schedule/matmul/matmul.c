// Matrix products. From run_batch on, a, b, c and the bias are [batch, rows, columns].
#include "schedule/matmul/matmul.h"
#include "schedule/grid.h"
#include "schedule/layout.h"
#include "schedule/matmul/tile.h"

enum {
    ROUND_ELEMENTS = 1 << 24, // of partial sums held at once
    ROUND_SLICES = 1024,
    MAX_LANE_COLUMNS = 4,
    FEWEST_LANES = 4,
};

static finish_args finish_of(const sb_matmul_args *p, int64_t slice_stride) {
    return (finish_args){.c_strides = sb_matrix_strides(&p->c),
                         .slice_stride = slice_stride,
                         .bias_strides = sb_matrix_strides(&p->bias),
                         .alpha = p->alpha,
                         .beta = p->beta,
                         .adds_c = !sb_is_zero(p->beta)};
}

bool sb_suits_lanes(int64_t batch, int64_t columns) {
    return batch >= FEWEST_LANES && columns <= MAX_LANE_COLUMNS;
}

bool sb_takes_all_tables(const sb_call *call) {
    return sb_target_of(call)->gpu;
}

static bool takes_lanes(const sb_matmul_args *p) {
    return sb_suits_lanes(p->c.shape[0], p->c.shape[2]) && p->a.strides[0] == 1 &&
           (p->b.strides[0] == 0 || p->b.strides[0] == 1) && p->a.dtype == SB_FLOAT32 &&
           p->b.dtype == SB_FLOAT32 && !sb_is_present(p->skip.bound) && p->jumps.period == 0 &&
           !sb_is_present(p->b_tables.rows);
}

static int64_t lane_rows(const sb_matmul_args *p) {
    return sb_blocks_of(p->c.shape[1], LANE_ROWS(p->c.shape[2]));
}

static void matmul_lanes(sb_call *call, const sb_matmul_args *p, gemm_args args) {
    sb_task task = {{SB_KERNEL(matmul_lanes)}, .args = &args};
    task = sb_with_define(task, "INDIRECT", sb_is_present(p->a_tables.rows));
    task = sb_with_define(task, "LANE_COLUMNS", (int)args.n);
    task = sb_with_define(task, "B_IS_SHARED", p->b.strides[0] == 0);
    // The grid allows for loops over a vector's lanes, of which this kernel has one for each load.
    sb_launch_grid(
        call, task,
        (sb_grid){sb_blocks_of(args.k, args.slice_depth) * lane_rows(p), p->c.shape[0],
                  sb_tile_iterations(args.slice_depth) / (sb_target_of(call)->lanes + 1)});
}

// Slice s of k goes to c + s * slice_stride. The first is deeper by `lead`.
static void multiply(sb_call *call, const sb_matmul_args *p, int64_t slice, int64_t lead,
                     int64_t slice_stride) {
    if (!sb_call_ok(call))
        return;
    const gemm_args args = {.c = {&p->c},
                            .a = {&p->a},
                            .b = {&p->b},
                            .bias = {&p->bias},
                            .a_rows = {&p->a_tables.rows},
                            .a_columns = {&p->a_tables.columns},
                            .b_rows = {&p->b_tables.rows},
                            .b_columns = {&p->b_tables.columns},
                            .c_columns = {&p->c_tables.columns},
                            .bound = {&p->skip.bound},
                            .needed = p->skip.needed,
                            .m = p->c.shape[1],
                            .n = p->c.shape[2],
                            .k = p->a.shape[2],
                            .slice_depth = slice,
                            .lead_depth = lead,
                            .a_strides = sb_matrix_strides(&p->a),
                            .b_strides = sb_matrix_strides(&p->b),
                            .jumps = p->jumps,
                            .finish = finish_of(p, slice_stride)};
    if (takes_lanes(p))
        matmul_lanes(call, p, args);
    else
        (sb_target_of(call)->gpu ? sb_multiply_on_gpu : sb_multiply_on_cpu)(call, p, args);
}

// `skip` is that of these slices.
static void fold(sb_call *call, const sb_matmul_args *p, sb_tensor sums, int64_t slices,
                 sb_tensor carry, sb_matmul_skip skip) {
    skip.needed.k = sb_blocks_of(skip.needed.k, K_BLOCK);
    sb_launch_grid(call,
                   SB_TASK(matmul_slices, .c = {&p->c}, .bias = {&p->bias}, .sums = {&sums},
                           .carry = {&carry}, .c_columns = {&p->c_tables.columns},
                           .bound = {&skip.bound}, .needed = skip.needed, .m = p->c.shape[1],
                           .slices = slices, .jumps = p->jumps, .finish = finish_of(p, 0)),
                   (sb_grid){p->c.shape[0] * p->c.shape[1], p->c.shape[2], slices + 4});
}

// Computes the blocks of k side by side, and adds them in order: in several rounds, with a carry,
// where their sums would take too much memory. The first slice of all may be several blocks, since
// its work-items can add those in order themselves.
static void multiply_by_blocks_of_k(sb_call *call, const sb_matmul_args *p) {
    int64_t k = p->a.shape[2], elements = sb_element_count(p->c);
    int64_t lead =
        sb_target_of(call)->gpu && !takes_lanes(p) ? K_BLOCK * sb_gpu_lead_blocks(call, p) : 0;
    int64_t slices = sb_clamped(ROUND_ELEMENTS / elements, 1,
                                sb_smaller(ROUND_SLICES, sb_blocks_of(k - lead, K_BLOCK)));
    uint64_t mark = sb_scratch_mark(call);
    sb_tensor sums =
        sb_scratch(call, SB_FLOAT32, SB_SHAPE(slices, p->c.shape[0], p->c.shape[1], p->c.shape[2]));
    sb_matmul_args so_far = {
        .c = lead + slices * K_BLOCK < k ? sb_scratch(call, SB_FLOAT32, 3, p->c.shape) : SB_NONE,
        .alpha = 1};
    for (int64_t start = 0; start < k; start += lead + slices * K_BLOCK, lead = 0) {
        int64_t depth = sb_smaller(lead + slices * K_BLOCK, k - start);
        sb_matmul_args round = {.c = sb_select(sums, 0, 0),
                                .a = sb_slice(p->a, 2, start, depth),
                                .b = sb_slice(p->b, 1, start, depth),
                                .alpha = 1,
                                .a_tables = p->a_tables,
                                .b_tables = p->b_tables,
                                .skip = p->skip,
                                .jumps = {p->jumps.period, p->jumps.a, p->jumps.b, .c = 0}};
        round.skip.needed.k = sb_clamped(p->skip.needed.k - start, 0, depth);
        if (sb_is_present(p->a_tables.columns))
            round.a_tables.columns = sb_slice(p->a_tables.columns, 0, start, depth);
        if (sb_is_present(p->b_tables.rows))
            round.b_tables.rows = sb_slice(p->b_tables.rows, 0, start, depth);
        multiply(call, &round, K_BLOCK, lead, elements);
        fold(call, start + depth == k ? p : &so_far, sums, sb_blocks_of(depth - lead, K_BLOCK),
             start ? so_far.c : SB_NONE, round.skip);
    }
    sb_scratch_release(call, mark);
}

// The transposed product has the same bits, as fma commutes.
static bool is_better_transposed(const sb_call *call, const sb_matmul_args *p) {
    const int64_t *size = p->c.shape;
    if (sb_has_tables(p) || takes_lanes(p))
        return false;
    // Kernels store along rows, which beside a vector matters little.
    if ((size[1] == 1) == (size[2] == 1))
        return p->c.strides[2] != 1 && p->c.strides[1] == 1;
    // A GPU's items lie along the one row. A CPU reads the matrix along its dense dimension.
    if (sb_target_of(call)->gpu)
        return size[2] == 1;
    return size[1] == 1 ? p->b.strides[2] != 1 : p->a.strides[1] == 1;
}

static sb_matmul_args transposed(sb_matmul_args p) {
    const matmul_sizes needed = p.skip.needed;
    const sb_tensor a = p.a;
    p.c = sb_transpose(p.c, 1, 2);
    p.a = sb_transpose(p.b, 1, 2);
    p.b = sb_transpose(a, 1, 2);
    p.bias = sb_is_present(p.bias) ? sb_transpose(p.bias, 1, 2) : SB_NONE;
    p.skip.needed = (matmul_sizes){needed.n, needed.m, needed.k};
    p.jumps = (batch_jumps){p.jumps.period, .a = p.jumps.b, .b = p.jumps.a, p.jumps.c};
    return p;
}

static bool wants_slices(const sb_call *call, const sb_matmul_args *p) {
    const sb_target *target = sb_target_of(call);
    int64_t k = p->a.shape[2];
    if (sb_tile_iterations(k) > sb_iteration_budget(call))
        return true;
    if (takes_lanes(p))
        return k > K_BLOCK &&
               lane_rows(p) < (int64_t)(target->gpu ? 1024 : 8) * target->compute_units;
    return (target->gpu ? sb_gpu_wants_slices : sb_cpu_wants_slices)(call, p);
}

static void run_batch(sb_call *call, sb_matmul_args p) {
    // Widening it too makes the end of a tile so long that Intel's compiler no longer unrolls it.
    if (sb_target_of(call)->has_few_registers && sb_is_half(p.bias.dtype))
        p.bias = sb_float32_input(call, p.bias);
    if (sb_is_present(p.bias))
        p.bias = sb_broadcast(p.bias, 3, p.c.shape);
    if (is_better_transposed(call, &p))
        p = transposed(p);
    if (p.a.shape[2] == 0)
        fold(call, &p, SB_NONE, 0, SB_NONE, (sb_matmul_skip){0});
    else if (wants_slices(call, &p))
        multiply_by_blocks_of_k(call, &p);
    else
        multiply(call, &p, p.a.shape[2], 0, 0);
}

static bool first_two_merge(const sb_tensor *x) {
    return x->shape[1] > 1 && x->strides[0] == x->strides[1] * x->shape[1];
}

// Counts the first two axes as one, with the stride of the second. Returns by how many elements
// that falls short at each step of the first.
static int64_t join_first_two(sb_tensor *x) {
    const int64_t jump = x->strides[0] - x->strides[1] * x->shape[1];
    x->shape[1] *= x->shape[0];
    *x = sb_select(*x, 0, 0);
    return jump;
}

// The kernels take one batch axis, or on a GPU two. Of two more that do not merge, the shorter
// takes a launch for each index.
void sb_run_gemm(sb_call *call, sb_matmul_args product) {
    if (!sb_call_ok(call) || sb_element_count(product.c) == 0)
        return;
    sb_tensor *operands[] = {&product.c, &product.a, &product.b};
    if (product.c.rank <= 3) {
        for (int t = 0; t < 3; t++)
            *operands[t] = operands[t]->rank == 2 ? sb_insert_axis(*operands[t], 0) : *operands[t];
        run_batch(call, product);
        return;
    }
    if (first_two_merge(&product.c) && first_two_merge(&product.a) && first_two_merge(&product.b)) {
        for (int t = 0; t < 3; t++)
            join_first_two(operands[t]);
        sb_run_gemm(call, product);
        return;
    }
    if (sb_target_of(call)->gpu && sb_gpu_joins_batches(&product)) {
        product.jumps.period = product.c.shape[1];
        product.jumps.a = join_first_two(&product.a);
        product.jumps.b = join_first_two(&product.b);
        product.jumps.c = join_first_two(&product.c);
        run_batch(call, product);
        return;
    }
    int axis = product.c.shape[0] <= product.c.shape[1] ? 0 : 1;
    for (int64_t i = 0; i < product.c.shape[axis]; i++) {
        sb_matmul_args part = product;
        part.c = sb_select(product.c, axis, i);
        part.a = sb_select(product.a, axis, i);
        part.b = sb_select(product.b, axis, i);
        sb_run_gemm(call, part);
    }
}

void sb_run_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    sb_run_gemm(call, (sb_matmul_args){.c = c, .a = a, .b = b, .alpha = 1});
}
