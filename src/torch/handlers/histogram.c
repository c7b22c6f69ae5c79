// Handles the ops that count elements into bins.
#include "torch/handlers/reduce.h"

#include <math.h>

// Returns y[count], to which each element of bins[n] has added its weight, or 1 without weights.
static sb_tensor tally(sb_aten_call *call, sb_tensor bins, int64_t count, sb_tensor weights) {
    if (!sb_is_present(weights))
        weights = sb_aten_integer(call, SB_INT64, 1);
    const sb_tensor y = sb_aten_new(call, weights.dtype, 1, &count);
    SB_ATEN_RUN(call, sb_fill_int64, y, 0);
    SB_ATEN_RUN(call, sb_scatter_along, y, bins, weights, 0, SB_INDEX_ADD);
    return y;
}

SB_ATEN_HANDLER(bincount, self, weights, minlength) {
    sb_tensor x = args->self.tensor, weights = args->weights.tensor;
    const int64_t fewest = args->minlength.integer;
    sb_aten_require(call, !sb_aten_is_float(x.dtype) && x.dtype != SB_BOOL, SB_CAUSE_DTYPE,
                    "bincount needs integers, and has %s", sb_dtype_name(x.dtype));
    sb_aten_require(call,
                    x.rank == 1 && (!sb_is_present(weights) || sb_aten_same_shape(x, weights)),
                    SB_CAUSE_SHAPE, "bincount needs a vector, and weights of the same length");
    sb_aten_require(call, fewest >= 0, SB_CAUSE_VALUE, "minlength must not be negative");
    int64_t ends[2] = {0, -1};
    sb_aten_read_extremes(call, ends, SB_INT64, x);
    if (!sb_aten_require(call, ends[0] >= 0 && ends[1] < INT64_MAX, SB_CAUSE_VALUE,
                         "bincount needs integers from 0 to 2^63 - 2, and has %lld to %lld",
                         (long long)ends[0], (long long)ends[1]))
        return;
    if (x.dtype != SB_INT32)
        x = sb_aten_cast(call, x, SB_INT64);
    if (!sb_aten_is_float(weights.dtype))
        weights = sb_aten_cast(call, weights, SB_FLOAT64);
    sb_aten_return(call, tally(call, x, ends[1] < fewest ? fewest : ends[1] + 1, weights));
}

// Returns integers as floats that are wide enough to give each its exact bin, which is
// (x - low) * count / (high - low), rounded down.
static sb_tensor as_exact_floats(sb_aten_call *call, sb_tensor x, double low, double high,
                                 int64_t count) {
    const double largest = fmax(fmax(-low, high), (high - low) * ((double)count + 1));
    if (largest >= 0x1p52)
        sb_aten_refuse(call, "for integers whose range, times the bins, reaches 2^52");
    return sb_aten_cast(call, x, largest < 0x1p23 ? SB_FLOAT32 : SB_FLOAT64);
}

// PyTorch takes integers only on a GPU. As it does there, this rounds their range toward zero.
SB_ATEN_HANDLER(histc, self, bins, min, max) {
    sb_tensor x = args->self.tensor;
    const sb_dtype dtype = x.dtype;
    const bool is_float = sb_aten_is_float(dtype);
    const int64_t count = args->bins.integer;
    sb_aten_require(call, dtype != SB_BOOL, SB_CAUSE_DTYPE, "histc does not take bool");
    sb_aten_require(call, count > 0 && count < INT32_MAX, SB_CAUSE_VALUE,
                    "bins is %lld, and must be from 1 to 2^31 - 2", (long long)count);
    double ends[2] = {is_float ? args->min.real : trunc(args->min.real),
                      is_float ? args->max.real : trunc(args->max.real)};
    if (ends[0] == ends[1])
        sb_aten_read_extremes(call, ends, SB_FLOAT64, x);
    if (!sb_aten_require(call, isfinite(ends[0]) && isfinite(ends[1]) && ends[0] <= ends[1],
                         SB_CAUSE_VALUE, "the range from %g to %g is not finite, or runs backward",
                         ends[0], ends[1]))
        return;
    const double margin = ends[0] == ends[1], low = ends[0] - margin, high = ends[1] + margin;
    x = sb_aten_flatten(call, is_float ? x : as_exact_floats(call, x, low, high, count), 0,
                        SB_MAX_RANK);
    const sb_tensor bins = sb_aten_new_shaped(call, SB_INT32, x);
    SB_ATEN_RUN(call, sb_histogram_bins, bins, x, low, high, count);
    // One more bin takes what lies outside the range.
    const sb_tensor counts = tally(call, bins, count + 1, SB_NONE);
    if (sb_aten_ok(call))
        sb_aten_return(call, sb_aten_cast(call, sb_slice(counts, 0, 0, count), dtype));
}
