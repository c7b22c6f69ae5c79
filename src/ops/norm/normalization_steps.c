// Runs each step of a normalisation as a float32 kernel, or as a float64 formula.
#include "ops/norm/normalization_steps.h"
#include "ops/compose.h"
#include "ops/elementwise/arithmetic.h"
#include "schedule/elementwise/copy.h"

#include <samebits/scalar.h>

static bool is_float64(sb_tensor x) {
    return x.dtype == SB_FLOAT64;
}

static sb_tensor float64_number(sb_call *call, double value) {
    return sb_number(call, SB_FLOAT64, value);
}

static sb_tensor float64_or(sb_call *call, sb_tensor x, double neutral) {
    return sb_is_present(x) ? x : float64_number(call, neutral);
}

static sb_tensor float64_normalized(sb_call *call, sb_tensor x, sb_norm_statistics s) {
    return sb_binary(call, sb_multiply, sb_binary(call, sb_subtract, x, s.mean), s.inverse);
}

sb_tensor sb_or_one(sb_call *call, sb_tensor x) {
    return sb_is_present(x) ? x : sb_constant(call, sb_float_bits(1));
}

sb_tensor sb_or_minus_zero(sb_call *call, sb_tensor x) {
    return sb_is_present(x) ? x : sb_constant(call, SB_MINUS_ZERO);
}

// Returns the terms, as [outer, n, inner].
static sb_tensor float64_terms(sb_call *call, sb_terms terms, sb_reduction r) {
    const int64_t shape[] = {r.outer, r.n, r.inner};
    if (terms.sums_factors)
        return sb_reshape(terms.factors, 3, shape);
    const sb_tensor x = sb_reshape(terms.x, 3, shape);
    if (!sb_is_present(terms.means))
        return sb_is_present(terms.factors)
                   ? sb_binary(call, sb_multiply, x, sb_reshape(terms.factors, 3, shape))
                   : x;
    const bool is_for_rows = r.inner == 1 && terms.strides.n == 0;
    const int64_t strides[] = {is_for_rows ? 1 : terms.strides.outer, terms.strides.n,
                               terms.strides.inner};
    const sb_tensor means = sb_strided(terms.means, 0, 3, shape, strides);
    if (!sb_is_present(terms.inverses)) {
        const sb_tensor deviations = sb_binary(call, sb_subtract, x, means);
        return sb_binary(call, sb_multiply, deviations, deviations);
    }
    const sb_norm_statistics s = {means, sb_strided(terms.inverses, 0, 3, shape, strides)};
    return sb_binary(call, sb_multiply, x,
                     float64_normalized(call, sb_reshape(terms.factors, 3, shape), s));
}

void sb_norm_sum(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                 sb_reduction shape) {
    if (!is_float64(y)) {
        sb_run_sum_of_terms(call, y, plain_sums, terms, shape);
        return;
    }
    const uint64_t mark = sb_scratch_mark(call);
    SB_STEP(call, sb_sum, sb_reshape(y, SB_SHAPE(shape.outer, shape.inner)),
            float64_terms(call, terms, shape), 1);
    sb_scratch_release(call, mark);
    if (sb_is_present(plain_sums))
        sb_norm_sum(call, plain_sums, SB_NONE, (sb_terms){.x = terms.x}, shape);
}

void sb_norm_sum_rows(sb_call *call, sb_tensor y, sb_tensor x) {
    if (!sb_is_present(y))
        return;
    const sb_tensor sums = sb_dense_output(call, y);
    sb_norm_sum(call, sums, SB_NONE, (sb_terms){.x = x}, (sb_reduction){1, x.shape[0], x.shape[1]});
    sb_commit_output(call, y, sums);
}

void sb_norm_divide(sb_call *call, sb_tensor y, sb_tensor x, int64_t count) {
    if (is_float64(y))
        SB_STEP(call, sb_divide, y, x, float64_number(call, (double)count));
    else
        sb_run_divide_by(call, y, x, count);
}

void sb_norm_scale(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight) {
    if (is_float64(y))
        SB_STEP(call, sb_multiply, y, x, float64_or(call, weight, 1));
    else
        sb_map(call, SB_MAP(map_multiply), SB_TENSORS(y, x, sb_or_one(call, weight)));
}

void sb_norm_scale_then_shift(sb_call *call, sb_tensor y, sb_tensor z, sb_tensor weight,
                              sb_tensor bias) {
    if (!is_float64(y)) {
        sb_run_multiply_then_add(call, y, z, sb_or_one(call, weight), sb_or_minus_zero(call, bias));
        return;
    }
    sb_norm_scale(call, y, z, weight);
    SB_STEP(call, sb_add, y, y, float64_or(call, bias, -0.0));
}

void sb_norm_inverse(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count, double epsilon) {
    if (!is_float64(y)) {
        sb_map(call,
               SB_MAP_WITH(map_rstd, .count = sb_scalar_from_int(count),
                           .epsilon = sb_narrowed(epsilon)),
               SB_TENSORS(y, squares));
        return;
    }
    sb_norm_divide(call, y, squares, count);
    SB_STEP(call, sb_rsqrt, y, sb_with_number(call, sb_add, y, epsilon));
}

void sb_norm_update(sb_call *call, sb_tensor running, sb_tensor sum, int64_t count,
                    double momentum) {
    if (!sb_is_present(running))
        return;
    if (!is_float64(running)) {
        sb_map(call,
               SB_MAP_WITH(map_update_running, .count = sb_scalar_from_int(count),
                           .momentum = sb_narrowed(momentum)),
               SB_TENSORS(running, sum));
        return;
    }
    const sb_tensor target = sb_with_number(call, sb_divide, sum, (double)count);
    SB_STEP(call, sb_fma, running, float64_number(call, momentum),
            sb_binary(call, sb_subtract, target, running), running);
}

void sb_norm_output(sb_call *call, sb_tensor y, sb_tensor x, sb_norm_statistics statistics,
                    sb_tensor weight, sb_tensor bias) {
    if (is_float64(y))
        SB_STEP(call, sb_fma, y, float64_normalized(call, x, statistics),
                float64_or(call, weight, 1), float64_or(call, bias, -0.0));
    else
        sb_map(call, SB_MAP(map_normalize),
               SB_TENSORS(y, x, statistics.mean, statistics.inverse, sb_or_one(call, weight),
                          sb_or_minus_zero(call, bias)));
}

void sb_norm_input_gradient(sb_call *call, sb_tensor dx, sb_tensor g, sb_tensor x,
                            sb_norm_statistics statistics, sb_norm_slopes slopes) {
    if (!is_float64(dx)) {
        sb_map(call, SB_MAP(map_normalize_backward),
               SB_TENSORS(dx, g, x, statistics.mean, statistics.inverse, slopes.mean_g,
                          slopes.mean_gz, slopes.gain));
        return;
    }
    const sb_tensor minus_z = sb_unary(call, sb_negate, float64_normalized(call, x, statistics));
    const sb_tensor rest = sb_binary(call, sb_subtract, g, slopes.mean_g);
    SB_STEP(call, sb_fma, rest, minus_z, slopes.mean_gz, rest);
    SB_STEP(call, sb_multiply, dx, slopes.gain, rest);
}

void sb_norm_channel_gradients(sb_call *call, sb_tensor d_weight, sb_tensor d_bias,
                               sb_norm_slopes slopes, sb_tensor inverse, sb_tensor weight,
                               int64_t count) {
    if (!is_float64(d_weight)) {
        sb_map(call, SB_MAP_WITH(map_channel_gradients, .value = sb_scalar_from_int(count)),
               SB_TENSORS(d_weight, d_bias, slopes.gain, slopes.mean_gz, slopes.mean_g, inverse,
                          sb_or_one(call, weight)));
        return;
    }
    sb_run_copy(call, d_weight, slopes.mean_gz);
    sb_run_copy(call, d_bias, slopes.mean_g);
    sb_norm_scale(call, slopes.gain, inverse, weight);
    sb_norm_divide(call, slopes.mean_gz, slopes.mean_gz, count);
    sb_norm_divide(call, slopes.mean_g, slopes.mean_g, count);
}
