// Arguments of hashing.cl.
#pragma once

#include "types.h"

typedef struct hash_args {
    launch_plan plan;
    tensor_arg keys; // [n, count]
    tensor_arg ids;  // [n, 2]: the low and the high word
    u32 count, table_rows, seed;
    i32 unused;
} hash_args;
