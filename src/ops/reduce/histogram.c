// The bins and densities of histograms. The caller counts the bins with a scatter-add.
#include "ops/compose.h"
#include "ops/index/indices.h"

#include <inttypes.h>
#include <math.h>
#include <samebits/statistics.h>

sb_status sb_histogram_bins(sb_context *context, sb_tensor bins, sb_tensor x, double low,
                            double high, int64_t count) {
    sb_call call = sb_call_begin(context, "sb_histogram_bins");
    sb_check_kind(&call, "x", x, TYPE_KIND_FLOAT, SB_IN);
    sb_check_indices(&call, "bins", bins, SB_OUT);
    sb_check_shape(&call, "bins", bins, x.rank, x.shape);
    sb_require(&call, isfinite(low) && isfinite(high) && low < high,
               "the range from %g to %g must be finite, and rise", low, high);
    sb_require(&call, count > 0 && count <= INT32_MAX,
               "there are %" PRId64 " bins, and must be from 1 to 2^31 - 1", count);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    x = sb_as_type(&call, x, sb_working_type(x));
    const sb_tensor first = sb_number(&call, x.dtype, low), last = sb_number(&call, x.dtype, high);
    const sb_tensor positions = sb_binary(&call, sb_subtract, x, first);
    SB_STEP(&call, sb_multiply, positions, positions, sb_number(&call, x.dtype, (double)count));
    SB_STEP(&call, sb_divide, positions, positions, sb_binary(&call, sb_subtract, last, first));
    sb_store(&call, bins, positions);
    SB_STEP(&call, sb_minimum, bins, bins, sb_number(&call, bins.dtype, (double)(count - 1)));
    const sb_tensor is_inside = sb_compared(&call, sb_greater_equal, x, first);
    SB_STEP(&call, sb_logical_and, is_inside, is_inside,
            sb_compared(&call, sb_less_equal, x, last));
    SB_STEP(&call, sb_where, bins, is_inside, bins, sb_number(&call, bins.dtype, (double)count));
    return sb_call_end(&call);
}

sb_status sb_histogram_density(sb_context *context, sb_tensor y, sb_tensor counts,
                               sb_tensor edges) {
    sb_call call = sb_call_begin(context, "sb_histogram_density");
    sb_check_any_float(&call, "y", y, SB_OUT, 1, y.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const int64_t n = y.shape[0];
    sb_check_any_float(&call, "counts", counts, SB_IN, 1, &n);
    sb_check_any_float(&call, "edges", edges, SB_IN, SB_SHAPE(n + 1));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    counts = sb_as_type(&call, counts, sb_working_type(y));
    edges = sb_as_type(&call, edges, counts.dtype);
    const sb_tensor shares =
        sb_binary(&call, sb_divide, counts, sb_reduced(&call, sb_sum, counts, 0));
    SB_STEP(&call, sb_divide, y, shares,
            sb_binary(&call, sb_subtract, sb_slice(edges, 0, 1, n), sb_slice(edges, 0, 0, n)));
    return sb_call_end(&call);
}
