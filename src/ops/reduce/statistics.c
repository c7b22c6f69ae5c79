// p-norms and moments along an axis, as formulas of other ops.
#include "ops/reduce/statistics.h"
#include "ops/compose.h"
#include "ops/reduce/reduce.h"

#include <math.h>
#include <samebits/statistics.h>

#define NORM_MARGIN 1e-7 // as in PyTorch's renorm

sb_tensor sb_check_lines(sb_call *call, const char *name, sb_tensor y, sb_tensor x, int axis) {
    sb_check_kind(call, name, y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_kind(call, "x", x, TYPE_KIND_FLOAT, SB_IN);
    const sb_reduction shape = sb_check_reduction(call, y, x, "x", axis);
    if (!sb_call_ok(call))
        return SB_NONE;
    return sb_reshape(sb_dense_input(call, sb_as_type(call, x, sb_working_type(y))),
                      SB_SHAPE(shape.outer, shape.n, shape.inner));
}

sb_tensor sb_p_norms(sb_call *call, sb_tensor x, int axis, double p) {
    if (p == 2)
        return sb_reduced(call, sb_norm, x, axis);
    if (sb_is_zero_double(p)) {
        const sb_tensor counts = sb_compared_with(call, sb_not_equal, x, 0);
        return sb_reduced(call, sb_sum, sb_as_type(call, counts, x.dtype), axis);
    }
    const sb_tensor terms = sb_unary(call, sb_abs, x);
    if (isinf(p) || p == 1)
        return sb_reduced(call, p == 1 ? sb_sum : p > 0 ? sb_max : sb_min, terms, axis);
    SB_STEP(call, sb_pow, terms, terms, sb_number(call, x.dtype, p));
    const sb_tensor sums = sb_reduced(call, sb_sum, terms, axis);
    if (p == 0.5)
        return sb_binary(call, sb_multiply, sums, sums);
    const sb_tensor root = sb_with_number(call, sb_divide, sb_number(call, SB_FLOAT64, 1), p);
    return sb_binary(call, sb_pow, sums, sb_as_type(call, root, x.dtype));
}

sb_status sb_p_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p) {
    sb_call call = sb_call_begin(context, "sb_p_norm");
    const sb_tensor lines = sb_check_lines(&call, "y", y, x, axis);
    if (sb_call_ok(&call))
        sb_store(&call, y, sb_reshape(sb_p_norms(&call, lines, 1, p), y.rank, y.shape));
    return sb_call_end(&call);
}

sb_status sb_limit_norms(sb_context *context, sb_tensor y, sb_tensor x, int axis, double p,
                         double limit) {
    sb_call call = sb_call_begin(context, "sb_limit_norms");
    sb_check_kind(&call, "x", x, TYPE_KIND_FLOAT, SB_IN);
    sb_check_any_float(&call, "y", y, SB_OUT, x.rank, x.shape);
    axis = sb_check_axis(&call, "x", x, axis);
    sb_require(&call, p > 0 && limit >= 0,
               "p is %g and the limit %g; p must be above zero, and the limit not negative", p,
               limit);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    x = sb_as_type(&call, x, sb_working_type(y));
    const sb_tensor norms = sb_p_norms(&call, x, axis, p), bound = sb_number(&call, x.dtype, limit);
    const sb_tensor scales =
        sb_binary(&call, sb_divide, bound, sb_with_number(&call, sb_add, norms, NORM_MARGIN));
    SB_STEP(&call, sb_multiply, y, x,
            sb_chosen_or(&call, sb_compared(&call, sb_greater, norms, bound), scales, 1));
    return sb_call_end(&call);
}

sb_status sb_moments(sb_context *context, sb_tensor mean, sb_tensor inverse_deviation, sb_tensor x,
                     int axis, double epsilon) {
    sb_call call = sb_call_begin(context, "sb_moments");
    const sb_tensor lines = sb_check_lines(&call, "mean", mean, x, axis);
    sb_check_any_float(&call, "inverse_deviation", inverse_deviation, SB_OUT, mean.rank,
                       mean.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor statistic = sb_reduced(&call, sb_mean, lines, 1);
    const sb_tensor shaped = sb_reshape(statistic, mean.rank, mean.shape);
    sb_store(&call, mean, shaped);
    SB_STEP(&call, sb_variance, statistic, lines, 1, 0);
    sb_store(&call, inverse_deviation,
             sb_unary(&call, sb_rsqrt, sb_with_number(&call, sb_add, shaped, epsilon)));
    return sb_call_end(&call);
}

// Checks that x broadcasts to dx, and returns it in the working type of dx.
static sb_tensor check_factor(sb_call *call, const char *name, sb_tensor x, int flags,
                              sb_tensor dx) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, flags);
    sb_check_broadcast(call, name, x, dx.rank, dx.shape);
    return sb_call_ok(call) ? sb_as_type(call, x, sb_working_type(dx)) : SB_NONE;
}

sb_status sb_normalized_backward(sb_context *context, sb_tensor dx, sb_tensor weight_terms,
                                 sb_tensor dy, sb_tensor x, sb_tensor weight, sb_tensor mean,
                                 sb_tensor inverse_deviation) {
    sb_call call = sb_call_begin(context, "sb_normalized_backward");
    sb_check_kind(&call, "dx", dx, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_axis(&call, "dx", dx, -1);
    sb_check_any_float(&call, "weight_terms", weight_terms, SB_OUT, dx.rank, dx.shape);
    sb_check_shape(&call, "dy", dy, dx.rank, dx.shape);
    sb_check_shape(&call, "x", x, dx.rank, dx.shape);
    dy = check_factor(&call, "dy", dy, SB_IN, dx);
    x = check_factor(&call, "x", x, SB_IN, dx);
    weight = check_factor(&call, "weight", weight, SB_OPTIONAL, dx);
    mean = check_factor(&call, "mean", mean, SB_IN, dx);
    const sb_tensor rstd = check_factor(&call, "inverse_deviation", inverse_deviation, SB_IN, dx);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor z = sb_binary(&call, sb_subtract, x, mean);
    SB_STEP(&call, sb_multiply, z, z, rstd);
    sb_store(&call, weight_terms, sb_binary(&call, sb_multiply, dy, z));
    const sb_tensor dz = sb_is_present(weight) ? sb_binary(&call, sb_multiply, dy, weight) : dy;
    const sb_tensor mean_dz_z =
        sb_reduced(&call, sb_mean, sb_binary(&call, sb_multiply, dz, z), -1);
    const sb_tensor centred_dz =
        sb_binary(&call, sb_subtract, dz, sb_reduced(&call, sb_mean, dz, -1));
    SB_STEP(&call, sb_subtract, centred_dz, centred_dz,
            sb_binary(&call, sb_multiply, z, mean_dz_z));
    SB_STEP(&call, sb_multiply, dx, centred_dz, rstd);
    return sb_call_end(&call);
}
