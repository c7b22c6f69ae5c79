// What matmul.c asks of the CPU and the GPU schedule. A slice is a piece of k with a C of its own.
#pragma once

#include "schedule/matmul/tile.h"

// These return whether the device would be short of work without slices.
bool sb_cpu_needs_slices(const sb_call *call, const sb_matmul_args *op);
bool sb_gpu_needs_slices(const sb_call *call, const sb_matmul_args *op);
// Returns by how many blocks of k the first slice may be deeper than the others.
int64_t sb_gpu_lead_blocks(const sb_call *call, const sb_matmul_args *op);
// Returns whether the kernels take all batch axes in one launch.
bool sb_gpu_joins_batches(const sb_matmul_args *op);
void sb_matmul_on_cpu(sb_call *call, const sb_matmul_args *op, gemm_args args);
void sb_matmul_on_gpu(sb_call *call, const sb_matmul_args *op, gemm_args args);

// Returns the task with the parameter of cl/matmul/matmul.h for that many jumps.
static inline sb_task sb_with_jumps(sb_task task, const sb_matmul_args *op) {
    return op->jumps.count > 1 ? sb_with_define(task, "MANY_JUMPS", 1) : task;
}

static inline bool sb_has_tables(const sb_matmul_args *op) {
    return sb_is_present(op->a_tables.rows) || sb_is_present(op->b_tables.rows);
}

// Returns whether a matmul has neither tables nor skipped work, which only the tiled kernels take.
static inline bool sb_is_plain(const sb_matmul_args *op) {
    return !sb_has_tables(op) && !sb_is_present(op->skip.bound);
}
