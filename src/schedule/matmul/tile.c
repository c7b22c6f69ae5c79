// Gives a kernel the parameters of its tile, and packs the operands of a CPU's tile.
#include "schedule/matmul/tile.h"
#include "schedule/grid.h"

enum {
    ITERATIONS_PER_STEP = 16,   // for one k of one tile
    ITERATIONS_PER_TILE = 1024, // for finishing it
    // GPU schedule
    OBLONG_GROUP = 128,
    PADDING_PER_K = 10, // elements, of both operands together
    // A work-item of an oblong group gets this many of the 65,536 in a compute unit of NVIDIA's.
    REGISTERS_FOR_THREE_GROUPS = 168,
    REGISTERS_FOR_FOUR_GROUPS = 128,
};

sb_task sb_with_cpu_tile(sb_task task, int rows, bool indirect) {
    task = sb_with_define(task, "INDIRECT", indirect);
    return sb_with_define(task, "TILE_ROWS", rows);
}

// Returns the tile's group size, although a driver may allow the kernel only a smaller one.
static int group_size_of(const sb_target *target, sb_tile tile) {
    return (int)sb_smaller(tile.group_size, target->group_size);
}

// In a group this small, an item's share of a stage would outgrow its registers.
static int item_edge_of(const sb_target *target, sb_tile tile) {
    return target->group_size < 16 ? 4 : tile.item_edge;
}

// Mirrors the layout of a group in cl/gpu/tile.h.
static sb_tile_size size_in_group(int64_t item_edge, int64_t group_size) {
    if (group_size == OBLONG_GROUP)
        return (sb_tile_size){64, item_edge * 16};
    int64_t side = 1;
    while (side * side < group_size)
        side *= 2;
    return (sb_tile_size){item_edge * side, item_edge * side};
}

sb_tile_size sb_gpu_tile_size(const sb_call *call, sb_tile tile) {
    const sb_target *target = sb_target_of(call);
    return size_in_group(item_edge_of(target, tile), group_size_of(target, tile));
}

// Each item must have a vec4 to load, and two buffers of both operands must fit local memory.
static int depth_that_fits(const sb_call *call, sb_tile tile) {
    const sb_target *target = sb_target_of(call);
    const sb_tile_size size = sb_gpu_tile_size(call, tile);
    const int64_t group_size = group_size_of(target, tile);
    int64_t depth = sb_larger(group_size < 16 ? 8 : tile.depth, 4 * group_size / size.rows);
    const int64_t bytes_per_k =
        (size.rows + size.columns + PADDING_PER_K) * 2 * (int64_t)sizeof(float);
    while (depth * bytes_per_k > target->local_bytes && depth > 8)
        depth /= 2;
    return (int)depth;
}

sb_task sb_with_gpu_tile(sb_call *call, sb_tile_size *size, sb_task task, sb_tile tile,
                         int a_access, int b_access) {
    const sb_target *target = sb_target_of(call);
    task.variant.group_size = tile.group_size < target->group_size ? tile.group_size : 0;
    task = sb_with_define(task, "ITEM_EDGE", item_edge_of(target, tile));
    task = sb_with_define(task, "TILE_DEPTH", depth_that_fits(call, tile));
    task = sb_with_define(task, "A_ACCESS", a_access);
    task = sb_with_define(task, "B_ACCESS", b_access);
    if (group_size_of(target, tile) == OBLONG_GROUP)
        task = sb_with_define(task, SB_MOST_REGISTERS,
                              tile.item_edge == 8 ? REGISTERS_FOR_THREE_GROUPS
                                                  : REGISTERS_FOR_FOUR_GROUPS);
    *size = size_in_group(item_edge_of(target, tile), sb_group_size(call, task));
    return task;
}

int64_t sb_tile_iterations(int64_t depth) {
    return depth * ITERATIONS_PER_STEP + ITERATIONS_PER_TILE;
}

sb_tensor sb_pack_panels(sb_call *call, sb_tensor x, int64_t width) {
    int64_t batch = x.strides[0] == 0 ? 1 : x.shape[0], panels = sb_blocks_of(x.shape[2], width);
    sb_tensor packed = sb_scratch(call, SB_FLOAT32, SB_SHAPE(batch, panels, x.shape[1], width));
    // Where rows of x are dense, a patch takes few of them across many panels.
    const sb_grid grid = {batch * panels, x.shape[1], width, x.strides[2] == 1 ? 16 : K_BLOCK};
    const sb_task task = SB_TASK(pack_panels, .panels = {&packed}, .x = {&x}, .n = x.shape[2],
                                 .strides = sb_matrix_strides(&x));
    sb_launch_grid(call, sb_with_define(task, "PACK_WIDTH", (int)width), grid);
    packed.strides[0] *= x.strides[0] != 0;
    return packed;
}
