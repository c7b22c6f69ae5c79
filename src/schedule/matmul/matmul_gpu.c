// Launches matmuls under the GPU schedule, with cl/gpu/matmul.h or cl/gpu/matmul_dots.h.
#include "schedule/grid.h"
#include "schedule/layout.h"
#include "schedule/matmul/matmul_schedules.h"

#include <stdlib.h>

enum {
    ITEMS_PER_UNIT = 1024,     // that keep a compute unit busy while each waits for memory
    MAX_TILE_STRIDE = 1 << 23, // so that offsets within a stage fit 32 bits
    FEW_LINES = 2,             // of which a tile would be mostly padding
    FEW_OUTPUTS = 128,
};

static bool has_far_strides(const sb_tensor *x) {
    return llabs(x->strides[x->rank - 2]) >= MAX_TILE_STRIDE ||
           llabs(x->strides[x->rank - 1]) >= MAX_TILE_STRIDE;
}

// A tile takes an operand with far strides only as a copy, which knows no jumps.
bool sb_gpu_joins_batches(const sb_matmul_args *op) {
    const int64_t *size = op->c.shape + op->c.rank - 2;
    return sb_element_count(op->c) / (size[0] * size[1]) <= INT32_MAX &&
           (sb_is_plain(op) || (!has_far_strides(&op->a) && !has_far_strides(&op->b)));
}

static bool takes_dots(const sb_matmul_args *op) {
    const int64_t *size = op->c.shape;
    return sb_is_plain(op) &&
           (sb_smaller(size[1], size[2]) <= FEW_LINES || size[1] * size[2] <= FEW_OUTPUTS ||
            has_far_strides(&op->a) || has_far_strides(&op->b));
}

// Returns whether each matrix starts at an aligned vec4. It does not look at the jumps.
static bool starts_aligned(const sb_call *call, const sb_tensor *x) {
    return sb_is_aligned(call, x) && (x->shape[0] == 1 || x->strides[0] % 4 == 0);
}

static bool has_aligned_jumps(const sb_matmul_args *op) {
    int64_t any = 0;
    for (int i = 0; i < op->jumps.count; i++)
        any |= op->jumps.a[i] | op->jumps.b[i] | op->jumps.c[i];
    return any % 4 == 0;
}

// Returns whether the matrices can be read in aligned vec4s along that axis, 1 or 2.
static bool allows_vec4(const sb_call *call, const sb_tensor *x, int axis) {
    return x->strides[axis] == 1 && x->shape[axis] % 4 == 0 && starts_aligned(call, x) &&
           (x->shape[3 - axis] == 1 || x->strides[3 - axis] % 4 == 0);
}

// Returns the ACCESS_ flags of an operand whose k runs along that axis, 1 or 2.
static int access_of(const sb_call *call, const sb_tensor *x, const sb_offset_tables *tables,
                     int k_axis) {
    int axis = 0, flags = 0;
    if (sb_is_present(tables->rows)) {
        axis = tables->closer_axis;
        const bool is_vec4_aligned = tables->is_vec4_aligned && starts_aligned(call, x);
        flags = ACCESS_TABLES | (is_vec4_aligned ? ACCESS_VEC4S : 0);
    } else {
        axis = llabs(x->strides[2]) < llabs(x->strides[1]) ? 2 : 1;
        flags = allows_vec4(call, x, axis) ? ACCESS_VEC4S : 0;
    }
    return flags | (axis == k_axis ? ACCESS_ALONG_K : ACCESS_ALONG_LINES);
}

static int access_of_result(const sb_call *call, const sb_matmul_args *op) {
    const bool has_table = sb_is_present(op->c_tables.columns);
    const bool bias_fits = !sb_is_present(op->bias) || op->bias.strides[2] == 0 ||
                           (op->bias.strides[1] == 0 && allows_vec4(call, &op->bias, 2));
    const bool is_vec4_aligned =
        bias_fits && allows_vec4(call, &op->c, 2) && (!has_table || op->c_tables.is_vec4_aligned);
    return (has_table ? ACCESS_TABLES : 0) | (is_vec4_aligned ? ACCESS_VEC4S : 0);
}

// Copies an operand whose strides are too large for a tile's offsets, which have 32 bits.
static sb_tensor with_near_strides(sb_call *call, sb_tensor x) {
    if (!has_far_strides(&x))
        return x;
    bool is_wide = x.shape[2] > x.shape[1];
    x = sb_dense_input(call, is_wide ? sb_transpose(x, 1, 2) : x);
    return is_wide ? sb_transpose(x, 1, 2) : x;
}

static void launch_tiles(sb_call *call, const sb_matmul_args *op, gemm_args args) {
    uint64_t mark = sb_scratch_mark(call);
    const sb_tensor a = with_near_strides(call, op->a), b = with_near_strides(call, op->b);
    args.a.tensor = &a;
    args.b.tensor = &b;
    args.a_strides = sb_matrix_strides(&a);
    args.b_strides = sb_matrix_strides(&b);
    const int a_access = access_of(call, &a, &op->a_tables, 2),
              b_access = access_of(call, &b, &op->b_tables, 1);
    args.a_along_k = (a_access & ACCESS_ALONG_K) != 0;
    args.b_along_k = (b_access & ACCESS_ALONG_K) != 0;

    const int64_t slices = sb_blocks_of(args.k - args.lead_depth, args.slice_depth);
    const sb_tile tile = sb_choose_tile(call, op, args.slice_depth < args.k).tile;
    // Small matmuls take little time in any variant, so they share one for each use of tables.
    const bool is_small = tile.item_edge == 4 && tile.group_size == 64;
    const int usable = is_small ? ACCESS_TABLES : has_aligned_jumps(op) ? ~0 : ~ACCESS_VEC4S;
    sb_task task = sb_with_jumps((sb_task){{SB_KERNEL(matmul_tiles)}, .args = &args}, op);
    sb_tile_size size;
    task = sb_with_define(task, "C_ACCESS", access_of_result(call, op) & usable);
    task = sb_with_gpu_tile(call, &size, task, tile, a_access & usable, b_access & usable);
    sb_launch(call, task,
              (sb_range){.groups = sb_tile_count(op, size) * slices,
                         .iterations = sb_tile_iterations(args.lead_depth + args.slice_depth)});
    sb_scratch_release(call, mark);
}

bool sb_gpu_needs_slices(const sb_call *call, const sb_matmul_args *op) {
    int64_t units = sb_target_of(call)->compute_units;
    if (takes_dots(op))
        return op->a.shape[2] > K_BLOCK && sb_element_count(op->c) < ITEMS_PER_UNIT * units;
    return op->a.shape[2] > K_BLOCK &&
           sb_choose_tile(call, op, true).cost < sb_choose_tile(call, op, false).cost;
}

int64_t sb_gpu_lead_blocks(const sb_call *call, const sb_matmul_args *op) {
    return takes_dots(op) ? 0 : sb_choose_tile(call, op, true).lead_blocks;
}

void sb_matmul_on_gpu(sb_call *call, const sb_matmul_args *op, gemm_args args) {
    if (!takes_dots(op)) {
        launch_tiles(call, op, args);
        return;
    }
    bool is_vec4_aligned =
        has_aligned_jumps(op) && allows_vec4(call, &op->a, 2) && allows_vec4(call, &op->b, 1);
    const sb_task task = sb_with_jumps((sb_task){{SB_KERNEL(matmul_dots)}, .args = &args}, op);
    int64_t matrices = op->c.shape[0] * sb_blocks_of(args.k, args.slice_depth);
    sb_launch_grid(call, sb_with_define(task, "IN_VEC4S", is_vec4_aligned),
                   (sb_grid){matrices * args.m, args.n, 4 * args.slice_depth});
}
