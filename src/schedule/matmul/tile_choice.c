// Estimates the time of a matmul for each class of tile. It ends when its busiest compute unit
// does. So a large tile, although quicker for each FMA, loses where its groups do not come out even
// over the units. Slices of k even that out, at the price of adding them up. The constants were
// fitted on an H100, and none of them affects bits.
#include "schedule/matmul/tile.h"

enum {
    DEPTH_OF_OVERHEAD = 24, // starting a tile and storing it cost as much as this many values of k
    FMAS_PER_PARTIAL_SUM = 70, // that the whole device does while one is written and read again
    FMAS_PER_LAUNCH = 1500000, // of one compute unit
};

typedef struct tile_costs {
    double fma_cost;
    int64_t resident_groups; // that a compute unit runs at once
    int64_t filling_items;   // with fewer than these, a unit's arithmetic waits for loads
} tile_costs;

static const tile_costs costs[SB_SHAPE_CLASSES] = {
    [SB_SHAPES_SMALL] = {.fma_cost = 1.7, .resident_groups = 8, .filling_items = 512},
    [SB_SHAPES_MEDIUM] = {.fma_cost = 1.12, .resident_groups = 4, .filling_items = 384},
    [SB_SHAPES_LARGE] = {.fma_cost = 1, .resident_groups = 3, .filling_items = 256}};

// The first slices are the longest and start first. They may be as long as a unit's even share
// allows, and the short ones then fill the gaps. That leaves fewer sums to add.
static int64_t lead_blocks(const sb_call *call, const sb_matmul_args *op, int64_t tiles,
                           int64_t resident_groups) {
    if (op->c.shape[0] > 1 || sb_is_present(op->skip.bound))
        return 0;
    const int64_t blocks = sb_blocks_of(op->a.shape[2], K_BLOCK);
    const int64_t slots = resident_groups * sb_target_of(call)->compute_units;
    const int64_t even_share = blocks * tiles / (sb_blocks_of(tiles, slots) * slots);
    const int64_t affordable = sb_iteration_budget(call) / sb_tile_iterations(K_BLOCK);
    return sb_larger(sb_smaller(sb_smaller(even_share, affordable), blocks - 1) - 1, 0);
}

static sb_tile_choice estimate(const sb_call *call, const sb_matmul_args *op, int shapes,
                               bool in_slices) {
    const int64_t units = sb_target_of(call)->compute_units, k = op->a.shape[2];
    sb_tile_choice choice = {.tile = sb_target_of(call)->tiles[shapes]};
    const sb_tile_size size = sb_gpu_tile_size(call, choice.tile);
    const int64_t tiles = sb_tile_count(op, size),
                  blocks = in_slices ? sb_blocks_of(k, K_BLOCK) : 1;
    const int64_t groups_per_unit = sb_blocks_of(tiles * blocks, units);
    const int64_t filling = costs[shapes].filling_items;
    const int64_t items = sb_smaller(groups_per_unit * choice.tile.group_size, filling);
    const double busy_share = 0.4 + 0.6 * (double)items / (double)filling;
    const int64_t depth = (in_slices ? K_BLOCK : k) + DEPTH_OF_OVERHEAD;
    choice.cost = (double)groups_per_unit * (double)(size.rows * size.columns * depth) *
                  costs[shapes].fma_cost / busy_share;
    if (in_slices) {
        choice.lead_blocks = lead_blocks(call, op, tiles, costs[shapes].resident_groups);
        const double sums = (double)sb_element_count(op->c) * (double)(blocks - choice.lead_blocks);
        choice.cost += sums * FMAS_PER_PARTIAL_SUM / (double)units + FMAS_PER_LAUNCH;
    }
    return choice;
}

sb_tile_choice sb_choose_tile(const sb_call *call, const sb_matmul_args *op, bool in_slices) {
    sb_tile_choice best = estimate(call, op, SB_SHAPES_SMALL, in_slices);
    for (int shapes = SB_SHAPES_MEDIUM; shapes < SB_SHAPE_CLASSES; shapes++) {
        const sb_tile_choice other = estimate(call, op, shapes, in_slices);
        best = other.cost < best.cost ? other : best;
    }
    return best;
}
