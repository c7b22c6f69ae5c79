// Handles the common distributions. Each op takes one integer from PyTorch's generator as its
// Philox seed, so seeding, saving and forking that generator all work as usual.
#include "torch/handlers/elementwise/operands.h"
#include "torch/handlers/reduce.h"

#include <math.h>

// Returns whether a number, or every element of a tensor, lies in the range. For a tensor it waits.
static bool is_within(sb_aten_call *call, const sb_aten_value *x, double low, double high) {
    double extremes[2] = {x->real, x->real};
    sb_aten_read_extremes(call, extremes, SB_FLOAT64, x->tensor);
    return extremes[0] >= low && extremes[1] <= high;
}

// Returns the tensor that takes the result: x in the in-place form, or else a new row-major one.
static sb_tensor result_like(sb_aten_call *call, sb_dtype dtype, sb_tensor x) {
    return call->is_in_place ? x : sb_aten_new_shaped(call, dtype ? dtype : x.dtype, x);
}

static sb_tensor result_of_size(sb_aten_call *call, sb_dtype dtype, const sb_aten_value *size) {
    // PyTorch then fills an empty tensor in place, which the gate flattens.
    if (size->count > SB_MAX_RANK)
        sb_aten_leave_to_pytorch(call);
    return sb_aten_new(call, dtype ? dtype : call->default_dtype, size->count, size->integers);
}

// Returns y, or a temporary if y has another type. 16-bit samples are the float32 ones, rounded.
static sb_tensor in_float32(sb_aten_call *call, sb_tensor y) {
    return y.dtype == SB_FLOAT32 ? y : sb_aten_new_shaped(call, SB_FLOAT32, y);
}

static void sample_in_float64(sb_aten_call *call, sb_tensor y, sb_distribution distribution,
                              const sb_aten_value *a, const sb_aten_value *b) {
    SB_ATEN_RUN(call, sb_random_sample, y, distribution, sb_aten_as_tensor(call, a, SB_FLOAT64),
                sb_aten_as_tensor(call, b, SB_FLOAT64), sb_aten_random(call));
}

// ---- Uniform ----

static sb_tensor uniform(sb_aten_call *call, sb_tensor y, double low, double high) {
    sb_aten_require(call, high - low >= 0 && high - low < 0x1p128, SB_CAUSE_VALUE,
                    "cannot draw uniformly from %g to %g", low, high);
    sb_aten_require_floats(call, y);
    if (y.dtype == SB_FLOAT64) {
        sample_in_float64(call, y, SB_UNIFORM, SB_ATEN_OF_REAL(low), SB_ATEN_OF_REAL(high));
        return y;
    }
    const sb_tensor samples = in_float32(call, y);
    SB_ATEN_RUN(call, sb_random_uniform, samples, (float)low, (float)high, sb_aten_random(call));
    if (sb_aten_is_half(y.dtype)) {
        // What rounds up to the end of the range goes to its start.
        const sb_aten_value *start = SB_ATEN_OF_REAL(low);
        const sb_tensor is_end = sb_aten_new_shaped(call, SB_BOOL, y);
        sb_aten_require_fit(call, y.dtype, start);
        sb_aten_copy(call, y, samples);
        SB_ATEN_RUN(call, sb_equal, is_end, y,
                    sb_aten_as_tensor(call, SB_ATEN_OF_REAL(high), y.dtype));
        SB_ATEN_RUN(call, sb_where, y, is_end, sb_aten_as_tensor(call, start, y.dtype), y);
    }
    return y;
}

SB_ATEN_HANDLER(uniform, self, from, to) {
    const sb_tensor y = result_like(call, SB_ABSENT, args->self.tensor);
    sb_aten_return(call, uniform(call, y, args->from.real, args->to.real));
}

SB_ATEN_HANDLER(rand, size, dtype) {
    sb_aten_return(call, uniform(call, result_of_size(call, args->dtype.dtype, &args->size), 0, 1));
}

SB_ATEN_HANDLER(rand_like, self, dtype, memory_format) {
    const sb_tensor y = result_like(call, args->dtype.dtype, args->self.tensor);
    sb_aten_return(call, uniform(call, y, 0, 1));
}

// ---- Normal ----

// Returns whether the library's own scaling gives the bits of fma(z, std, mean) for a standard z.
// It takes no infinite deviation, and with a mean of -0 it could differ in the sign of a zero.
static bool scales_at_once(const sb_aten_value *mean, const sb_aten_value *std) {
    const float shift = (float)mean->real;
    return sb_aten_is_number(mean) && sb_aten_is_number(std) && isfinite((float)std->real) &&
           !signbit(std->real) && (shift != 0 || !signbit(shift));
}

static sb_tensor normal(sb_aten_call *call, sb_tensor y, const sb_aten_value *mean,
                        const sb_aten_value *std) {
    sb_aten_require_floats(call, y);
    sb_aten_require(call, is_within(call, std, 0, INFINITY), SB_CAUSE_VALUE,
                    "the standard deviation of a normal distribution must not be negative");
    if (y.dtype == SB_FLOAT64) {
        sample_in_float64(call, y, SB_NORMAL, mean, std);
        return y;
    }
    const sb_tensor samples = in_float32(call, y);
    if (scales_at_once(mean, std)) {
        SB_ATEN_RUN(call, sb_random_normal, samples, (float)mean->real, (float)std->real,
                    sb_aten_random(call));
    } else {
        SB_ATEN_RUN(call, sb_random_normal, samples, 0, 1, sb_aten_random(call));
        SB_ATEN_RUN(call, sb_fma, samples, samples, sb_aten_as_tensor(call, std, SB_FLOAT32),
                    sb_aten_as_tensor(call, mean, SB_FLOAT32));
    }
    sb_aten_copy(call, y, samples);
    return y;
}

static sb_tensor result_of_moments(sb_aten_call *call, const sb_aten_value *mean,
                                   const sb_aten_value *std) {
    const sb_dtype common = sb_aten_common_type(call, SB_ATEN_INPUTS(mean, std));
    return sb_aten_new_shaped(call, sb_aten_is_float(common) ? common : call->default_dtype,
                              sb_aten_is_number(mean) ? std->tensor
                              : sb_aten_is_number(std)
                                  ? mean->tensor
                                  : sb_broadcast_shape(mean->tensor, std->tensor));
}

SB_ATEN_HANDLER(normal, self, mean, std, size, dtype) {
    const sb_tensor y =
        sb_aten_is_given(&args->self)   ? result_like(call, SB_ABSENT, args->self.tensor)
        : sb_aten_is_given(&args->size) ? result_of_size(call, args->dtype.dtype, &args->size)
                                        : result_of_moments(call, &args->mean, &args->std);
    sb_aten_return(call, normal(call, y, &args->mean, &args->std));
}

SB_ATEN_HANDLER(randn, size, dtype) {
    const sb_tensor y = result_of_size(call, args->dtype.dtype, &args->size);
    sb_aten_return(call, normal(call, y, SB_ATEN_OF_REAL(0), SB_ATEN_OF_REAL(1)));
}

SB_ATEN_HANDLER(randn_like, self, dtype, memory_format) {
    const sb_tensor y = result_like(call, args->dtype.dtype, args->self.tensor);
    sb_aten_return(call, normal(call, y, SB_ATEN_OF_REAL(0), SB_ATEN_OF_REAL(1)));
}

// ---- Others ----

SB_ATEN_HANDLER(bernoulli, self, p) {
    const sb_aten_value *p = sb_aten_is_given(&args->p) ? &args->p : &args->self;
    sb_aten_require(call, is_within(call, p, 0, 1), SB_CAUSE_VALUE,
                    "a probability must be from 0 to 1");
    const sb_tensor y = result_like(call, SB_ABSENT, args->self.tensor);
    const sb_aten_value u = {.kind = SB_ATEN_TENSOR,
                             .tensor =
                                 uniform(call, sb_aten_new_shaped(call, SB_FLOAT32, y), 0, 1)};
    const sb_dtype common = sb_aten_common_type(call, SB_ATEN_INPUTS(&u, p));
    const sb_tensor is_success = sb_aten_new_shaped(call, SB_BOOL, y);
    SB_ATEN_RUN(call, sb_less, is_success, sb_aten_as_tensor(call, &u, common),
                sb_aten_as_tensor(call, p, common));
    sb_aten_copy(call, y, is_success);
    sb_aten_return(call, y);
}

// A sample is above zero and finite, as callers take its logarithm or divide by it.
SB_ATEN_HANDLER(exponential, self, lambd) {
    const double rate = args->lambd.real;
    sb_aten_require(call, rate > 0, SB_CAUSE_VALUE,
                    "the rate of an exponential distribution must be above zero");
    const sb_tensor y = result_like(call, SB_ABSENT, args->self.tensor);
    sb_aten_require_floats(call, y);
    if (y.dtype == SB_FLOAT64) {
        sample_in_float64(call, y, SB_EXPONENTIAL, SB_ATEN_OF_REAL(rate), NULL);
    } else {
        const sb_tensor samples = in_float32(call, y);
        SB_ATEN_RUN(call, sb_random_exponential, samples, (float)rate, sb_aten_random(call));
        sb_aten_copy(call, y, samples);
    }
    sb_aten_return(call, y);
}
