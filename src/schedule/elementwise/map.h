#pragma once

#include "runtime/kernels/launch.h"

// The operands of a MAP function, as many as it has. The others broadcast to the first.
typedef struct sb_map_operands {
    sb_tensor tensors[MAP_MAX_OPERANDS];
} sb_map_operands;
#define SB_TENSORS(...) (&(const sb_map_operands){{__VA_ARGS__}})
void sb_map(sb_call *call, sb_task task, const sb_map_operands *operands);
// For a function that makes up to that many loop iterations.
void sb_map_looping(sb_call *call, sb_task task, const sb_map_operands *operands,
                    int64_t iterations);
// The strides of the first `count` operands along a row. sb_map keeps them if all are 0 or 1.
void sb_map_column_strides(int64_t *strides, const sb_map_operands *operands, int count);
