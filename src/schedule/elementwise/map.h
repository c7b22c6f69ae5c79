// Launches the element-wise kernels of cl/lib/map.h, on operands that are already checked.
#pragma once

#include "runtime/kernels/launch.h"

// Holds as many operands as a MAP function has. They all broadcast to the shape of the first.
typedef struct sb_map_operands {
    sb_tensor tensors[MAP_MAX_OPERANDS];
} sb_map_operands;
#define SB_TENSORS(...) (&(const sb_map_operands){{__VA_ARGS__}})
void sb_map(sb_call *call, sb_task task, const sb_map_operands *operands);
// Launches a MAP function that runs up to that many loop iterations for one span.
void sb_map_looping(sb_call *call, sb_task task, const sb_map_operands *operands,
                    int64_t iterations);
// Gives the strides of the first `count` operands along a row. sb_map keeps them if all are 0 or 1.
void sb_map_column_strides(int64_t *strides, const sb_map_operands *operands, int count);
