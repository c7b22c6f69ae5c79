// Dropout, and the checks of its arguments, for other ops.
#pragma once

#include "runtime/kernels/launch.h"

// Says which words a tensor's rows take, and what may be skipped, as random_args describes.
typedef struct sb_random_rows {
    int64_t length, run, run_words;
    sb_tensor bound;
    int64_t needed;
} sb_random_rows;
// y and x are dense float32, and element 0 takes word source.offset.
void sb_run_dropout(sb_call *call, sb_tensor y, sb_tensor x, float p, sb_random source,
                    sb_random_rows layout);
random_distribution sb_dropout_rule(float p);
// Checks that the stream has `count` words left.
void sb_check_words(sb_call *call, sb_random source, int64_t count);
void sb_check_probability(sb_call *call, const char *name, float p);
