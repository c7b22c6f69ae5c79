// Handles the common distributions. Each op takes one integer from PyTorch's generator as its
// Philox seed, so seeding, saving and forking that generator all work as usual.
#include "torch/tensors.h"

#include <math.h>

static sb_aten_value real(double value) {
    return (sb_aten_value){.kind = SB_ATEN_REAL, .real = value};
}

// Returns a number or a tensor as a tensor of that type.
static sb_tensor as_tensor(sb_aten_call *call, sb_dtype dtype, sb_aten_value x) {
    return sb_aten_is_number(&x) ? sb_aten_number(call, dtype, &x)
                                 : sb_aten_cast(call, x.tensor, dtype);
}

// Returns whether a number, or every element of a tensor, lies in the range. For a tensor it waits.
static bool is_within(sb_aten_call *call, const sb_aten_value *x, double low, double high) {
    double extremes[2] = {x->real, x->real};
    if (x->kind == SB_ATEN_TENSOR && sb_element_count(x->tensor) > 0) {
        const sb_tensor found = sb_aten_new(call, x->tensor.dtype, SB_SHAPE(2));
        SB_ATEN_RUN(call, sb_min, sb_select(found, 0, 0), x->tensor, SB_ALL_AXES);
        SB_ATEN_RUN(call, sb_max, sb_select(found, 0, 1), x->tensor, SB_ALL_AXES);
        SB_ATEN_RUN(call, sb_read, extremes, sizeof extremes,
                    sb_aten_cast(call, found, SB_FLOAT64));
    }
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

static void require_floats(sb_aten_call *call, sb_tensor y) {
    if (!sb_aten_is_float(y.dtype))
        sb_aten_refuse(call, "in torch.%s", sb_dtype_name(y.dtype));
}

// Returns y, or a temporary if y has another type. 16-bit samples are the float32 ones, rounded.
static sb_tensor in_float32(sb_aten_call *call, sb_tensor y) {
    return y.dtype == SB_FLOAT32 ? y : sb_aten_new_shaped(call, SB_FLOAT32, y);
}

static void sample_in_float64(sb_aten_call *call, sb_tensor y, sb_distribution distribution,
                              sb_aten_value a, sb_aten_value b) {
    SB_ATEN_RUN(call, sb_random_sample, y, distribution, as_tensor(call, SB_FLOAT64, a),
                as_tensor(call, SB_FLOAT64, b), sb_aten_random(call));
}

// ---- Uniform ----

static sb_tensor uniform(sb_aten_call *call, sb_tensor y, double low, double high) {
    sb_aten_require(call, high - low >= 0 && high - low < 0x1p128, SB_CAUSE_VALUE,
                    "cannot draw uniformly from %g to %g", low, high);
    require_floats(call, y);
    if (y.dtype == SB_FLOAT64) {
        sample_in_float64(call, y, SB_UNIFORM, real(low), real(high));
        return y;
    }
    const sb_tensor samples = in_float32(call, y);
    SB_ATEN_RUN(call, sb_random_uniform, samples, (float)low, (float)high, sb_aten_random(call));
    if (sb_aten_is_half(y.dtype)) {
        // What rounds up to the end of the range goes to its start.
        const sb_aten_value start = real(low);
        const sb_tensor is_end = sb_aten_new_shaped(call, SB_BOOL, y);
        sb_aten_require_fit(call, y.dtype, &start);
        sb_aten_copy(call, y, samples);
        SB_ATEN_RUN(call, sb_equal, is_end, y, as_tensor(call, y.dtype, real(high)));
        SB_ATEN_RUN(call, sb_where, y, is_end, as_tensor(call, y.dtype, start), y);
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

static sb_tensor normal(sb_aten_call *call, sb_tensor y, sb_aten_value mean, sb_aten_value std) {
    require_floats(call, y);
    sb_aten_require(call, is_within(call, &std, 0, INFINITY), SB_CAUSE_VALUE,
                    "the standard deviation of a normal distribution must not be negative");
    if (y.dtype == SB_FLOAT64) {
        sample_in_float64(call, y, SB_NORMAL, mean, std);
        return y;
    }
    const sb_tensor samples = in_float32(call, y);
    if (scales_at_once(&mean, &std)) {
        SB_ATEN_RUN(call, sb_random_normal, samples, (float)mean.real, (float)std.real,
                    sb_aten_random(call));
    } else {
        SB_ATEN_RUN(call, sb_random_normal, samples, 0, 1, sb_aten_random(call));
        SB_ATEN_RUN(call, sb_fma, samples, samples, as_tensor(call, SB_FLOAT32, std),
                    as_tensor(call, SB_FLOAT32, mean));
    }
    sb_aten_copy(call, y, samples);
    return y;
}

static sb_tensor result_of_moments(sb_aten_call *call, const sb_aten_value *mean,
                                   const sb_aten_value *std) {
    const sb_dtype common = sb_aten_result_type(call, (const sb_aten_value *[]){mean, std}, 2);
    return sb_aten_new_shaped(call, sb_aten_is_float(common) ? common : call->default_dtype,
                              sb_aten_is_number(mean) ? std->tensor
                              : sb_aten_is_number(std)
                                  ? mean->tensor
                                  : sb_broadcast_shape(mean->tensor, std->tensor));
}

SB_ATEN_HANDLER(normal, self, mean, std, size, dtype) {
    const sb_tensor y = call->is_in_place ? args->self.tensor
                        : sb_aten_is_given(&args->size)
                            ? result_of_size(call, args->dtype.dtype, &args->size)
                            : result_of_moments(call, &args->mean, &args->std);
    sb_aten_return(call, normal(call, y, args->mean, args->std));
}

SB_ATEN_HANDLER(randn, size, dtype) {
    const sb_tensor y = result_of_size(call, args->dtype.dtype, &args->size);
    sb_aten_return(call, normal(call, y, real(0), real(1)));
}

SB_ATEN_HANDLER(randn_like, self, dtype, memory_format) {
    const sb_tensor y = result_like(call, args->dtype.dtype, args->self.tensor);
    sb_aten_return(call, normal(call, y, real(0), real(1)));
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
    const sb_dtype common = sb_aten_result_type(call, (const sb_aten_value *[]){&u, p}, 2);
    const sb_tensor is_success = sb_aten_new_shaped(call, SB_BOOL, y);
    SB_ATEN_RUN(call, sb_less, is_success, as_tensor(call, common, u), as_tensor(call, common, *p));
    sb_aten_copy(call, y, is_success);
    sb_aten_return(call, y);
}

// A sample is above zero and finite, as callers take its logarithm or divide by it.
SB_ATEN_HANDLER(exponential, self, lambd) {
    const double rate = args->lambd.real;
    sb_aten_require(call, rate > 0, SB_CAUSE_VALUE,
                    "the rate of an exponential distribution must be above zero");
    const sb_tensor y = result_like(call, SB_ABSENT, args->self.tensor);
    require_floats(call, y);
    if (y.dtype == SB_FLOAT64) {
        sample_in_float64(call, y, SB_EXPONENTIAL, real(rate), (sb_aten_value){0});
    } else {
        const sb_tensor samples = in_float32(call, y);
        SB_ATEN_RUN(call, sb_random_exponential, samples, (float)rate, sb_aten_random(call));
        sb_aten_copy(call, y, samples);
    }
    sb_aten_return(call, y);
}
