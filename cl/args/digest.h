// Arguments of digest.cl.
#pragma once

#include "types.h"

typedef struct digest_args {
    launch_plan plan;
    tensor_arg sums, x;
    i64 n;
} digest_args;
