// Arguments of optimizer.cl.
#pragma once

#include "rows.h"

// An entry has one tensor of each operand. Chunks are numbered through the whole list.
typedef struct list_entry {
    i64 first_chunk, count;
    i64 offsets[LIST_OPERANDS];
    i32 buffers[LIST_OPERANDS]; // indices into the kernel's BUFFER_LIST
} list_entry;

typedef struct list_args {
    launch_plan plan;
    row_shape shape;    // of the kernel that sums
    tensor_arg entries; // list_entry[entry_count]
    tensor_arg shared;  // the factor, the flag, or the sums of the chunks
    i64 entry_count, chunk_length;
} list_args;

typedef struct adam_scalars {
    real_arg first_rate, second_rate; // 1 - beta1, and 1 - beta2
    real_arg beta2, root_correction, epsilon, step_size;
    real_arg decay;                       // times the weight, added to the gradient
    real_arg shrink_before, shrink_after; // times the weight, around the update
} adam_scalars;

typedef struct sgd_scalars {
    real_arg rate, momentum, decay;
    i32 nesterov;
} sgd_scalars;
