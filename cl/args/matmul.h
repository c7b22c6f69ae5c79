// Arguments of the kernels that compute C[batch, m, n] from A[batch, m, k] and B[batch, k, n].
#pragma once

#include "skip.h"

typedef struct matrix_strides {
    i64 batch, row, column;
} matrix_strides;

// On a GPU, batch axes whose strides do not merge are counted as one. After every periods[i]
// matrices, each operand skips its jump i of further elements. Periods past `count` are 0.
#define MAX_JUMPS 5
typedef struct batch_jumps {
    i64 a[MAX_JUMPS], b[MAX_JUMPS], c[MAX_JUMPS];
    i32 periods[MAX_JUMPS];
    i32 count;
} batch_jumps;

typedef struct matmul_sizes {
    i64 m, n, k;
} matmul_sizes;

// The epilogue makes an element of C from its finished sum t, as alpha t + beta C + bias.
typedef struct epilogue_args {
    matrix_strides c_strides;
    i64 slice_stride; // from the C of one slice of k to that of the next
    matrix_strides bias_strides;
    real_arg alpha, beta;
    i32 adds_c;
    i32 unused;
} epilogue_args;

// Says how matmul_blocks walks its operands. matmul_column takes only `tiles`, of one vector each.
typedef struct blocks_args {
    i64 a_tile_stride;  // A may be packed
    i32 tiles, panels;  // down and across one work-item's block
    i32 has_dense_rows; // C has dense rows, and the bias is one dense row
    i32 stores_columns; // if INDIRECT: C is better stored column by column
} blocks_args;

typedef struct gemm_args {
    launch_plan plan;
    tensor_arg c, a, b, bias;
    tensor_arg a_rows, a_columns; // if INDIRECT: the offset of each row and each column of A
    tensor_arg b_rows, b_columns; // optional: the offset of each row and each column of B
    tensor_arg c_lines; // optional: the offset of each column of C on a GPU, or row on a CPU
    tensor_arg bound;   // optional, with `needed`: see skip.h
    i64 m, n, k;
    matmul_sizes needed;
    i64 staircase;   // GPU schedule, in one slice: 0, or a KEYS_ARE_ constant of skip.h
    i64 slice_depth; // k is cut into slices of this depth, and each goes to a C of its own
    i64 lead_depth;  // GPU schedule: the first slice is deeper by this multiple of K_BLOCK
    matrix_strides a_strides, b_strides;
    batch_jumps jumps;
    epilogue_args epilogue;
    blocks_args blocks;
    i32 a_along_k, b_along_k; // GPU schedule: whether neighbours in k lie closer than those across
} gemm_args;

typedef struct matmul_slices_args {
    launch_plan plan;
    tensor_arg c, bias;
    tensor_arg sums;    // [slices, batch * m, n]
    tensor_arg carry;   // optional: the total of earlier slices
    tensor_arg c_lines; // as in gemm_args
    tensor_arg bound;
    matmul_sizes needed; // with k in slices
    i64 m, slices;
    batch_jumps jumps;
    epilogue_args epilogue;
} matmul_slices_args;

typedef struct pack_args {
    launch_plan plan;
    tensor_arg panels; // [batch, panels, k, width]
    tensor_arg x;      // [batch, k, n]
    i64 n;
    matrix_strides strides;
} pack_args;

// The padding of a convolution's operand.
typedef struct pad_planes_args {
    launch_plan plan;
    tensor_arg y; // [batch, channels, height, width], dense
    tensor_arg x; // [batch, channels, x_height, x_width]
    i64 channels, height;
    i64 x_height, x_width, top, left;
    i64 batch_stride, channel_stride, row_stride, column_stride; // of x
} pad_planes_args;

typedef struct matmul_float64_args {
    launch_plan plan;
    tensor_arg c; // [batch, m, panels, lanes], to which a b is added
    tensor_arg a; // [batch, m, k]
    tensor_arg b; // [batch, panels, k, lanes]
    i64 m, k, panels;
    i64 first_k, end_k;
} matmul_float64_args;

// Arguments of the grouped matmul, whose operands the kernels see as [groups, rows, columns]. One
// that all groups divide among them has a batch stride of 0.

// On a CPU, a work-item computes a block of this many register tiles down, by this many across.
#define GROUPED_TILES 16
#define GROUPED_PANELS 8

typedef struct grouped_matmul_args {
    launch_plan plan;
    tensor_arg c, a, b;
    tensor_arg ends; // int32[groups], each from 0 to the length of the divided axis
    i64 groups, m, n, k;
    matrix_strides c_strides, a_strides, b_strides;
    i32 divides_k;            // and otherwise the groups divide m
    i32 a_along_k, b_along_k; // GPU schedule: as in gemm_args
    i32 unused;
} grouped_matmul_args;
