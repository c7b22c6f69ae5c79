// Launches matmuls under the CPU schedule, with cl/cpu/matmul.h or cl/cpu/matmul_vector.h.
//
// In a matrix times a vector, each row's terms form one chain, which lanes cannot share. So a core
// reads a vector's worth of rows at once and transposes them, and mostly waits for those loads.
#include "schedule/grid.h"
#include "schedule/layout.h"
#include "schedule/matmul/matmul_schedules.h"

#include <stdlib.h>

enum { LOW_TILE_ROWS = 4, MAX_TINY_DEPTH = 8, L1_ELEMENTS = 4096 };
// One core reads this much in the time that waking the others costs a chain of small ops.
enum { BYTES_WORTH_A_WAKING = 2 << 20 };
// A block that is smaller than these has much to load for each FMA.
enum { NARROW_PANELS = 4, LOW_TILES = 16, TALL_TILES = 128, ITEMS_PER_CORE = 8 };

// A tile of A is read once for every panel of B. In place that is slow if its values of k lie
// far apart, or all fall into the same few sets of the cache. Packing also widens 16-bit floats.
static bool worth_packing(sb_tensor a, int64_t panels) {
    int64_t step = llabs(a.strides[2]);
    return sb_is_half(a.dtype) || (panels > NARROW_PANELS && (step > 256 || step % 64 == 0));
}

// Staging costs more than it saves where B is read once, or stays in the L1 cache as it is.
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

// Returns the shape of a work-item's block, for `matrices` with that many tiles down and across.
// Each item stages its columns of B, so blocks are tall unless cores would idle. They have equal
// sizes within the iteration budget.
static blocks_args block_shape(const sb_call *call, int64_t matrices, int64_t down, int64_t across,
                               int64_t depth) {
    const sb_target *target = sb_target_of(call);
    const int64_t cores = target->compute_units,
                  wanted = sb_blocks_of(ITEMS_PER_CORE * cores, matrices);
    const int64_t affordable =
        sb_larger(sb_iteration_budget(call) / sb_tile_iterations(depth) / 2, 1);
    const int64_t widest =
        sb_clamped(across * sb_blocks_of(down, TALL_TILES) / wanted, NARROW_PANELS, BLOCK_PANELS);
    const int64_t columns = sb_blocks_of(across, sb_smaller(widest, affordable));
    const int64_t panels = sb_blocks_of(across, columns);
    const int64_t tallest = sb_smaller(BLOCK_TILES(target->lanes), affordable) / panels;
    const int64_t most_rows = sb_blocks_of(down, sb_smaller(LOW_TILES, tallest));
    int64_t rows =
        sb_clamped(sb_blocks_of(wanted, columns), sb_blocks_of(down, tallest), most_rows);
    // With so few items, one left over would keep the other cores waiting.
    if (rows < most_rows && matrices * rows * columns % cores != 0 &&
        matrices * (rows + 1) * columns % cores == 0)
        rows++;
    return (blocks_args){.tiles = (int32_t)sb_blocks_of(down, rows), .panels = (int32_t)panels};
}

static void launch_blocks(sb_call *call, const sb_matmul_args *op, gemm_args args) {
    const int64_t slice = args.slice_depth, matrices = op->c.shape[0] * sb_blocks_of(args.k, slice);
    const int tile_rows = tile_rows_of(call, op);
    const int64_t down = sb_blocks_of(args.m, tile_rows),
                  across = sb_blocks_of(args.n, sb_panel_width(call));
    const bool is_indirect = sb_is_present(op->a_tables.rows);
    sb_task task = sb_with_cpu_tile((sb_task){{SB_KERNEL(matmul_blocks)}, .args = &args}, tile_rows,
                                    is_indirect);
    task = sb_with_define(task, reads_b_in_place(op, down) ? "B_IN_PLACE" : "B_IS_STAGED", 1);
    if (args.epilogue.adds_c)
        task = sb_with_define(task, "ADDS_C", 1);
    args.blocks = block_shape(call, matrices, down, across, slice);
    args.blocks.a_tile_stride = args.a_strides.row * tile_rows;
    sb_tensor packed_a;
    if (!is_indirect && worth_packing(op->a, across)) {
        packed_a = sb_pack_panels(call, sb_transpose(op->a, 1, 2), tile_rows);
        args.a.tensor = &packed_a;
        args.a_strides = (matrix_strides){packed_a.strides[0], 1, tile_rows};
        args.blocks.a_tile_stride = packed_a.strides[1];
    }
    args.blocks.has_dense_rows =
        op->c.strides[2] == 1 &&
        (!sb_is_present(op->bias) || (op->bias.strides[1] == 0 && op->bias.strides[2] == 1));
    args.blocks.stores_columns = sb_is_present(op->c_tables.rows) || op->c.strides[2] != 1;
    const int64_t tiles = args.blocks.tiles, panels = args.blocks.panels;
    sb_launch(
        call, task,
        (sb_range){.groups = matrices * sb_blocks_of(down, tiles) * sb_blocks_of(across, panels),
                   .iterations = tiles * panels * sb_tile_iterations(slice)});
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
           sb_is_worth_a_variant(call, op->c.shape[0] * op->c.shape[1]);
}

// Returns whether the calling thread should multiply a matrix by a vector alone. It then does so as
// one work-item, and need neither wake the driver's threads nor queue the small ops that follow.
static bool is_for_one_core(const sb_call *call, const sb_matmul_args *op) {
    const int64_t cores = sb_target_of(call)->compute_units, bytes = (int64_t)sb_byte_count(op->a);
    return call->context->calls_directly && op->c.shape[0] == 1 && takes_column(call, op) &&
           bytes - bytes / cores <= BYTES_WORTH_A_WAKING;
}

bool sb_cpu_needs_slices(const sb_call *call, const sb_matmul_args *op) {
    if (is_for_one_core(call, op))
        return false;
    int64_t blocks = op->c.shape[0] * sb_blocks_of(op->c.shape[1], LOW_TILES * sb_tile_rows(call)) *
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
        sb_launch_grid(call, sb_with_define(task, "TINY_DEPTH", (int)args.k),
                       (sb_grid){matrices, args.m, MAX_TINY_DEPTH + 4 * lanes});
    } else if (takes_column(call, op)) {
        sb_tensor vector = sb_float32_input(call, op->b);
        args.b.tensor = &vector;
        args.b_strides = sb_matrix_strides(&vector);
        const int64_t vectors = sb_blocks_of(args.m, lanes),
                      tiles =
                          is_for_one_core(call, op)
                              ? sb_clamped(sb_iteration_budget(call) / sb_tile_iterations(slice), 1,
                                           vectors)
                              : 1;
        args.blocks.tiles = (int32_t)tiles;
        sb_launch(call, (sb_task){{SB_KERNEL(matmul_column)}, .args = &args},
                  (sb_range){.groups = matrices * sb_blocks_of(vectors, tiles),
                             .iterations = tiles * sb_tile_iterations(slice)});
    } else {
        launch_blocks(call, op, args);
    }
    sb_scratch_release(call, mark);
}
