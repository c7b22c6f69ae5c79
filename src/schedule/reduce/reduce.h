// The launches of reductions. Operands are dense: x is [outer, n, inner], and a result is
// [outer, inner]. An operation is a REDUCE_ constant, unless its function names others.
#pragma once

#include "schedule/layout.h"

// The terms of a float32 sum. The tensors that are present decide the TERMS_ constant.
typedef struct sb_terms {
    sb_tensor x, factors;
    // The means and the inverse standard deviations are float32. They are [outer] where inner is 1,
    // and otherwise the strides locate them.
    sb_tensor means, inverses;
    statistic_strides strides;
    bool sums_factors;     // The terms are the factors alone.
    bool has_strided_rows; // The terms are x[outer, n] alone, which sb_sums_strided_rows accepts.
} sb_terms;
// Returns whether a sum reads the view x[rows, n] in place as fast as it would read a dense copy.
bool sb_sums_strided_rows(const sb_call *call, sb_tensor x);
// Returns the terms with which one more sum continues both results of sb_run_sum_of_terms.
sb_terms sb_terms_of_sums(sb_tensor sums, sb_tensor plain_sums);
// Sums the terms. If they have inverses or sums_factors, the optional float32 plain_sums gets the
// sums of x.
void sb_run_sum_of_terms(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                         sb_reduction shape);
// Sums a in float32, or a * b if b is present.
void sb_run_sum(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_reduction shape);
// Finds the maxima or minima of float32 or 16-bit floats, and their int32 indices. Either output
// may be absent.
void sb_run_extreme(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x, sb_reduction shape,
                    uint32_t operation);

// Reduces integers and bools, or finds the extremes of any type. For an extreme, y has the type of
// x or is absent, and the optional indices have any integer type.
void sb_run_typed_reduce(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x,
                         sb_reduction shape, uint32_t operation);
// Scans with any operation but REDUCE_ANY and REDUCE_ALL. y has the shape of x, and may be x.
void sb_run_typed_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                       uint32_t operation);

// Reduces any floats with F64_ADD or F64_MULTIPLY. Returns float64 scratch [outer, 1, inner].
sb_tensor sb_run_tree(sb_call *call, sb_tensor x, sb_reduction shape, uint32_t operation);
// Does the same, and rounds the results into y, which has any strides and any float type.
void sb_run_tree_into(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                      uint32_t operation);
// Reduces each prefix of x with F64_ADD, F64_MULTIPLY or F64_LOGADDEXP, into a dense y of x's type.
void sb_run_tree_scan(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape,
                      uint32_t operation);
