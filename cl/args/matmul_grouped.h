// Arguments of the grouped matmul, whose operands the kernels see as [groups, rows, columns]. One
// that all groups divide among them has a batch stride of 0.
#pragma once

#include "matmul.h"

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
