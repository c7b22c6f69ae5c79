// Launches matmuls under the CPU schedule, with cl/cpu/matmul.h or cl/cpu/matmul_vector.h.
#include "schedule/grid.h"
#include "schedule/layout.h"
#include "schedule/matmul/matmul_schedules.h"

#include <stdlib.h>

enum { NARROW_PANELS = 4, LOW_TILE_ROWS = 4, MAX_TINY_DEPTH = 8, L1_ELEMENTS = 4096 };

// A tile of A is read once for every panel of B. In place that is slow if its values of k lie
// far apart, or all fall into the same few sets of the cache. Packing also widens 16-bit floats.
static bool worth_packing(sb_tensor a, int64_t panels) {
    int64_t step = llabs(a.strides[2]);
    return sb_is_half(a.dtype) || (panels > NARROW_PANELS && (step > 256 || step % 64 == 0));
}

// Packing costs more than it saves where B is read once, or stays in the L1 cache as it is.
static bool reads_b_in_place(const sb_matmul_args *op, int64_t tiles_down) {
    const sb_tensor *b = &op->b;
    return b->dtype == SB_FLOAT32 && b->strides[2] == 1 && !sb_is_present(op->a_tables.rows) &&
           (tiles_down <= 2 || (b->strides[0] != 0 && b->shape[0] > 1 &&
                                b->shape[1] * llabs(b->strides[1]) <= L1_ELEMENTS));
}

// A long matmul with few rows is worth a variant that does not repeat them.
static int tile_rows_of(const sb_call *call, const sb_matmul_args *op) {
    const bool is_low =
        op->c.shape[1] <= LOW_TILE_ROWS && sb_is_worth_a_variant(call, sb_element_count(op->b));
    return is_low ? LOW_TILE_ROWS : (int)sb_tile_rows(call);
}

static void launch_blocks(sb_call *call, const sb_matmul_args *op, gemm_args args) {
    int64_t batch = op->c.shape[0], k = args.k, slice = args.slice_depth,
            width = sb_panel_width(call);
    const int tile_rows = tile_rows_of(call, op);
    int64_t down = sb_blocks_of(args.m, tile_rows), across = sb_blocks_of(args.n, width);
    uint64_t mark = sb_scratch_mark(call);
    sb_task task = sb_with_cpu_tile((sb_task){{SB_KERNEL(matmul_blocks)}, .args = &args}, tile_rows,
                                    sb_is_present(op->a_tables.rows));
    sb_tensor packed_a, packed_b;
    if (reads_b_in_place(op, down)) {
        task = sb_with_define(task, "B_IN_PLACE", 1);
        args.blocks.b_panel_stride = width;
    } else {
        packed_b = sb_pack_panels(call, op->b, width);
        args.b.tensor = &packed_b;
        args.b_strides = (matrix_strides){packed_b.strides[0], width, 1};
        args.blocks.b_panel_stride = packed_b.strides[1];
    }
    args.blocks.a_tile_stride = args.a_strides.row * tile_rows;
    if (!sb_is_present(op->a_tables.rows) && worth_packing(op->a, across)) {
        packed_a = sb_pack_panels(call, sb_transpose(op->a, 1, 2), tile_rows);
        args.a.tensor = &packed_a;
        args.a_strides = (matrix_strides){packed_a.strides[0], 1, tile_rows};
        args.blocks.a_tile_stride = packed_a.strides[1];
    }
    args.blocks.has_dense_rows =
        op->c.strides[2] == 1 &&
        (!sb_is_present(op->bias) || (op->bias.strides[1] == 0 && op->bias.strides[2] == 1));
    if (args.epilogue.adds_c)
        task = sb_with_define(task, "ADDS_C", 1);
    // The blocks have equal sizes within the iteration budget, and are narrow if cores would idle.
    int64_t strips = batch * sb_blocks_of(k, slice) * sb_blocks_of(down, BLOCK_TILES);
    int64_t cached = sb_clamped(sb_target_of(call)->cache_bytes / 2 / (K_BLOCK * width * 4),
                                NARROW_PANELS, BLOCK_PANELS);
    int64_t widest = sb_clamped(across * strips / (8 * (int64_t)sb_target_of(call)->compute_units),
                                NARROW_PANELS, cached);
    int64_t affordable = sb_larger(sb_iteration_budget(call) / sb_tile_iterations(slice), 1);
    int64_t panels = sb_blocks_of(across, sb_blocks_of(across, sb_smaller(widest, affordable)));
    int64_t tiles =
        sb_blocks_of(down, sb_blocks_of(down, sb_smaller(BLOCK_TILES, affordable / panels)));
    args.blocks.panels = (int32_t)panels;
    args.blocks.tiles = (int32_t)tiles;

    int64_t blocks = sb_blocks_of(down, tiles) * sb_blocks_of(across, panels);
    sb_launch(call, task,
              (sb_range){.groups = batch * sb_blocks_of(k, slice) * blocks,
                         .iterations = tiles * panels * sb_tile_iterations(slice)});
    sb_scratch_release(call, mark);
}

static bool takes_row(const sb_matmul_args *op) {
    return sb_is_plain(op) && op->c.shape[1] == 1 && op->b.strides[2] == 1 && op->c.shape[2] > 1;
}

// The kernel loads 16-bit floats in aligned pairs.
static bool takes_column(const sb_call *call, const sb_matmul_args *op) {
    const sb_tensor *a = &op->a;
    bool in_pairs =
        !call->meets_host_memory && ((a->offset | a->strides[0] | a->strides[1]) & 1) == 0;
    return sb_is_plain(op) && sb_target_of(call)->lanes > 1 && op->c.shape[2] == 1 &&
           a->strides[2] == 1 && (!sb_is_half(a->dtype) || in_pairs);
}

static bool takes_tiny(const sb_call *call, const sb_matmul_args *op) {
    return sb_is_plain(op) && op->a.shape[2] <= MAX_TINY_DEPTH && op->a.strides[2] == 1 &&
           op->c.shape[2] <= sb_target_of(call)->lanes &&
           sb_is_worth_a_variant(call, op->c.shape[1]);
}

bool sb_cpu_needs_slices(const sb_call *call, const sb_matmul_args *op) {
    int64_t blocks = op->c.shape[0] *
                     sb_blocks_of(op->c.shape[1], BLOCK_TILES * sb_tile_rows(call)) *
                     sb_blocks_of(op->c.shape[2], NARROW_PANELS * sb_panel_width(call));
    bool has_idle_cores = blocks < (int64_t)2 * sb_target_of(call)->compute_units;
    const int64_t k = op->a.shape[2];
    return takes_row(op) ? k > K_BLOCK : has_idle_cores && k > (int64_t)2 * K_BLOCK;
}

void sb_matmul_on_cpu(sb_call *call, const sb_matmul_args *op, gemm_args args) {
    int64_t lanes = sb_target_of(call)->lanes, slice = args.slice_depth;
    int64_t matrices = op->c.shape[0] * sb_blocks_of(args.k, slice);
    uint64_t mark = sb_scratch_mark(call);
    if (takes_row(op)) {
        sb_tensor vector = sb_float32_input(call, op->a);
        args.a.tensor = &vector;
        args.a_strides = sb_matrix_strides(&vector);
        int64_t vectors = sb_smaller(sb_blocks_of(args.n, lanes), ROW_STRIP_VECTORS);
        sb_launch(call, (sb_task){{SB_KERNEL(matmul_row)}, .args = &args},
                  (sb_range){.groups = matrices * sb_blocks_of(args.n, ROW_STRIP_VECTORS * lanes),
                             .iterations = (slice + 16) * (vectors + 32)});
    } else if (takes_tiny(call, op)) {
        sb_tensor tiny = sb_float32_input(call, op->b);
        args.b.tensor = &tiny;
        args.b_strides = sb_matrix_strides(&tiny);
        const sb_task task = {{SB_KERNEL(matmul_by_tiny)}, .args = &args};
        sb_launch(call, sb_with_define(task, "TINY_DEPTH", (int)args.k),
                  (sb_range){.groups = matrices * sb_blocks_of(args.m, TINY_BLOCK_ROWS),
                             .iterations = TINY_BLOCK_ROWS * (MAX_TINY_DEPTH + 4 * lanes)});
    } else if (takes_column(call, op)) {
        sb_tensor vector = sb_float32_input(call, op->b);
        args.b.tensor = &vector;
        args.b_strides = sb_matrix_strides(&vector);
        sb_launch(call, (sb_task){{SB_KERNEL(matmul_column)}, .args = &args},
                  (sb_range){.groups = matrices * sb_blocks_of(args.m, lanes),
                             .iterations = sb_tile_iterations(slice)});
    } else {
        launch_blocks(call, op, args);
    }
    sb_scratch_release(call, mark);
}
