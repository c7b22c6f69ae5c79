// Handles layer, RMS and group norm. Results are row-major, whatever the layout of the input.
#include "torch/handlers/norms.h"

#include <float.h>
#include <string.h>

// ---- Layer and RMS norm ----

static bool ends_in(sb_tensor x, const sb_aten_value *shape) {
    return shape->count <= x.rank && memcmp(x.shape + x.rank - shape->count, shape->integers,
                                            (size_t)shape->count * sizeof *x.shape) == 0;
}

// Returns the number of axes of x before those that are normalised.
static int leading_axes(sb_aten_call *call, sb_tensor x, const sb_aten_value *normalized_shape) {
    if (normalized_shape->count > 0 && ends_in(x, normalized_shape))
        return x.rank - normalized_shape->count;
    sb_aten_require(call, false, SB_CAUSE_SHAPE,
                    "the input has shape %s, and must end in normalized_shape, which needs an axis",
                    sb_aten_shape_text(call, x));
    return 0;
}

// The library normalises one axis, so this merges all that follow the leading ones.
static sb_tensor as_rows(sb_aten_call *call, sb_tensor x, int leading) {
    return sb_aten_flatten(call, x, leading, x.rank - 1);
}

// Returns an optional weight or bias as a vector.
static sb_tensor as_vector(sb_aten_call *call, sb_tensor parameter,
                           const sb_aten_value *normalized_shape) {
    if (!sb_aten_ok(call) || !sb_is_present(parameter))
        return SB_NONE;
    if (parameter.rank != normalized_shape->count || !ends_in(parameter, normalized_shape))
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "a weight or bias has shape %s, and must have normalized_shape",
                        sb_aten_shape_text(call, parameter));
    return as_rows(call, parameter, 0);
}

// In PyTorch, a statistic keeps each normalised axis with the size 1.
static sb_tensor new_statistic(sb_aten_call *call, sb_tensor x, int leading) {
    for (int axis = leading; axis < x.rank; axis++)
        x.shape[axis] = 1;
    return sb_aten_new_shaped(call, sb_aten_statistic_type(x), x);
}

// In the library, a statistic has only the leading axes of x.
static sb_tensor by_row(sb_aten_call *call, sb_tensor statistic, sb_tensor x, int leading) {
    return sb_aten_reshape(call, statistic, leading, x.shape);
}

static sb_aten_norm_gradients new_gradients(sb_aten_call *call, const sb_aten_value *output_mask,
                                            sb_aten_norm_gradients of, int leading) {
    const int rank = of.x.rank - leading;
    const int64_t *shape = of.x.shape + leading;
    sb_aten_norm_gradients d = {0};
    if (sb_aten_is_wanted(output_mask, 0))
        d.x = sb_aten_new_shaped(call, of.x.dtype, of.x);
    if (sb_aten_is_wanted(output_mask, 1))
        d.weight = sb_aten_new(call, sb_aten_parameter_type(of.weight, of.x), rank, shape);
    if (sb_aten_is_wanted(output_mask, 2))
        d.bias = sb_aten_new(call, sb_aten_parameter_type(of.bias, of.x), rank, shape);
    return d;
}

SB_ATEN_HANDLER(native_layer_norm, input, normalized_shape, weight, bias, eps) {
    const sb_aten_value *shape = &args->normalized_shape;
    const sb_tensor x = args->input.tensor;
    const int leading = leading_axes(call, x, shape);
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    const sb_tensor mean = new_statistic(call, x, leading), rstd = new_statistic(call, x, leading);
    SB_ATEN_RUN(call, sb_layer_norm_with_statistics, as_rows(call, y, leading),
                by_row(call, mean, x, leading), by_row(call, rstd, x, leading),
                as_rows(call, x, leading), as_vector(call, args->weight.tensor, shape),
                as_vector(call, args->bias.tensor, shape), args->eps.real);
    sb_aten_return(call, y);
    sb_aten_return(call, mean);
    sb_aten_return(call, rstd);
}

SB_ATEN_HANDLER(native_layer_norm_backward, grad_out, input, normalized_shape, mean, rstd, weight,
                bias, output_mask) {
    const sb_aten_value *shape = &args->normalized_shape;
    const sb_tensor x = args->input.tensor, weight = args->weight.tensor;
    const int leading = leading_axes(call, x, shape);
    const sb_aten_norm_gradients of = {.x = x, .weight = weight, .bias = args->bias.tensor};
    const sb_aten_norm_gradients d = new_gradients(call, &args->output_mask, of, leading);
    SB_ATEN_RUN(call, sb_layer_norm_backward_from_statistics, as_rows(call, d.x, leading),
                as_vector(call, d.weight, shape), as_vector(call, d.bias, shape),
                as_rows(call, args->grad_out.tensor, leading), as_rows(call, x, leading),
                as_vector(call, weight, shape), by_row(call, args->mean.tensor, x, leading),
                by_row(call, args->rstd.tensor, x, leading));
    sb_aten_return_gradients(call, &d);
}

SB_ATEN_HANDLER(_fused_rms_norm, input, normalized_shape, weight, eps) {
    const sb_aten_value *shape = &args->normalized_shape;
    const sb_tensor x = args->input.tensor;
    const int leading = leading_axes(call, x, shape);
    const double usual_epsilon = x.dtype == SB_FLOAT64 ? DBL_EPSILON : (double)FLT_EPSILON;
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    const sb_tensor rstd = new_statistic(call, x, leading);
    SB_ATEN_RUN(call, sb_rms_norm_with_statistics, as_rows(call, y, leading),
                by_row(call, rstd, x, leading), as_rows(call, x, leading),
                as_vector(call, args->weight.tensor, shape),
                sb_aten_is_given(&args->eps) ? args->eps.real : usual_epsilon);
    sb_aten_return(call, y);
    sb_aten_return(call, rstd);
}

SB_ATEN_HANDLER(_fused_rms_norm_backward, grad_out, input, normalized_shape, rstd, weight,
                output_mask) {
    const sb_aten_value *shape = &args->normalized_shape;
    const sb_tensor x = args->input.tensor, weight = args->weight.tensor;
    const int leading = leading_axes(call, x, shape);
    const sb_aten_norm_gradients of = {.x = x, .weight = weight};
    const sb_aten_norm_gradients d = new_gradients(call, &args->output_mask, of, leading);
    SB_ATEN_RUN(call, sb_rms_norm_backward_from_statistics, as_rows(call, d.x, leading),
                as_vector(call, d.weight, shape), as_rows(call, args->grad_out.tensor, leading),
                as_rows(call, x, leading), as_vector(call, weight, shape),
                by_row(call, args->rstd.tensor, x, leading));
    sb_aten_return(call, d.x);
    sb_aten_return(call, d.weight);
}

// ---- Group norm ----

typedef struct {
    int64_t batch, channels, plane, groups;
} group_sizes;

static void check_groups(sb_aten_call *call, sb_tensor x, group_sizes sizes) {
    const double count = (double)sizes.batch * (double)sizes.channels * (double)sizes.plane;
    sb_aten_require(call,
                    x.rank >= 2 && x.shape[0] == sizes.batch && x.shape[1] == sizes.channels &&
                        (double)sb_element_count(x) == count,
                    SB_CAUSE_SHAPE, "N, C and HxW are not the sizes of the input");
    sb_aten_require(call, sizes.groups > 0 && sizes.channels % sizes.groups == 0, SB_CAUSE_SHAPE,
                    "%lld channels do not make %lld groups", (long long)sizes.channels,
                    (long long)sizes.groups);
}

SB_ATEN_HANDLER(native_group_norm, input, weight, bias, N, C, HxW, group, eps) {
    const sb_tensor x = args->input.tensor;
    const group_sizes sizes = {.batch = args->N.integer,
                               .channels = args->C.integer,
                               .plane = args->HxW.integer,
                               .groups = args->group.integer};
    check_groups(call, x, sizes);
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    const sb_tensor mean =
        sb_aten_new(call, sb_aten_statistic_type(x), SB_SHAPE(sizes.batch, sizes.groups));
    const sb_tensor rstd = sb_aten_new_shaped(call, mean.dtype, mean);
    SB_ATEN_RUN(call, sb_group_norm_with_statistics, y, mean, rstd, x, args->weight.tensor,
                args->bias.tensor, sizes.groups, args->eps.real);
    sb_aten_return(call, y);
    sb_aten_return(call, mean);
    sb_aten_return(call, rstd);
}

SB_ATEN_HANDLER(native_group_norm_backward, grad_out, input, mean, rstd, weight, N, C, HxW, group,
                output_mask) {
    const sb_tensor x = args->input.tensor, weight = args->weight.tensor;
    const group_sizes sizes = {.batch = args->N.integer,
                               .channels = args->C.integer,
                               .plane = args->HxW.integer,
                               .groups = args->group.integer};
    check_groups(call, x, sizes);
    const sb_aten_norm_gradients d =
        sb_aten_new_channel_gradients(call, &args->output_mask, x, weight);
    SB_ATEN_RUN(call, sb_group_norm_backward_from_statistics, d.x, d.weight, d.bias,
                args->grad_out.tensor, x, weight, args->mean.tensor, args->rstd.tensor,
                sizes.groups);
    sb_aten_return_gradients(call, &d);
}
