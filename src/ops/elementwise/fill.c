// Fills a tensor with one value, or with evenly spaced values.
#include "ops/compose.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"

#include <inttypes.h>

sb_status sb_fill(sb_context *context, sb_tensor y, float value) {
    sb_call call = sb_call_begin(context, "sb_fill");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_run_fill(&call, y, sb_float_bits(value));
    return sb_call_end(&call);
}

// Returns the type whose range bounds the integers that may be stored in `dtype`.
static sb_dtype bounding_type(sb_dtype dtype) {
    return sb_dtype_is(dtype, SB_INTEGERS) ? dtype : SB_INT64;
}

static bool fits(int64_t value, sb_dtype dtype) {
    return value >= sb_dtype_lowest(dtype) && value <= sb_dtype_highest(dtype);
}

sb_status sb_fill_int64(sb_context *context, sb_tensor y, int64_t value) {
    sb_call call = sb_call_begin(context, "sb_fill_int64");
    sb_check(&call, "y", y, y.dtype, SB_OUT);
    sb_require(&call, fits(value, bounding_type(y.dtype)), "%" PRId64 " does not fit %s", value,
               sb_dtype_name(y.dtype));
    sb_run_fill_converted(&call, y, (uint64_t)value, SB_INT64);
    return sb_call_end(&call);
}

sb_status sb_fill_float64(sb_context *context, sb_tensor y, double value) {
    sb_call call = sb_call_begin(context, "sb_fill_float64");
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_run_fill_converted(&call, y, sb_double_bits(value), SB_FLOAT64);
    return sb_call_end(&call);
}

// This computes in unsigned numbers, because the distance between two int64 values may not fit one.
static bool range_fits(int64_t count, int64_t start, int64_t step, sb_dtype dtype) {
    if (!fits(start, dtype) || count < 2 || step == 0)
        return fits(start, dtype);
    uint64_t room = step > 0 ? (uint64_t)sb_dtype_highest(dtype) - (uint64_t)start
                             : (uint64_t)start - (uint64_t)sb_dtype_lowest(dtype);
    uint64_t distance = step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
    return (uint64_t)(count - 1) <= room / distance;
}

sb_status sb_arange(sb_context *context, sb_tensor y, int64_t start, int64_t step) {
    sb_call call = sb_call_begin(context, "sb_arange");
    sb_check_kind(&call, "y", y, SB_INTEGERS | TYPE_KIND_FLOAT, SB_OUT);
    sb_check_rank(&call, "y", y, 1, 1);
    sb_dtype bounds = bounding_type(y.dtype);
    sb_require(&call, range_fits(y.shape[0], start, step, bounds),
               "%" PRId64 " values from %" PRId64 " in steps of %" PRId64 " do not fit %s",
               y.shape[0], start, step, sb_dtype_name(bounds));
    sb_launch_grid(&call,
                   SB_TASK(arange, .y = {&y}, .stride = y.strides[0], .start = (uint64_t)start,
                           .step = (uint64_t)step, .type = y.dtype),
                   (sb_grid){.rows = 1, .columns = y.shape[0]});
    return sb_call_end(&call);
}

// The first half counts up from start and the second down from end, so that both ends are exact.
sb_status sb_linspace(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end) {
    sb_call call = sb_call_begin(context, "sb_linspace");
    sb_check_any_float(&call, "y", y, SB_OUT, 1, y.shape);
    sb_check_any_float(&call, "start", start, SB_IN, 0, NULL);
    sb_check_any_float(&call, "end", end, SB_IN, 0, NULL);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_dtype type = sb_working_type(y);
    const int64_t n = y.shape[0], from_start = (n + 1) / 2, from_end = n - from_start;
    start = sb_as_type(&call, start, type);
    end = sb_as_type(&call, end, type);
    const sb_tensor length = sb_binary(&call, sb_subtract, end, start);
    const sb_tensor step = sb_with_number(&call, sb_divide, length, (double)sb_larger(n - 1, 1));
    SB_STEP(&call, sb_fma, sb_slice(y, 0, 0, from_start), sb_sequence(&call, type, 0, from_start),
            step, start);
    SB_STEP(&call, sb_fma, sb_slice(y, 0, from_start, from_end),
            sb_sequence(&call, type, 1 - from_end, from_end), step, end);
    return sb_call_end(&call);
}
