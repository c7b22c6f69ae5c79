// Arguments of places.cl.
#ifndef SB_CL_ARGS_PLACES_H
#define SB_CL_ARGS_PLACES_H

#include "types.h"

typedef struct offsets_args {
    launch_plan plan;
    tensor_arg y; // [outer, middle, inner]
    i64 middle;
    u32 start, outer_step, middle_step, inner_step; // modulo 2^32
} offsets_args;

typedef struct arange_args {
    launch_plan plan;
    tensor_arg y;
    i64 stride;      // of y
    u64 start, step; // in two's complement
    u32 type, unused;
} arange_args;

typedef struct where_scalars {
    u32 test; // WHERE_ flags
} where_scalars;

typedef struct sort_key_scalars {
    u32 flip; // all ones for a descending order
} sort_key_scalars;

typedef struct position_scalars {
    u32 row_length;
} position_scalars;

#endif
