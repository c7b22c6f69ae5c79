#pragma once

#include "schedule/layout.h"

// What a sum adds up. The tensors that are present decide the TERMS_ constant.
typedef struct sb_terms {
    sb_tensor x, factors;
    // Dense float32. With an inner of 1 they are [outer], and else the strides say where.
    sb_tensor means, inverses;
    statistic_strides strides;
} sb_terms;
// With inverses, plain_sums may be present: it is float32, and gets the sum of x.
void sb_run_sum_of_terms(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                         sb_reduction shape);
// The sum of a, or of a * b where b is present.
void sb_run_sum(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_reduction shape);
// Either output may be absent.
void sb_run_extreme(sb_call *call, sb_tensor y, sb_tensor places, sb_tensor x, sb_reduction shape,
                    bool minimum);

// `operation` is a REDUCE_ constant. An extreme's y has the type of x, or is absent; its places are
// optional, and of any integer type.
void sb_run_typed_reduce(sb_call *call, sb_tensor y, sb_tensor places, sb_tensor x,
                         sb_reduction shape, uint32_t operation);
// For any but REDUCE_ANY and REDUCE_ALL. y may be x.
void sb_run_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape, uint32_t operation);
