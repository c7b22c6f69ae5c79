// The arguments of element-wise kernels: see lib/map.h.
#pragma once

#include "types.h"

#define MAP_OUTER_AXES 4

// Holds a size, a stride or an index for each of the dimensions [block, plane, row, column], and
// for those outside the block, from the innermost. Only a variant with HAS_OUTER_AXES reads those.
typedef struct map_axes {
    i64 block, plane, row, column;
    i64 outer[MAP_OUTER_AXES];
} map_axes;

#define MAP_MAX_OPERANDS 8

// A kernel uses as many of the operands as its MAP function has.
typedef struct map_args {
    launch_plan plan;
    tensor_arg y, a, b, c, d, e, f, g;
    map_axes sizes, strides[MAP_MAX_OPERANDS];
} map_args;

// With MAP_VEC4S set to one of these, a GPU's work-item takes four aligned neighbouring elements.
#define VEC4S_FLAT 1      // every operand is one dense row
#define VEC4S_IN_ROWS 2   // each is dense along the rows, or repeats one element there
#define VEC4S_WITH_REST 3 // as VEC4S_IN_ROWS, for a single row that ends within a vec4

// FIXED_STRIDES has each operand's stride along a row, with that of y in the lowest bits.
#define BITS_A_STRIDE 2
#define LARGEST_FIXED_STRIDE 2

// ---- Scalars, which a kernel takes as a second struct. ----

// A typed MAP function (lib/typed_map.h) takes these scalars, or others that also start with
// `types` and `operation`.
#define BITS_A_TYPE 4
typedef struct typed_scalars {
    u32 types;     // the operands' TYPE_ constants, with that of y in the lowest bits
    u32 operation; // which of the function's operations, if it has several
    u64 value;     // a fill's element, or a division's number in the fault record
} typed_scalars;

typedef struct fill_scalars {
    u32 bits;
} fill_scalars;

typedef struct value_scalars {
    real_arg value;
} value_scalars;

typedef struct rstd_scalars {
    real_arg count, epsilon;
} rstd_scalars;

typedef struct running_scalars {
    real_arg count, momentum;
} running_scalars;
