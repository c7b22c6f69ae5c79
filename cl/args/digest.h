// Arguments of digest.cl.
#ifndef SB_CL_ARGS_DIGEST_H
#define SB_CL_ARGS_DIGEST_H

#include "types.h"

typedef struct digest_args {
    launch_plan plan;
    tensor_arg sums, x;
    i64 n;
} digest_args;

#endif
