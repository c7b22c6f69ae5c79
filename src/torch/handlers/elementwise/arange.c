// Handles torch.arange.
#include "torch/handlers/elementwise/arithmetic.h"

#include <math.h>

typedef struct {
    const sb_aten_value *start, *end, *step;
    bool is_whole; // none of the three is a float
} range;

static int64_t count_of(sb_aten_call *call, range r) {
    const double start = r.start->real, end = r.end->real, step = r.step->real;
    const bool is_ordered = !r.is_whole ? (step > 0 ? end >= start : end <= start)
                            : step > 0  ? r.end->integer >= r.start->integer
                                        : r.end->integer <= r.start->integer;
    sb_aten_require(call, step > 0 || step < 0, SB_CAUSE_VALUE, "step must be nonzero");
    if (!sb_aten_require(call, is_ordered && isfinite(start) && isfinite(end), SB_CAUSE_VALUE,
                         "steps of %g do not lead from %g to %g", step, start, end))
        return 0;
    const double count = ceil((end - start) / step);
    if (!sb_aten_require(call, count < 0x1p62, SB_CAUSE_VALUE, "a range of %g elements is too long",
                         count))
        return 0;
    if (!r.is_whole)
        return (int64_t)count;
    // The distance between two int64 values may not fit one.
    const uint64_t rise = (uint64_t)r.end->integer - (uint64_t)r.start->integer;
    const uint64_t distance = step > 0 ? rise : 0 - rise;
    const uint64_t stride = step > 0 ? (uint64_t)r.step->integer : 0 - (uint64_t)r.step->integer;
    return (int64_t)(distance / stride + (distance % stride != 0));
}

// Each element is computed in float64 and rounded once. Rounding the step first would move a whole
// number such as 15 * (1000 / 30) to the float below it. Float32 is enough if it holds all the
// operands, and a GPU is slow in float64.
static sb_tensor float_range(sb_aten_call *call, range r, sb_dtype dtype) {
    const int64_t count = count_of(call, r);
    const double start = r.start->real, step = r.step->real;
    const bool fits = count <= 1 << 24 && (float)start == start && (float)step == step;
    const sb_tensor indices = sb_aten_new(call, fits ? dtype : SB_FLOAT64, 1, &count);
    SB_ATEN_RUN(call, sb_arange, indices, 0, 1);
    if (start == 0 && step == 1)
        return sb_aten_cast(call, indices, dtype);
    return sb_aten_cast(call, sb_aten_affine(call, NULL, SB_ATEN_OF_TENSOR(indices), step, start),
                        dtype);
}

SB_ATEN_HANDLER(arange, start, end, step, dtype) {
    static const sb_aten_value zero = {.kind = SB_ATEN_INTEGER};
    static const sb_aten_value one = {.kind = SB_ATEN_INTEGER, .integer = 1, .real = 1};
    range r = {.start = sb_aten_is_given(&args->start) ? &args->start : &zero,
               .end = &args->end,
               .step = sb_aten_is_given(&args->step) ? &args->step : &one};
    r.is_whole = r.start->kind != SB_ATEN_REAL && r.end->kind != SB_ATEN_REAL &&
                 r.step->kind != SB_ATEN_REAL;
    const sb_dtype usual = r.is_whole ? SB_INT64 : call->default_dtype;
    const sb_dtype dtype = args->dtype.dtype ? args->dtype.dtype : usual;
    if (sb_aten_is_float(dtype)) {
        sb_aten_return(call, float_range(call, r, dtype));
    } else if (!r.is_whole || dtype == SB_BOOL) {
        sb_aten_leave_to_pytorch(call);
    } else {
        const int64_t count = count_of(call, r);
        const sb_tensor y = sb_aten_new(call, dtype, 1, &count);
        SB_ATEN_RUN(call, sb_arange, y, r.start->integer, r.step->integer);
        sb_aten_return(call, y);
    }
}
