// Declares what the handlers of the norms share.
#ifndef SB_TORCH_HANDLERS_NORMS_H
#define SB_TORCH_HANDLERS_NORMS_H

#include "torch/tensors.h"

// The statistics of 16-bit floats are float32, as on CUDA, so that the backward pass loses nothing.
static inline sb_dtype sb_aten_statistic_type(sb_tensor x) {
    return x.dtype == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
}

// Returns the type of the gradient of an optional weight or bias of x.
static inline sb_dtype sb_aten_parameter_type(sb_tensor parameter, sb_tensor x) {
    return sb_is_present(parameter) ? parameter.dtype : sb_aten_statistic_type(x);
}

// Returns a tensor for x[batch, channels, ...] with one element for each channel.
static inline sb_tensor sb_aten_new_channels(sb_aten_call *call, sb_dtype dtype, sb_tensor x) {
    sb_aten_require(call, x.rank >= 2, SB_CAUSE_SHAPE,
                    "the input has %d axes, and needs a batch and channels", x.rank);
    return sb_aten_new(call, dtype, 1, x.shape + 1);
}

typedef struct {
    sb_tensor x, weight, bias;
} sb_aten_norm_gradients;

// Returns room for the wanted gradients of batch or group norm. Their backward ops do not get the
// bias, so its gradient is not rounded here, and autograd converts it to the bias's type.
static inline sb_aten_norm_gradients sb_aten_new_channel_gradients(sb_aten_call *call,
                                                                   const sb_aten_value *output_mask,
                                                                   sb_tensor x, sb_tensor weight) {
    sb_aten_norm_gradients d = {0};
    if (sb_aten_is_wanted(output_mask, 0))
        d.x = sb_aten_new_shaped(call, x.dtype, x);
    if (sb_aten_is_wanted(output_mask, 1))
        d.weight = sb_aten_new_channels(call, sb_aten_parameter_type(weight, x), x);
    if (sb_aten_is_wanted(output_mask, 2))
        d.bias = sb_aten_new_channels(call, sb_aten_statistic_type(x), x);
    return d;
}

static inline void sb_aten_return_gradients(sb_aten_call *call, const sb_aten_norm_gradients *d) {
    sb_aten_return(call, d->x);
    sb_aten_return(call, d->weight);
    sb_aten_return(call, d->bias);
}

#endif
