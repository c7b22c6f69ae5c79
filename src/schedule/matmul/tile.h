// The host's side of the tiles, which the kernels of matmul and of the LSTM share.
#pragma once

#include "schedule/matmul/matmul.h"

// Returns the task with the parameters of cl/cpu/tile.h.
sb_task sb_with_cpu_tile(sb_task task, int rows, bool indirect);
// One work-group computes this many outputs.
typedef struct sb_tile_size {
    int64_t rows, columns;
} sb_tile_size;
// Returns the size of a tile without building its kernel. A driver may yet make it smaller.
sb_tile_size sb_gpu_tile_size(const sb_call *call, sb_tile tile);
// Returns the task with the parameters of cl/gpu/tile.h, for the ACCESS_ flags of each operand. It
// builds the task to learn *size, so add any other parameter first.
sb_task sb_with_gpu_tile(sb_call *call, sb_tile_size *size, sb_task task, sb_tile tile,
                         int a_access, int b_access);
// Returns an upper estimate of a work-item's loop iterations for one tile.
int64_t sb_tile_iterations(int64_t depth);

// A CPU's register tile has these rows, and its columns are one panel of B.
static inline int64_t sb_tile_rows(const sb_call *call) {
    return sb_target_of(call)->tile_rows;
}
static inline int64_t sb_panel_width(const sb_call *call) {
    return (int64_t)2 * sb_target_of(call)->lanes;
}
// Packs x[batch, k, n] into scratch [batch, panels, k, width].
sb_tensor sb_pack_panels(sb_call *call, sb_tensor x, int64_t width);

static inline matrix_strides sb_matrix_strides(const sb_tensor *x) {
    return (matrix_strides){x->strides[0], x->strides[1], x->strides[2]};
}

// ---- tile_choice.c: the choice of a tile under the GPU schedule ----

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
