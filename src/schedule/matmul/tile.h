// What the schedules of the product and of the LSTM share: both compute tiles of a product.
#pragma once

#include "schedule/matmul/matmul.h"

// The task with the parameters that cl/cpu/tile.h needs.
sb_task sb_with_cpu_tile(sb_task task, int rows, bool indirect);
// The outputs of one work-group.
typedef struct sb_tile_size {
    int64_t rows, columns;
} sb_tile_size;
// That of the tile, without building a kernel. A driver may yet make it smaller.
sb_tile_size sb_gpu_tile_size(const sb_call *call, sb_tile tile);
// The task with the parameters of cl/gpu/tile.h, for the ACCESS_ flags of each operand. It builds
// the task to learn *size, so add any other parameter first.
sb_task sb_with_gpu_tile(sb_call *call, sb_tile_size *size, sb_task task, sb_tile tile,
                         int a_access, int b_access);
// Loop turns of one work-item for one tile.
int64_t sb_tile_iterations(int64_t depth);

// CPU schedule: a register tile's rows, and its columns, which are one panel of B.
static inline int64_t sb_tile_rows(const sb_call *call) {
    return sb_target_of(call)->tile_rows;
}
static inline int64_t sb_panel_width(const sb_call *call) {
    return (int64_t)2 * sb_target_of(call)->lanes;
}
// x[batch, k, n] as scratch [batch, panels, k, width].
sb_tensor sb_pack_panels(sb_call *call, sb_tensor x, int64_t width);

// ---- The two halves of product.c. A slice is a piece of k with a C of its own. ----

// Whether the schedule would leave the device short of work without more slices.
bool sb_cpu_wants_slices(const sb_call *call, const sb_matmul_args *p);
bool sb_gpu_wants_slices(const sb_call *call, const sb_matmul_args *p);
// Where it does: by how many blocks of k the first slice may be deeper than the others.
int64_t sb_gpu_lead_blocks(const sb_call *call, const sb_matmul_args *p);
// Whether the kernels take both batch axes of operands of rank 4 in one launch.
bool sb_gpu_joins_batches(const sb_matmul_args *p);
void sb_multiply_on_cpu(sb_call *call, const sb_matmul_args *p, gemm_args args);
void sb_multiply_on_gpu(sb_call *call, const sb_matmul_args *p, gemm_args args);

static inline bool sb_has_tables(const sb_matmul_args *p) {
    return sb_is_present(p->a_tables.rows) || sb_is_present(p->b_tables.rows);
}

// Whether a product has nothing that only the tiled kernels take.
static inline bool sb_is_plain(const sb_matmul_args *p) {
    return !sb_has_tables(p) && !sb_is_present(p->skip.bound);
}

static inline matrix_strides sb_matrix_strides(const sb_tensor *x) {
    return (matrix_strides){x->strides[0], x->strides[1], x->strides[2]};
}
