// Chooses the tile of a matmul under the GPU schedule, by an estimate of its time.
#pragma once

#include "schedule/matmul/tile.h"

typedef struct sb_tile_choice {
    sb_tile tile;
    int64_t lead_blocks; // by which the first slice of k is deeper than the others
    double cost;         // the time, in FMAs of one compute unit
} sb_tile_choice;

// Returns the cheapest tile. A group takes one slice of k if `in_slices`, and otherwise all of k.
sb_tile_choice sb_choose_tile(const sb_call *call, const sb_matmul_args *op, bool in_slices);

static inline int64_t sb_tile_count(const sb_matmul_args *op, sb_tile_size size) {
    return op->c.shape[0] * sb_blocks_of(op->c.shape[1], size.rows) *
           sb_blocks_of(op->c.shape[2], size.columns);
}
