// Which tile a product takes under the GPU schedule, by an estimate of its time.
#pragma once

#include "schedule/matmul/tile.h"

typedef struct sb_tile_choice {
    sb_tile tile;
    int64_t lead_blocks; // by which the first slice of k is deeper than the others
    double cost;         // the time, in FMAs of one compute unit
} sb_tile_choice;

// The cheapest class, where a group takes either all of k or one slice of it.
sb_tile_choice sb_choose_tile(const sb_call *call, const sb_matmul_args *p, bool in_slices);

static inline int64_t sb_tile_count(const sb_matmul_args *p, sb_tile_size size) {
    return p->c.shape[0] * sb_blocks_of(p->c.shape[1], size.rows) *
           sb_blocks_of(p->c.shape[2], size.columns);
}
