// The launcher of matrix multiplications, for every op that is built on one.
#pragma once

#include "runtime/kernels/launch.h"

// Says what work may be left out: see cl/args/skip.h. At most one of the needed sizes is less than
// the matmul's own, and that one is a multiple of K_BLOCK.
typedef struct sb_matmul_skip {
    sb_tensor bound; // without it, nothing is left out
    matmul_sizes needed;
    // On a GPU this may be a KEYS_ARE_ constant. One work-item must then afford all of k.
    int staircase;
} sb_matmul_skip;

// These optional tables replace the last two strides of a float32 operand of rank 3, which are 0.
// Element [batch, i, j] then lies rows[i] + columns[j] elements after the start of its matrix.
typedef struct sb_offset_tables {
    sb_tensor rows, columns;
    int closer_axis;      // 1 or 2: along which neighbours lie closer in memory
    bool is_vec4_aligned; // along that axis, the elements lie in aligned runs of four
} sb_offset_tables;

static inline sb_offset_tables sb_transposed_tables(sb_offset_tables x) {
    return (sb_offset_tables){.rows = x.columns,
                              .columns = x.rows,
                              .closer_axis = 3 - x.closer_axis,
                              .is_vec4_aligned = x.is_vec4_aligned};
}

// Describes c = alpha a b + beta c + bias, where a and b have the leading dimensions of c. The
// optional bias broadcasts to c, and may have a leading dimension only where c has just one.
typedef struct sb_matmul_args {
    sb_tensor c, a, b, bias;
    float alpha, beta;
    // C may have a table only if B has them. It is one of columns, which counts in C's stride of 1,
    // and then the bias must be the same along each row.
    sb_offset_tables a_tables, b_tables, c_tables;
    sb_matmul_skip skip;
    batch_jumps jumps; // only sb_run_gemm sets these
} sb_matmul_args;
void sb_run_gemm(sb_call *call, sb_matmul_args op);
// Returns whether so many matmuls with so few columns are quicker side by side. For that, a and b
// must be float32, a dense along the batch, and b dense along it or the same throughout.
bool sb_suits_lanes(int64_t batch, int64_t columns);
void sb_run_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b);
// Computes c = a b in float64. All three have the same leading dimensions.
void sb_run_float64_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b);
